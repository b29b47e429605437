"""A signal's named measurements. docs/clinical.md defines each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...signals.beats import MS, Beats, find_beats
from ...signals.signal import INDEPENDENT, LEADS, LIMB_LEADS, WALLS, Signal
from .boundaries import find_boundaries
from .columns import COLUMNS
from .equalising import equalised
from .rhythm import rhythm_measurements
from .waves import MedianBeat

_MAIN = {
    "heart_rate_bpm": ("Rate", "bpm"),
    "pr_ms": ("PR", "ms"),
    "qrs_ms": ("QRS", "ms"),
    "qt_ms": ("QT", "ms"),
    "qtc_bazett_ms": ("QTc", "ms"),
    "qrs_axis_deg": ("QRS axis", "degrees"),
}
# Kors and others' regression from I, II and V1 to V6 to Frank's leads: left, down and back.
_TO_FRANK = np.array([
    (0.38, -0.07, -0.13, 0.05, -0.01, 0.14, 0.06, 0.54),
    (-0.07, 0.93, 0.06, -0.02, -0.05, 0.06, -0.17, 0.13),
    (0.11, -0.23, -0.43, -0.06, -0.14, -0.20, -0.11, 0.31),
])  # fmt: skip
# From I and II, which lie at 0 and 60 degrees, to left and down.
_TO_FRONTAL = np.linalg.inv([(1, 0), (0.5, np.sqrt(3) / 2)])


@dataclass(frozen=True, eq=False)
class Analysis:
    """`beat` is None if no whole beat was found."""

    beats: Beats
    beat: MedianBeat | None

    @classmethod
    def of(cls, signal: Signal, is_smoothed: bool = False) -> Self:
        beats = find_beats(signal)
        median = equalised(beats.median())
        if np.isnan(median).all():
            return cls(beats, None)
        marks = find_boundaries(median)
        median = median if is_smoothed else beats.median()
        is_in_order = marks.qrs_onset < marks.qrs_end < marks.t_end
        return cls(beats, MedianBeat(median, marks) if is_in_order else None)

    def remarks(self) -> tuple[str, ...]:
        """Say why values are missing, in fixed phrases that can be counted across files."""
        if not self.beat:
            return ("no whole beat was found",)
        if not self.beat.has_p:
            return ("no P wave precedes the QRS, so PR and P are not measured",)
        return ()

    def measurements(self) -> dict[str, float]:
        """What cannot be measured is absent or NaN."""
        found = rhythm_measurements(self.beats)
        if not (beat := self.beat):
            return found
        by_lead = beat.by_lead()
        found |= (
            _intervals(beat, found.get("heart_rate_bpm", np.nan))
            | _axes(beat, by_lead)
            | _in_space(beat)
        )
        found |= _criteria(beat, by_lead) | _by_wall(by_lead)
        return found | {
            f"{lead}_{name}": v[i] for i, lead in enumerate(LEADS) for name, v in by_lead.items()
        }


def main_measurements(found: Mapping[str, float]) -> dict[str, str]:
    """Return those that an ECG machine prints, in words."""
    return {
        words: f"{found[name]:.0f} {unit}" if np.isfinite(found.get(name, np.nan)) else "?"
        for name, (words, unit) in _MAIN.items()
    }


def measurement_names() -> list[str]:
    return [column.name for column in COLUMNS]


def _intervals(beat: MedianBeat, rate: float) -> dict[str, float]:
    marks, p_or_nan = beat.marks, 1 if beat.has_p else np.nan
    qt, size = MS * (marks.t_end - marks.qrs_onset), np.nansum(beat.t**2, axis=0) ** 4 + 1e-30
    after_peak = size @ np.linspace(1, 0, len(size)) / size.sum()
    return {
        "p_presence": marks.p_presence,
        "p_ms": MS * (marks.p_end - marks.p_onset) * p_or_nan,
        "pr_ms": MS * (marks.qrs_onset - marks.p_onset) * p_or_nan,
        "qrs_ms": beat.qrs_ms,
        "qt_ms": qt,
        "qtc_bazett_ms": qt * (rate / 60) ** (1 / 2),
        "qtc_fridericia_ms": qt * (rate / 60) ** (1 / 3),
        "t_peak_to_end_ms": MS * (marks.t_end - beat.t_start) * after_peak,
    }


def _axis(heights: np.ndarray) -> float:
    """Fit one direction to all limb leads, which need not have been recorded together."""
    is_known = np.isfinite(heights[:6])
    if is_known.sum() < 2:
        return np.nan
    left, down = _TO_FRONTAL @ np.linalg.lstsq(LIMB_LEADS[is_known], heights[:6][is_known], None)[0]
    return float(np.degrees(np.arctan2(down, left)))


def _axes(beat: MedianBeat, by_lead: dict[str, np.ndarray]) -> dict[str, float]:
    waves = {"p": beat.p, "qrs": beat.qrs, "t": beat.t}
    means = {name: wave.mean(axis=1) for name, wave in waves.items()}
    means |= {name: by_lead[f"{name}_mv"] for name in ("first_40ms", "last_40ms")}
    axes = {f"{name}_axis_deg": _axis(heights) for name, heights in means.items()}
    return axes | {
        "qrs_t_frontal_deg": abs((axes["qrs_axis_deg"] - axes["t_axis_deg"] + 180) % 360 - 180)
    }


def _in_space(beat: MedianBeat) -> dict[str, float]:
    """The vectorcardiogram, which needs all eight independent leads."""
    qrs, t = (_TO_FRANK @ wave[INDEPENDENT] for wave in (beat.qrs, beat.t))
    qrs_area = qrs.mean(axis=1) * beat.qrs_ms
    t_area = t.mean(axis=1) * MS * (beat.marks.t_end - beat.t_start)
    cosine = qrs_area @ t_area / (np.linalg.norm(qrs_area) * np.linalg.norm(t_area) + 1e-9)
    return {
        "qrs_t_spatial_deg": np.degrees(np.arccos(np.clip(cosine, -1, 1))),
        "qrs_vector_mv": np.linalg.norm(qrs, axis=0).max(),
        "t_vector_mv": np.linalg.norm(t, axis=0).max(),
        "t_forwards_deg": np.degrees(np.arctan2(-t_area[2], t_area[0])),
        "ventricular_gradient_mv_ms": float(np.linalg.norm(qrs_area + t_area)),
    }


def _criteria(beat: MedianBeat, by_lead: dict[str, np.ndarray]) -> dict[str, float]:
    r, s = (dict(zip(LEADS, by_lead[name], strict=True)) for name in ("r_mv", "s_mv"))
    heights, p_in_v1 = np.ptp(beat.qrs, axis=1), beat.p[LEADS.index("V1")]
    late_p = p_in_v1[len(p_in_v1) // 2 :].clip(max=0)
    return {
        "sokolow_lyon_mv": s["V1"] + np.maximum(r["V5"], r["V6"]),
        "cornell_mv": r["aVL"] + s["V3"],
        "cornell_product_mv_ms": (r["aVL"] + s["V3"]) * beat.qrs_ms,
        "lewis_mv": r["I"] + s["III"] - r["III"] - s["I"],
        "peguero_mv": by_lead["s_mv"].max() + s["V4"],
        "chest_r_plus_s_mv": by_lead["r_mv"][6:].max() + by_lead["s_mv"][6:].max(),
        "right_sokolow_lyon_mv": r["V1"] + np.maximum(s["V5"], s["V6"]),
        "limb_voltage_mv": heights[:6].max(),
        "chest_voltage_mv": heights[6:].max(),
        "total_voltage_mv": heights.sum(),
        "late_p_area_mv_ms": -late_p.mean() * MS * (beat.marks.p_end - beat.marks.p_onset) / 2,
        "r_progression_mv": by_lead["r_mv"][7:10].sum(),
    }


def _by_wall(by_lead: dict[str, np.ndarray]) -> dict[str, float]:
    """A finding counts when it stands in neighbouring leads, which one lead's value cannot say."""
    found: dict[str, float] = {}
    for wall, names in WALLS.items():
        own = {
            name: values[[LEADS.index(lead) for lead in names]] for name, values in by_lead.items()
        }
        found |= {
            f"{wall}_{name}": own[name].mean()
            for name in ("q_ms", "first_40ms_mv", "st_mv", "t_mv", "t_to_qrs")
        }
        found[f"{wall}_q_to_r"] = (own["q_mv"] / (own["q_mv"] + own["r_mv"] + 0.1)).mean()
        found[f"{wall}_lowest_t_mv"] = own["t_mv"].min()
    return found
