"""A signal's named measurements. docs/clinical.md defines each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...signals.beats import MS, Beats, find_beats
from ...signals.signal import INDEPENDENT, LEADS, LIMB_LEADS, WALLS, Signal
from . import remarks
from .alignment import in_step
from .boundaries import Boundaries, find_boundaries
from .deflections import LEAST_WAVE_MV, lobes
from .median import MIDDLE, SPAN, median_beat, neighbours, recorded_together
from .rhythm import is_p_coupled, rhythm_measurements, rhythm_remarks
from .smoothing import equalised, lowpassed
from .waves import MedianBeat, detrended

_QRS_MS = (40, 320)  # the shortest and the longest that a heart makes
_FAR_P_MS, _LEAST_FAR_P_MV = 260, 0.05  # a smaller wave so far ahead is the last beat's U wave
_FORMER_ONSET_MS = 1.3  # release 0.3.0 marked the QRS so much earlier, as its models expect
_LONGEST_QT = 0.97  # of RR. The net marks the next QRS if it sees no end of T before that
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
    """A signal's beats and its median beat, which is None if none can be marked.

    `omissions` say why the beat, or some of its waves, are not measured.
    """

    beats: Beats
    beat: MedianBeat | None
    omissions: tuple[str, ...] = ()

    @classmethod
    def of(cls, signal: Signal, is_smoothed: bool = False) -> Self:
        """With `is_smoothed`, heights are those of the equalised beat, as in release 0.3.0."""
        beats = find_beats(signal)
        if beats.is_chaotic or not len(beats.times):
            return cls(beats, None, (remarks.NO_QRS,))
        gaps = neighbours(beats)
        median = in_step(median_beat(beats), recorded_together(beats), gaps)
        if np.isnan(median).all():
            return cls(beats, None, (remarks.NO_BEAT,))
        smooth = lowpassed(median)
        even = equalised(smooth)
        marks = find_boundaries(even, gaps)
        if is_smoothed:
            marks = marks._replace(qrs_onset=marks.qrs_onset - _FORMER_ONSET_MS / MS)
        rr = beats.intervals_ms.mean() if len(beats.intervals_ms) else np.inf
        if not _is_qrs_possible(marks, rr):
            return cls(beats, None, (remarks.NO_BEAT,))
        no_p, no_t = _why_no_p(beats, smooth, marks, rr), _why_no_t(marks, rr)
        if no_p == remarks.LOOSE_P:
            marks = marks._replace(p_presence=0)
        leads, unfiltered = (even, None) if is_smoothed else (smooth, median)
        beat = MedianBeat(leads, unfiltered, marks, has_p=not no_p, has_t=not no_t)
        return cls(beats, beat, tuple(filter(None, (no_p, no_t))))

    def remarks(self) -> tuple[str, ...]:
        """Say why values are missing, and what else their reader must know."""
        if remarks.NO_QRS in self.omissions:
            return self.omissions
        return rhythm_remarks(self.beats) + self.omissions

    def measurements(self) -> dict[str, float]:
        """What cannot be measured is absent or NaN."""
        if remarks.NO_QRS in self.omissions:
            return {}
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


def _is_qrs_possible(marks: Boundaries, rr_ms: float) -> bool:
    shortest, longest = _QRS_MS
    is_the_middle_one = abs(marks.qrs_onset - MIDDLE) < longest / MS
    return is_the_middle_one and shortest < MS * (marks.qrs_end - marks.qrs_onset) < min(
        longest, rr_ms
    )


def _why_no_p(beats: Beats, smooth: np.ndarray, marks: Boundaries, rr_ms: float) -> str | None:
    if marks.p_presence <= 0.5 or not marks.p_onset + 1 < min(marks.p_end, marks.qrs_onset):
        return remarks.NO_P
    if MS * (marks.qrs_onset - marks.p_onset) > _FAR_P_MS:
        p = smooth[:, round(marks.p_onset) : round(marks.p_end) + 1]
        if np.nanmax(np.ptp(detrended(p), axis=1)) < _LEAST_FAR_P_MV:
            return remarks.NO_P
    if MS * (marks.t_end - marks.p_onset) > rr_ms:
        return remarks.P_IN_T
    if not is_p_coupled(beats, marks.p_onset - MIDDLE, marks.p_end - MIDDLE):
        return remarks.LOOSE_P
    return None


def _why_no_t(marks: Boundaries, rr_ms: float) -> str | None:
    latest = min(marks.qrs_onset + _LONGEST_QT * rr_ms / MS, SPAN - 3)
    return None if marks.qrs_end < marks.t_end < latest else remarks.NO_T_END


def _intervals(beat: MedianBeat, rate: float) -> dict[str, float]:
    marks, p_or_nan = beat.marks, 1 if beat.has_p else np.nan
    t_or_nan = 1 if beat.has_t else np.nan
    qt = MS * (marks.t_end - marks.qrs_onset) * t_or_nan
    size = np.nansum(beat.t**2, axis=0) ** 4 + 1e-30
    after_peak = size @ np.linspace(1, 0, len(size)) / size.sum()
    return {
        "p_presence": marks.p_presence,
        "p_ms": beat.p_ms,
        "pr_ms": MS * (marks.qrs_onset - marks.p_onset) * p_or_nan,
        "qrs_ms": beat.qrs_ms,
        "qt_ms": qt,
        "qtc_bazett_ms": qt * (rate / 60) ** (1 / 2),
        "qtc_fridericia_ms": qt * (rate / 60) ** (1 / 3),
        "t_peak_to_end_ms": MS * (marks.t_end - beat.t_start) * after_peak * t_or_nan,
    }


def _axis(heights: np.ndarray) -> float:
    """Fit one direction to all limb leads, which need not have been recorded together."""
    is_known = np.isfinite(heights[:6])
    if is_known.sum() < 2:
        return np.nan
    left, down = _TO_FRONTAL @ np.linalg.lstsq(LIMB_LEADS[is_known], heights[:6][is_known], None)[0]
    return float(np.degrees(np.arctan2(down, left)))


def _axes(beat: MedianBeat, by_lead: dict[str, np.ndarray]) -> dict[str, float]:
    waves = {"p": beat.p, "qrs": beat.sharp_qrs, "t": beat.t}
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
        "qrs_vector_mv": np.linalg.norm(_TO_FRANK @ beat.sharp_qrs[INDEPENDENT], axis=0).max(),
        "t_vector_mv": np.linalg.norm(t, axis=0).max(),
        "t_forwards_deg": np.degrees(np.arctan2(-t_area[2], t_area[0])),
        "ventricular_gradient_mv_ms": float(np.linalg.norm(qrs_area + t_area)),
    }


def _criteria(beat: MedianBeat, by_lead: dict[str, np.ndarray]) -> dict[str, float]:
    r, s = (dict(zip(LEADS, by_lead[name], strict=True)) for name in ("r_mv", "s_mv"))
    heights, p_in_v1 = np.ptp(beat.sharp_qrs, axis=1), beat.p[LEADS.index("V1")]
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
        "late_p_area_mv_ms": -late_p.mean() * beat.p_ms / 2,
        "morris_index_mv_ms": _morris_index(p_in_v1, beat.p_ms),
        "r_progression_mv": by_lead["r_mv"][7:10].sum(),
    }


def _morris_index(p: np.ndarray, p_ms: float) -> float:
    """The depth times the duration of the last part of P, if that is negative."""
    if np.isnan(p).any():
        return np.nan
    parts = lobes(p, LEAST_WAVE_MV)
    if not parts or (last := parts[-1]).mv > 0:
        return 0
    return -last.mv * p_ms * (last.stop - last.start) / len(p)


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
