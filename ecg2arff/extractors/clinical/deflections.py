"""Telling Q, R and S apart in one lead, and the parts of a P wave."""

from typing import NamedTuple

import numpy as np

LEAST_WAVE_MV = 0.025  # a quarter of a millimetre
_OFF_THE_LINE_MV = 0.008  # from where a wave's duration counts
_LEAST_TURN = 0.15  # of a last wave's height, by which it must come back
_SHARE_OF_ST = 1 / 3  # of a shifted J point, that an earlier wave must reach to be the whole QRS
# A smoothed beat rings by a share of its main wave, and a wave must exceed that.
_RIPPLE, _ABOVE_RIPPLE_MV = 0.05, 0.02


class Deflections(NamedTuple):
    """Depths are positive. A QS complex is both Q and S, and has no time of R."""

    q_mv: float
    q_ms: float
    r_mv: float
    r_time_ms: float
    s_mv: float


class Lobe(NamedTuple):
    """A stretch on one side of the baseline, in samples, and its furthest point."""

    start: int
    stop: int
    peak: int
    mv: float


def lobes(wave: np.ndarray, least_mv: float) -> list[Lobe]:
    edges = [0, *(np.flatnonzero(np.diff(wave > 0)) + 1).tolist(), len(wave)]
    sizes = np.abs(wave)
    return [
        Lobe(start, stop, peak := start + int(sizes[start:stop].argmax()), float(wave[peak]))
        for start, stop, size in zip(
            edges, edges[1:], np.maximum.reduceat(sizes, edges[:-1]), strict=False
        )
        if size >= least_mv
    ]


def deflections(qrs: np.ndarray, calm: np.ndarray, step_ms: float, least_mv: float) -> Deflections:
    """Name the waves of a QRS. `calm` is a less noisy copy, which runs on into the ST segment."""
    waves = lobes(qrs, least_mv)
    if len(waves) > 1 and _is_st_shift(waves, calm, least_mv):
        waves.pop()
    first_r = next((at for at, wave in enumerate(waves) if wave.mv > 0), len(waves))
    before, after = waves[:first_r], waves[first_r:]
    q = max((-wave.mv for wave in before), default=0)
    in_q = qrs[before[0].start : before[-1].stop] if before else qrs[:0]
    q_ms = step_ms * int((in_q < -_OFF_THE_LINE_MV).sum())
    if not after:
        return Deflections(q, q_ms, 0, np.nan, q)
    r = max(after, key=lambda wave: wave.mv)
    return Deflections(q, q_ms, r.mv, step_ms * r.peak, max(0, *(-wave.mv for wave in after)))


def _is_st_shift(waves: list[Lobe], calm: np.ndarray, least_mv: float) -> bool:
    """The way to a raised or depressed J point crosses the baseline, but does not turn back."""
    *earlier, last = waves
    onwards = np.sign(last.mv) * calm[last.peak :]
    has_turned = onwards[0] - onwards.min() >= max(least_mv, _LEAST_TURN * abs(last.mv))
    return not has_turned and max(abs(wave.mv) for wave in earlier) > _SHARE_OF_ST * abs(last.mv)


def smoothed_deflections(qrs: np.ndarray, step_ms: float) -> Deflections:
    """As release 0.3.0 named them, which its models expect: a shifted J point counts as a wave."""
    ripple = _RIPPLE * np.abs(qrs).max()
    has_risen = np.maximum.accumulate(qrs > _ABOVE_RIPPLE_MV + ripple / 2)
    in_q, tall = np.where(has_risen, 0, -qrs), qrs.clip(min=0) ** 4 + 1e-9
    return Deflections(
        q_mv=max(0, np.minimum(in_q, 3 * (in_q - ripple)).max()),
        q_ms=step_ms * ((in_q - ripple) / _ABOVE_RIPPLE_MV).clip(0, 1).sum(),
        r_mv=max(0, qrs.max()),
        r_time_ms=step_ms * (tall @ np.arange(len(qrs))) / tall.sum(),
        s_mv=max(0, -qrs[has_risen | ~has_risen[-1]].min()),
    )
