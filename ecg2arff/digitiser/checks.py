"""Judging a reading: a wrong signal that is called ok is the worst outcome."""

import numpy as np

from ..signals.beats import BEFORE, MS, Beats
from ..signals.relations import (
    LIMB_SUMS,
    coincidence,
    limb_misfits,
    steepness,
    waves,
    worst_limb_misfit,
)
from ..signals.signal import LEADS, SAMPLES, SECONDS
from ..signals.stated import CABRERA, Stated
from .arrangement import Arrangement, Trace
from .speed import OTHER_SPEEDS, suspected_speed
from .traces import Traces

MISFIT = 0.12  # the share of their power by which limb leads may fail to add up
_LEAST_FOUND, _MOST_STRAYS = 0.85, 0.05  # of a lead's length
_FLAT_MV, _LEAST_COINCIDENCE, _CLEAR_BEATS = 0.04, 0.25, 0.06
_LENGTHS = (170, 330)  # mm
_AVR, _V1, _V4 = map(LEADS.index, ("aVR", "V1", "V4"))
_QRS_AND_T = slice(BEFORE - 100 // MS, BEFORE + 360 // MS)
_LIKE_AVR, _RIGHT_SIDED_MV = 0.7, 0.8  # a correlation, and the most from peak to peak
_SMALLEST = 2.2  # pixels a millimetre, in the picture as it was given


def wrong_size(traces: Traces) -> str | None:
    if traces.pixels_per_mm / traces.canvas.zoom < _SMALLEST and not traces.is_exact:
        return "the picture is too small to show the waves"
    if not _LENGTHS[0] < traces.length < _LENGTHS[1]:
        return f"the traces are {traces.length:.0f} mm long, and a whole sheet's are about 250"
    return None


def doubts(traces: Traces, made: Arrangement) -> dict[int, str]:
    """Return the first reason to doubt each lead that has one."""
    leads, found = waves(made.mv), {}
    for trace in made.leads:
        if reason := flaw(traces, trace):
            found[trace.lead] = reason
    for name, value in limb_misfits(leads[:6]).items():
        own = LIMB_SUMS[name][0]
        if value > MISFIT and found.keys().isdisjoint(own):
            found |= dict.fromkeys(own, f"{name} does not hold")
    slopes = steepness(leads)
    beats = slopes / (slopes.max(axis=1, keepdims=True) + 1e-9)
    in_strips = sum(steepness(one.mv) for one in made.strips)
    for lead in range(len(LEADS)):
        others = np.delete(slopes, lead, axis=0).sum(axis=0) + in_strips
        if (
            slopes[lead].max() > _CLEAR_BEATS
            and coincidence(beats[lead], others) < _LEAST_COINCIDENCE
        ):
            found.setdefault(lead, "its beats are not those of the other leads")
    return dict(sorted(found.items()))


def flaw(traces: Traces, trace: Trace) -> str | None:
    piece, row = trace.piece, traces.rows[trace.piece.row]
    doubt = np.nan_to_num(piece.doubt[piece.samples], nan=1)
    if piece.samples.start == SAMPLES:
        return f"it is printed after the first {SECONDS} s, which are all that is read"
    if not len(doubt) or (doubt < 0.93).mean() < _LEAST_FOUND:
        return "too much of it is missing or unclear"
    if np.nanmax(trace.mv) - np.nanmin(trace.mv) < _FLAT_MV:
        return "it is flat"
    strays = ((row.strays > piece.left + 2) & (row.strays < piece.right - 2)).sum()
    if strays > _MOST_STRAYS * (piece.right - piece.left) * traces.pixels_per_mm:
        return "it is tangled with other lines"
    own = row.y[(row.across > piece.left) & (row.across < piece.right)]
    if not traces.is_exact and ((own < 2) | (own > len(traces.canvas.darkness) - 3)).sum() > 2:
        return "it runs off the picture"
    return None


def right_sided_leads(median: np.ndarray) -> dict[int, str]:
    """Doubt the chest leads if V4 to V6 are small, and all shaped like an aVR that points down.

    That is how the heart looks from the right of the chest.
    """
    avr, lateral = median[_AVR, _QRS_AND_T], median[_V4:, _QRS_AND_T]
    sizes = np.ptp([avr, *lateral], axis=1)
    if sizes.min() < _FLAT_MV or sizes[1:].max() > _RIGHT_SIDED_MV or avr.max() > -avr.min():
        return {}
    if np.corrcoef(avr, lateral)[0, 1:].min() < _LIKE_AVR:
        return {}
    return dict.fromkeys(range(_V1, len(LEADS)), "they may be from the right of the chest")


def implausibility(
    beats: Beats, median: np.ndarray, traces: Traces, made: Arrangement, stated: Stated
) -> str | None:
    """Say why these cannot be taken for the twelve leads of a heart."""
    if len(beats.times) < 2:
        return "it shows fewer than two heartbeats"
    if _runs_backwards(beats, median, made):
        return "it seems to be mirrored or upside down"
    # Ventricular fibrillation has no beats whose width could tell the speed.
    if (
        not stated.speed
        and not beats.is_chaotic
        and (speed := suspected_speed(beats, median, traces.pulses))
    ):
        return OTHER_SPEEDS[speed]
    return None


def _runs_backwards(beats: Beats, median: np.ndarray, made: Arrangement) -> bool:
    """T is larger than P. Limb leads that add up exactly, in their usual places, settle it."""
    is_exact = made.order != CABRERA and worst_limb_misfit(made.mv, may_rescale=False) < MISFIT
    is_steady = len(intervals := beats.intervals_ms) and np.median(intervals) > 650
    if not is_steady or (is_exact and made.columns > 1):
        return False
    near, far = 130 // MS, 330 // MS
    before, after = (
        np.ptp(median[:, at], axis=1).sum()
        for at in (slice(BEFORE - far, BEFORE - near), slice(BEFORE + near, BEFORE + far))
    )
    return bool(before > (2 if is_exact else 1.3) * after)
