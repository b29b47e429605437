"""Measurements of the median beat in each lead."""

import numpy as np

from ...signals.beats import LENGTH, MS
from .boundaries import Boundaries

_LEAST_WAVE_MV, _RIPPLE = 0.02, 0.05
_POINTS = 64  # at which a wave is read


class MedianBeat:
    """Heights are above the level just before the QRS, and NaN in a lead that is missing."""

    def __init__(self, median: np.ndarray, marks: Boundaries) -> None:
        self.marks, self.leads = marks, median
        self.leads = (
            median - self.between(marks.qrs_onset - 20 / MS, marks.qrs_onset).mean(axis=1)[:, None]
        )
        self.qrs_ms = MS * (marks.qrs_end - marks.qrs_onset)
        self.qrs = self.between(marks.qrs_onset, marks.qrs_end)
        # The first part is the ST segment's, however it is displaced.
        self.t_start = marks.qrs_end + 0.3 * (marks.t_end - marks.qrs_end)
        self.t = self.between(self.t_start, marks.t_end)
        p = self.between(marks.p_onset, marks.p_end)
        self.p = p - np.linspace(p[:, 0], p[:, -1], _POINTS, axis=1) + (0 if self.has_p else np.nan)

    @property
    def has_p(self) -> bool:
        marks = self.marks
        return marks.p_presence > 0.5 and marks.p_onset < min(marks.p_end, marks.qrs_onset)

    def at(self, places: np.ndarray) -> np.ndarray:
        places = places.clip(0, LENGTH - 1.001)
        before, share = places.astype(int), places % 1
        return self.leads[:, before] * (1 - share) + self.leads[:, before + 1] * share

    def between(self, start: float, stop: float) -> np.ndarray:
        return self.at(np.linspace(start, stop, _POINTS))

    def by_lead(self) -> dict[str, np.ndarray]:
        marks, qrs, step = self.marks, self.qrs, self.qrs_ms / (_POINTS - 1)
        # A machine's filter rings, by a few hundredths of the main wave.
        ripple = _RIPPLE * np.abs(qrs).max(axis=1, keepdims=True)
        has_risen = np.maximum.accumulate(qrs > _LEAST_WAVE_MV + ripple / 2, axis=1)
        in_q = np.where(has_risen, 0, -qrs)
        q_width = ((in_q - ripple) / _LEAST_WAVE_MV).clip(0, 1).sum(axis=1)
        q = np.minimum(in_q, 3 * (in_q - ripple)).max(axis=1).clip(min=0)
        s = np.where(has_risen | ~has_risen[:, -1:], -qrs, 0).max(axis=1).clip(min=0)
        j, st = self.at(marks.qrs_end + np.array([10, 60]) / MS).T
        tall = qrs.clip(min=0) ** 4 + 1e-9
        found = {
            "p_mv": _furthest(self.p),
            "q_mv": q,
            "q_ms": step * q_width,
            "r_mv": qrs.max(axis=1).clip(min=0),
            "r_time_ms": step * (tall @ np.arange(_POINTS)) / tall.sum(axis=1),
            "s_mv": s,
            "first_40ms_mv": self.between(marks.qrs_onset, marks.qrs_onset + 40 / MS).mean(axis=1),
            "last_40ms_mv": self.between(marks.qrs_end - 40 / MS, marks.qrs_end).mean(axis=1),
            "qrs_area_mv_ms": qrs.mean(axis=1) * self.qrs_ms,
            "j_mv": j,
            "st_mv": st,
            "t_mv": _furthest(self.t),
            "t_area_mv_ms": self.t.mean(axis=1) * MS * (marks.t_end - self.t_start),
        }
        found["r_share"] = (found["r_mv"] + 0.01) / (found["r_mv"] + np.maximum(q, s) + 0.02)
        found["t_to_qrs"] = found["t_mv"] / (np.ptp(qrs, axis=1) + 0.1)
        return {name: values + 0 * qrs[:, 0] for name, values in found.items()}


def _furthest(waves: np.ndarray) -> np.ndarray:
    """The peak less the trough, so that a biphasic wave does not jump between the two."""
    return waves.max(axis=1).clip(min=0) + waves.min(axis=1).clip(max=0)
