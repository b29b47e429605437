"""Measurements of the median beat in each lead."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...signals.beats import MS, STEP
from .boundaries import Boundaries
from .deflections import LEAST_WAVE_MV, Deflections, deflections, smoothed_deflections
from .median import SPAN

_POINTS = 64  # at which a wave is read
_LEVEL_MS, _QUIET_MS = 20, 40  # before the QRS, for its baseline and for the noise
_TURN_MS, _CALM_MS = 20, 3  # after it, for a last wave to turn back; and the blur against noise
_ABOVE_NOISE = 2  # times the largest wiggle before the QRS, for a wave to count


class MedianBeat:
    """Heights are above the level just before the QRS. They are NaN in a lead that is missing, and
    for a wave that is not measured.

    `smooth` has a sample every MS milliseconds. The peaks of the QRS are read from `unfiltered`,
    which has STEP times as many, unless that is None.
    """

    def __init__(
        self,
        smooth: np.ndarray,
        unfiltered: np.ndarray | None,
        marks: Boundaries,
        has_p: bool,
        has_t: bool,
    ) -> None:
        self.marks, self.has_p, self.has_t, self.leads = marks, has_p, has_t, smooth
        level = self.between(marks.qrs_onset - _LEVEL_MS / MS, marks.qrs_onset).mean(axis=1)
        self.leads = smooth - level[:, None]
        self.qrs_ms = MS * (marks.qrs_end - marks.qrs_onset)
        self.qrs = self.sharp_qrs = self.between(marks.qrs_onset, marks.qrs_end)
        self._onset, self._end = round(STEP * marks.qrs_onset), round(STEP * marks.qrs_end)
        self.unfiltered = unfiltered
        if unfiltered is not None:
            before = unfiltered[:, self._onset - STEP * _LEVEL_MS // MS : self._onset]
            self.unfiltered = unfiltered - before.mean(axis=1, keepdims=True)
            self.sharp_qrs = self.unfiltered[:, self._onset : self._end + 1]
        # The first part is the ST segment's, however it is displaced.
        self.t_start = marks.qrs_end + 0.3 * (marks.t_end - marks.qrs_end)
        self.t = self.between(self.t_start, marks.t_end) + (0 if has_t else np.nan)
        self.p_ms = MS * (marks.p_end - marks.p_onset) if has_p else np.nan
        p = self.between(marks.p_onset, marks.p_end)
        self.p = p - np.linspace(p[:, 0], p[:, -1], _POINTS, axis=1) + (0 if has_p else np.nan)

    def at(self, places: np.ndarray) -> np.ndarray:
        places = places.clip(0, SPAN - 1.001)
        before, share = places.astype(int), places % 1
        return self.leads[:, before] * (1 - share) + self.leads[:, before + 1] * share

    def between(self, start: float, stop: float) -> np.ndarray:
        return self.at(np.linspace(start, stop, _POINTS))

    def by_lead(self) -> dict[str, np.ndarray]:
        marks = self.marks
        j, st = self.at(marks.qrs_end + np.array([10, 60]) / MS).T
        found = dict(zip(Deflections._fields, np.array(self._deflections()).T, strict=True)) | {
            "p_mv": _furthest(self.p),
            "first_40ms_mv": self.between(marks.qrs_onset, marks.qrs_onset + 40 / MS).mean(axis=1),
            "last_40ms_mv": self.between(marks.qrs_end - 40 / MS, marks.qrs_end).mean(axis=1),
            "qrs_area_mv_ms": self.qrs.mean(axis=1) * self.qrs_ms,
            "j_mv": j,
            "st_mv": st,
            "t_mv": _furthest(self.t),
            "t_area_mv_ms": self.t.mean(axis=1) * MS * (marks.t_end - self.t_start),
        }
        deepest = np.maximum(found["q_mv"], found["s_mv"])
        found["r_share"] = (found["r_mv"] + 0.01) / (found["r_mv"] + deepest + 0.02)
        found["t_to_qrs"] = found["t_mv"] / (np.ptp(self.sharp_qrs, axis=1) + 0.1)
        is_shown = np.isfinite(self.qrs[:, 0])
        return {name: np.where(is_shown, values, np.nan) for name, values in found.items()}

    def _deflections(self) -> list[Deflections]:
        if self.unfiltered is None:
            step = self.qrs_ms / (_POINTS - 1)
            return [smoothed_deflections(lead, step) for lead in np.nan_to_num(self.qrs)]
        # Noise, hum and a filter's ringing all show just before the QRS.
        quiet = self.unfiltered[:, max(0, self._onset - STEP * _QUIET_MS // MS) : self._onset]
        least = np.fmax(LEAST_WAVE_MV, _ABOVE_NOISE * np.abs(detrended(quiet, 2)).max(axis=1))
        onwards = self.unfiltered[:, self._onset : self._end + STEP * _TURN_MS // MS]
        onwards = gaussian_filter1d(onwards, _CALM_MS * STEP / MS, mode="nearest")
        return [
            deflections(qrs, with_st, MS / STEP, least_mv)
            for qrs, with_st, least_mv in zip(self.sharp_qrs, onwards, least, strict=True)
        ]


def detrended(waves: np.ndarray, degree: int = 1) -> np.ndarray:
    """Subtract the best line, or curve, along the last axis. NaN spoils only its own wave."""
    curves = _curves(waves.shape[-1], degree)
    return waves - waves @ curves @ curves.T


@cache
def _curves(length: int, degree: int) -> np.ndarray:
    return np.linalg.qr(np.vander(np.arange(length), degree + 1))[0].astype(np.float32)


def _furthest(waves: np.ndarray) -> np.ndarray:
    """The peak less the trough, so that a biphasic wave does not jump between the two."""
    return waves.max(axis=1).clip(min=0) + waves.min(axis=1).clip(max=0)
