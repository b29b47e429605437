"""Faults of a recording that show in its signal, whether it came from a file or from a sheet."""

import numpy as np

from .beats import BEFORE, MS, find_beats
from .relations import LIMB_SUMS, limb_misfits, waves
from .signal import LEADS, LIMB_LEADS, PLAUSIBLE_MV, RATE, Signal
from .verdict import Verdict

TOO_TALL = f"over {PLAUSIBLE_MV[1]} mV high, so the unit must be wrong"
TOO_FLAT = f"under {PLAUSIBLE_MV[0]} mV high, so the unit is wrong or an electrode was misplaced"
FROM_BAD_LEAD = "may have been computed from a limb lead whose height is impossible"
OWN_SCALES = "its leads were each scaled to the same height, so heights and axes are not true"
DISAGREE = "the limb leads do not add up, so one is misnamed, inverted or wrongly scaled"
ARMS_EXCHANGED = "the arm electrodes were exchanged: lead I is the mirror image of V6"
ARMS_MAY_BE_EXCHANGED = "lead I is upside down, as with exchanged arm electrodes or dextrocardia"

_LIMBS = range(6)
_I, _V5, _V6 = map(LEADS.index, ("I", "V5", "V6"))

_SAME_HEIGHT, _LEAST_LEADS = 0.01, 6  # share of the tallest lead; leads that must be that alike
_ROUNDING_MV = 0.02  # limb leads that are this near to their sums need no further look
# Shares of power. A machine computes four limb leads from two, and so leaves next to none over.
_MISFIT, _COMPUTED_MISFIT, _COMPUTED_REST = 0.12, 0.02, 0.0002
_PART_SAMPLES = 2 * RATE

