"""Telling when a page is not in the layout that it was read in, so that its leads are misnamed.

The printed names are not read. What confirms a layout is that the limb leads add up where it puts
them, and nowhere else.
"""

import numpy as np
from scipy.signal import find_peaks

from ..signals.beats import BEFORE, MS, find_beats
from ..signals.relations import LIMB_SUMS, limb_misfits, misfit, steepness, waves, worst_limb_misfit
from ..signals.signal import RATE, Signal
from ..signals.stated import CABRERA
from .arrangement import Arrangement
from .checks import MISFIT, flaw
from .rough_sums import rough_misfits
from .traces import Traces

_READ = "only 3x4, 6x2 and 12x1 are read"
ONLY_LIMB_LEADS = "it shows only the six limb leads; a sheet with all twelve is needed"
FEW_LEADS = "its rows seem to show one lead throughout; a sheet with all twelve is needed"
CUT_OFF = "a column is cut off or missing; a picture of the whole sheet is needed"
FOUR_BY_THREE = f"it seems to have four rows of three leads, and {_READ}"
FIVE_COLUMNS = f"it seems to have five columns of leads, and {_READ}"
MEDIAN_BEATS = "each column shows a single beat, as on a page of median beats, which is not read"
UNKNOWN_LEADS = (
    "its limb leads do not add up, so their names are unknown: the layout is not 3x4, 6x2 or 12x1, "
    "or the paper is too creased or unclear to trace"
)
# Turning such a page cannot help.
SAME_WHEN_TURNED = (ONLY_LIMB_LEADS, FEW_LEADS, FOUR_BY_THREE, FIVE_COLUMNS, MEDIAN_BEATS)

# Misfits, as shares of the leads' power.
_HOLDS, _ROUGHLY_HOLDS = 0.04, 0.25
_BETWEEN_PEAKS = 0.09  # without the samples that fit worst
_BETTER = 3  # how many times better another layout must fit
_SAME_BEATS = 0.08  # between the median beats of two columns