_SLOPE_SAMPLES = 16 * RATE // 1000
_ALIKE_SLOPES = 0.3  # a correlation of I with V6, above which the beats are not looked at
# Parts of the median beat, round the middle of its QRS.
_P, _QRS, _T = (
    slice(BEFORE + start // MS, BEFORE + stop // MS)
    for start, stop in ((-240, -72), (-60, 60), (100, 360))
)
_CLEAR_P_MV = 0.05
# The mean of the signs of exchange, each from -1 (clearly absent) to 1 (clearly present).
_LIKELY, _SURE = 0.4, 0.7
_LIKELY_WITHOUT_CHEST = 0.7


def judged(signal: Signal) -> Verdict:
    """Check the leads' heights, then the limb leads' sums, then the arm electrodes."""
    mv = signal.mv
    heights = np.fmax.reduce(mv, axis=1) - np.fmin.reduce(mv, axis=1)
    known = np.isfinite(mv[signal.has_lead])
    is_simultaneous = bool(known.all(axis=0).sum() > known.any(axis=0).sum() / 2)
    has_own_scales = _have_own_scales(heights[signal.has_lead])

    doubts = _impossible_heights(heights)
    if is_simultaneous and not doubts.keys().isdisjoint(_LIMBS):
        doubts = dict.fromkeys(_LIMBS, FROM_BAD_LEAD) | doubts
    disagreeing = _disagreeing(mv[:6], is_simultaneous, has_own_scales)
    doubts = dict.fromkeys(disagreeing, DISAGREE) | doubts
    cautions = [OWN_SCALES] if has_own_scales else []

    arms = _arm_electrodes(signal.without(doubts) if doubts else signal)
    if arms == ARMS_EXCHANGED:
        doubts = dict.fromkeys(_LIMBS, arms) | doubts
    elif arms:
        cautions.append(arms)
    doubts = {lead: why for lead, why in sorted(doubts.items()) if np.isfinite(heights[lead])}
    return Verdict(doubts=doubts, cautions=tuple(cautions))


def _impossible_heights(heights: np.ndarray) -> dict[int, str]:
    """Units lie a thousand times apart, which takes any lead out of the plausible range."""
    least, most = PLAUSIBLE_MV
    return {
        lead: TOO_TALL if height > most else TOO_FLAT
        for lead, height in enumerate(heights)
        if height < least or height > most
    }


def _have_own_scales(heights: np.ndarray) -> bool:
    return len(heights) >= _LEAST_LEADS and bool(np.ptp(heights) < _SAME_HEIGHT * heights.max())


def _disagreeing(limbs: np.ndarray, is_simultaneous: bool, has_own_scales: bool) -> list[int]:
    """Return the limb leads that their sums leave in doubt.

    A sum cannot tell which of its leads is wrong, so that is all six as a rule. On a sheet, one
    column may be misread and the other be right.
    """
    if np.ptp(limbs - LIMB_LEADS @ limbs[:2], axis=1).max() < _ROUNDING_MV:
        return []
    limbs = waves(limbs)
    is_strict = is_simultaneous and not has_own_scales and _are_computed(limbs)
    misfits = _lasting_misfits(limbs) if is_strict else limb_misfits(limbs)
    limit = _COMPUTED_MISFIT if is_strict else _MISFIT
    failed = {LIMB_SUMS[name][0] for name, value in misfits.items() if value > limit}
    held = {LIMB_SUMS[name][0] for name, value in misfits.items() if value <= limit}
    for column, other in (((0, 1, 2), (3, 4, 5)), ((3, 4, 5), (0, 1, 2))):
        if not is_simultaneous and column in failed and other in held:
            return list(column)
    return list(_LIMBS) if failed else []


def _lasting_misfits(limbs: np.ndarray) -> dict[str, float]:
    """A wrong lead is wrong throughout, while a clipped spike spoils only a moment."""
    together = limbs[:, np.isfinite(limbs).all(axis=0)]
    count = max(1, together.shape[1] // _PART_SAMPLES)
    parts = [limb_misfits(part, may_rescale=False) for part in np.array_split(together, count, 1)]
    return {name: float(np.median([part[name] for part in parts])) for name in parts[0]}


def _are_computed(limbs: np.ndarray) -> bool:
    """Whether all but one of the six are exact mixtures of two, as no traced sheet's are."""
    together = limbs[:, np.isfinite(limbs).all(axis=0)].astype(float)
    powers = np.linalg.eigvalsh(together @ together.T)
    return bool(powers[:-3].sum() < _COMPUTED_REST * powers.sum())


def _arm_electrodes(signal: Signal) -> str | None:
    """Lead I and V6 both look at the heart from the left, and exchanged arms turn only I over.

    A true right axis leaves P upright in I. Dextrocardia turns the QRS of V6 over as well,
    and a pacemaker often turns only that.
    """
    has_lead = signal.has_lead
    left = _V6 if has_lead[_V6] else _V5
    slopes = signal.mv[[_I, left], _SLOPE_SAMPLES:] - signal.mv[[_I, left], :-_SLOPE_SAMPLES]
    if not has_lead[_I] or _likeness(*slopes[:, np.isfinite(slopes).all(axis=0)]) > _ALIKE_SLOPES:
        return None
    first, chest = find_beats(signal).median()[[_I, left]]
    if np.isnan(first).any():
        return None
    p_wave = _levelled(first[_P])
    p_is_down = np.clip(-(p_wave.max() + p_wave.min()) / _CLEAR_P_MV, -1, 1)
    qrs_is_down = -_uprightness(first[_QRS])
    if np.isnan(chest).any():
        is_likely = min(p_is_down, qrs_is_down) > _LIKELY_WITHOUT_CHEST
        return ARMS_MAY_BE_EXCHANGED if is_likely else None
    p_is_opposed = -_likeness(p_wave, _levelled(chest[_P]))
    qrs_is_opposed, t_is_opposed = (-_likeness(first[part], chest[part]) for part in (_QRS, _T))
    evidence = np.mean([p_is_down, qrs_is_down, p_is_opposed, qrs_is_opposed, t_is_opposed])
    if min(qrs_is_down, qrs_is_opposed) <= 0 or evidence < _LIKELY:
        return None
    is_sure = evidence > _SURE and _uprightness(chest[_QRS]) > 0
    return ARMS_EXCHANGED if is_sure else ARMS_MAY_BE_EXCHANGED


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """From 1 for the same shape to -1 for its mirror image. It is 0 if either is flat or empty."""
    size = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / size) if size else 0.0


def _uprightness(wave: np.ndarray) -> float:
    """From 1 for a wave wholly above the baseline to -1 for one wholly below."""
    return float(wave.sum() / size) if (size := np.abs(wave).sum()) else 0.0


def _levelled(wave: np.ndarray) -> np.ndarray:
    """Subtract the line between its ends, since P may lie on the end of T."""
    return wave - np.linspace(wave[:3].mean(), wave[-3:].mean(), len(wave))