_LEAST_COLUMN_MM, _LEAST_BEAT_MV = 20, 0.3
_BEAT = slice(BEFORE - 100 // MS, BEFORE + 300 // MS)
# In steps of `steepness`, which are 8 ms, and as a share of the steepest beat.
_SAME_PLACE, _BETWEEN_BEATS, _LEAST_STEEPNESS = 8, 25, 0.4
_EINTHOVEN, _GOLDBERGER = (weights for _, weights in list(LIMB_SUMS.values())[:2])
_AVR_FROM_I_AND_II = np.array([1.0, 1, 2])


def why_misnamed(traces: Traces, made: Arrangement) -> str | None:
    """Return the likeliest cause, if the leads may not be those that `made` calls them."""
    if min(one.piece.right - one.piece.left for one in made.leads) < _LEAST_COLUMN_MM:
        return CUT_OFF
    if made.rows > 3 and _chest_leads_add_up(traces, made):
        return ONLY_LIMB_LEADS
    if made.rows == 6 and not traces.is_ruled and _limb_leads_run_on(made):
        return CUT_OFF
    if made.rows == 3 and _shows_single_beats(made):
        return MEDIAN_BEATS
    if made.rows == 3 and (reason := _other_columns(traces, made)):
        return reason
    if made.columns > 1 and _first_columns_are_alike(made):
        return FEW_LEADS
    if not _limb_leads_add_up(traces, made):
        return UNKNOWN_LEADS
    return None


def _chest_leads_add_up(traces: Traces, made: Arrangement) -> bool:
    """True chest leads are far from obeying the limb leads' sums."""
    if all(flaw(traces, one) for one in made.leads[6:]):  # flat lines obey any sum
        return False
    # Any three neighbouring chest leads roughly obey the sums of Cabrera's order.
    limit = _HOLDS if made.order == CABRERA else _ROUGHLY_HOLDS
    return worst_limb_misfit(_chest_as_limbs(made), may_rescale=False) < limit


def _limb_leads_run_on(made: Arrangement) -> bool:
    """Whether the second column begins with limb leads. Without a grid, only this shows a cut."""
    leads = _chest_as_limbs(made)
    start = np.isfinite(leads).all(axis=0).argmax()
    first_second = leads[:, start : start + RATE]
    has_beat = np.ptp(np.nan_to_num(first_second), axis=1).max() > _LEAST_BEAT_MV
    return bool(has_beat and worst_limb_misfit(first_second, may_rescale=False) < _HOLDS)


def _chest_as_limbs(made: Arrangement) -> np.ndarray:
    """Return the chest leads, each in the place of the limb lead that it may continue."""
    return np.array(
        [made.leads[6 + one.piece.row].mv * np.sign(one.mm_per_mv) for one in made.leads[:6]]
    )


def _other_columns(traces: Traces, made: Arrangement) -> str | None:
    """Try the sums where a page of three or five columns would have its limb leads."""

    def fit(columns: int, column: int, rows: list[int], weights: np.ndarray) -> float:
        left, right = traces.length / columns * np.array([column, column + 1])
        places = np.arange(left + 1, right - 1, made.speed / RATE)
        up = np.array(
            [np.interp(places, traces.rows[at].across, traces.rows[at].up) for at in rows]
        )
        return misfit(waves(up / made.leads[0].mm_per_mv), weights, may_rescale=False)

    top = [0, 1, 2]
    if len(traces.rows) > 3 and (
        max(fit(3, 0, top, _EINTHOVEN), fit(3, 0, [0, 1, 3], _AVR_FROM_I_AND_II)) < _HOLDS
    ):
        return FOUR_BY_THREE if len(traces.rows) == 4 else UNKNOWN_LEADS
    own = worst_limb_misfit(made.mv)
    for columns, reason in ((3, CUT_OFF), (5, FIVE_COLUMNS)) if own > _HOLDS else ():
        other = max(fit(columns, 0, top, _EINTHOVEN), fit(columns, 1, top, _GOLDBERGER))
        if other < min(own / _BETTER, _ROUGHLY_HOLDS):
            return reason
    return None


def _first_columns_are_alike(made: Arrangement) -> bool:
    """Whether each row's beat keeps its shape across the first border, which is then not there."""
    placed = sorted(made.leads, key=lambda one: (one.piece.left, one.piece.row))
    printed = Signal(np.array([one.piece.up / np.float32(abs(one.mm_per_mv)) for one in placed]))
    beats = find_beats(printed).median()[: 2 * made.rows, _BEAT]
    first, second = (beats - beats.mean(axis=1, keepdims=True)).reshape(2, made.rows, -1)
    both = np.isfinite(first + second)
    power = (first[both] ** 2 + second[both] ** 2).sum()
    return bool(((first - second)[both] ** 2).sum() < _SAME_BEATS * power)


def _limb_leads_add_up(traces: Traces, made: Arrangement) -> bool:
    """One sum must hold, and so must every sum whose leads were all cleanly traced."""
    limbs = waves(made.mv[:6])
    plain = limb_misfits(limbs)
    if max(plain.values(), default=1) < MISFIT:
        return True
    rough = rough_misfits(limbs, made.rows > 3)
    broken = [name for name in plain if plain[name] > MISFIT and rough[name] > _BETWEEN_PEAKS]
    if len(broken) == len(plain) or (broken and min(plain.values()) > _ROUGHLY_HOLDS):
        return False
    return all(
        any(flaw(traces, made.leads[lead]) for lead in LIMB_SUMS[name][0]) for name in broken
    )


def _shows_single_beats(made: Arrangement) -> bool:
    """Whether each column has one beat, all in the same place, and no strip shows that rhythm."""

    def beats_in(up: np.ndarray) -> np.ndarray:
        slopes = steepness(up).sum(axis=0)
        return find_peaks(
            slopes, _LEAST_STEEPNESS * slopes.max(initial=0), distance=_BETWEEN_BEATS
        )[0]

    pieces = sorted((one.piece for one in made.leads), key=lambda piece: piece.left)
    by_column = [
        beats_in(np.array([one.up[one.samples] for one in pieces[at : at + made.rows]]))
        for at in range(0, len(pieces), made.rows)
    ]
    if any(len(beats) != 1 for beats in by_column) or np.ptp(by_column) > _SAME_PLACE:
        return False
    strips = [*(one.piece for one in made.strips), *made.lone_strips]
    return not strips or len(beats_in(np.array([one.up for one in strips]))) != made.columns
