"""Which piece is which lead. Traces cross the printed names, so the leads' relations decide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import find_peaks

from ..signals.layout import MAX_STRIPS, MM_PER_MILLIVOLT, MM_PER_SECOND, SHAPES, Layout
from ..signals.relations import (
    LIMB_SUMS,
    best_delays,
    coincidence,
    limb_misfits,
    misfit,
    steepness,
    waves,
    worst_limb_misfit,
)
from ..signals.signal import LEADS, RATE
from ..signals.stated import CABRERA, ORDERS, STANDARD_ORDER, Stated
from .columns import Piece, cut, likely_edges
from .rough_sums import rough_misfits
from .traces import USUAL_MM, Traces

# The place of each lead among the pieces. Cabrera's order has aVR upside down.
_PLACES = {STANDARD_ORDER: list(range(12)), CABRERA: [1, 3, 5, 2, 0, 4, *range(6, 12)]}
_CLOSELY, _CABRERAS_RARITY = 0.03, 0.12
# Further costs, in the unit of a misfit. Sums that hold over more rows or for longer prove more.
_ALL_LIMB_LEADS, _ONLY_ROUGHLY = -0.03, 0.1
_CUT_ON_THE_RIGHT, _CUT_ON_THE_LEFT = -0.01, 0.05
_OTHER_BORDER_MM = 4
_WORTH_ALIGNING = 0.3  # a misfit. Unrelated leads cancel a little at some delay, too
_II, _AVR = 1, 3
# Misfits below which a strip is a lead. Most strips are II, so another name needs a closer fit.
_SAME_AS_II, _SAME_LEAD = 0.25, 0.1
_STRIP_RARITY = [{"II": 0.4, "V1": 0.7, "V5": 0.7}.get(name, 1) for name in LEADS]


@dataclass(frozen=True, eq=False)
class Trace:
    """A piece that is known to be a lead."""

    lead: int
    piece: Piece
    mm_per_mv: float  # negative if it is upside down
    delay: int = 0  # samples by which it is printed later than it was recorded

    def moved(self, values: np.ndarray) -> np.ndarray:
        blank = np.full(abs(self.delay), np.nan, np.float32)
        return np.concatenate(
            [values[self.delay :], blank] if self.delay >= 0 else [blank, values[: self.delay]]
        )

    @property
    def mv(self) -> np.ndarray:
        return self.moved(self.piece.up / np.float32(self.mm_per_mv))


@dataclass(frozen=True, eq=False)
class Arrangement:
    """`leads` follow LEADS. `lone_strips` are like none of them."""

    rows: int
    order: str
    speed: float
    leads: list[Trace]
    strips: list[Trace]
    lone_strips: list[Piece]
    is_simultaneous: bool = False

    @property
    def columns(self) -> int:
        return len(LEADS) // self.rows

    @property
    def layout(self) -> Layout:
        return Layout(
            self.rows,
            self.columns,
            (*(one.lead for one in self.strips), *[-1] * len(self.lone_strips)),
        )

    @property
    def mv(self) -> np.ndarray:
        return np.array([trace.mv for trace in self.leads])


def arrange(traces: Traces, stated: Stated) -> Arrangement | None:
    """Return the likeliest, or None if no layout has that many rows."""
    tried = [
        (cost + rarity, one)
        for rows, columns in _shapes(len(traces.rows), stated)
        for edges, rarity in _edges(traces, columns)
        for cost, one in _in_each_order(traces, stated, rows, edges)
    ]
    if not tried:
        return None
    made = min(tried, key=lambda one: one[0])[1]
    return _with_strips(_in_time(made if traces.is_exact else _aligned(made)))


def _shapes(found_rows: int, stated: Stated) -> list[tuple[int, int]]:
    """Return the rows and columns that leave a possible number of strips, or the stated number."""
    shapes = [stated.shape] if stated.shape else SHAPES
    strips = range(MAX_STRIPS + 1)
    if stated.layout and "+" in stated.layout:
        count = len(Layout.parse(stated.layout).strips)
        strips = range(count, count + 1)
    return [(rows, columns) for rows, columns in shapes if found_rows - rows in strips]


def _edges(traces: Traces, columns: int) -> Iterator[tuple[np.ndarray, float]]:
    """Yield where the columns may lie, with a cost. A short sheet may be a usual one, cut off."""
    likely = likely_edges(traces, columns)
    yield from ((edges, 0) for edges in likely)
    if columns == 1 or not traces.is_ruled or traces.length > USUAL_MM - _OTHER_BORDER_MM:
        return
    usual = np.linspace(0, USUAL_MM, columns + 1)
    for edges, cost in (
        (usual.clip(max=traces.length), _CUT_ON_THE_RIGHT),
        ((usual - USUAL_MM + traces.length).clip(min=0), _CUT_ON_THE_LEFT),
    ):
        if np.abs(edges - likely[0])[1:-1].max() > _OTHER_BORDER_MM:
            yield edges, cost


def _in_each_order(
    traces: Traces, stated: Stated, rows: int, edges: np.ndarray
) -> Iterator[tuple[float, Arrangement]]:
    """Yield each with its cost. A QRS on a border can mislead the net, which the sums then show."""
    speed = stated.speed or MM_PER_SECOND
    pieces, strips = cut(traces, rows, edges, speed)
    # Ten seconds by the grid leave little doubt of where the borders are.
    is_whole = traces.is_ruled and abs(traces.length - USUAL_MM) < 0.7
    unevenness = 0.01 * is_whole * (abs(edges[0]) + abs(edges[-1] - traces.length))
    for order in [stated.order] if stated.order else ORDERS:
        gains = _gains(traces, stated, [pieces[place] for place in _PLACES[order]], len(edges) - 1)
        gains[_AVR] *= -1 if order == CABRERA else 1
        leads = [
            Trace(lead, pieces[place], gains[lead]) for lead, place in enumerate(_PLACES[order])
        ]
        limbs = waves(np.array([one.mv for one in leads[:6]]))
        misfits = np.minimum(list(limb_misfits(limbs, order != CABRERA).values()) or [1], 1)
        is_guessed = order == CABRERA and not stated.order
        # Any three neighbouring leads roughly obey Cabrera's sums, so these must hold closely.
        if not is_guessed or misfits.max() < _CLOSELY:
            cost = misfits.mean()
            if rows > 3 and cost > _ONLY_ROUGHLY:
                rough = [*rough_misfits(limbs, is_one_column=True).values()] or [1]
                cost = min(cost, np.mean(rough) + _ONLY_ROUGHLY)
            cost += _ALL_LIMB_LEADS * (rows > 3)
            cost += unevenness + (_CABRERAS_RARITY if is_guessed else 0)
            yield cost, Arrangement(rows, order, speed, leads, [], strips)


def _gains(traces: Traces, stated: Stated, pieces: list[Piece], columns: int) -> list[float]:
    """Limb leads share one gain, and chest leads another, by the vote of the pulses beside them."""
    if stated.gains:
        limb, chest = stated.gains
    elif not traces.pulses:
        limb = chest = MM_PER_MILLIVOLT
    else:
        chest_rows, chest_left = {piece.row for piece in pieces[6:]}, pieces[6].left
        if columns == 1:
            own = [p for p in traces.pulses if p.row in chest_rows]
        else:
            own = [
                p for p in traces.pulses if abs(p.across - chest_left) < 15 and p.row in chest_rows
            ]
        own = own if len(own) > 1 else []
        others = [p for p in traces.pulses if p not in own] or own
        limb = _commonest([p.gain for p in others])
        chest = _commonest([p.chest_gain for p in own or others])
    return [limb] * 6 + [chest] * 6


def _commonest(gains: list[float]) -> float:
    return max(sorted(set(gains)), key=lambda gain: (gains.count(gain), gain == MM_PER_MILLIVOLT))


def _in_time(made: Arrangement) -> Arrangement:
    """Some machines print the same seconds in every column, and the beats then repeat."""
    if made.columns == 1:
        return made
    delayed = [replace(one, delay=one.delay + one.piece.samples.start) for one in made.leads]
    moved = replace(made, leads=delayed, is_simultaneous=True)
    by_column = steepness(moved.mv).reshape(made.columns, made.rows, -1).sum(axis=1)
    if not min(coincidence(by_column[0], later) for later in by_column[1:]) > 0.6:
        return made
    in_place = steepness(made.mv).sum(axis=0)
    if made.lone_strips:
        strips = steepness(np.array([one.up for one in made.lone_strips])).sum(axis=0)
        later = np.arange(len(strips)) > made.leads[made.rows].piece.samples.start // 4
        follows = coincidence(in_place * later, strips)
        return moved if follows < 0.4 < coincidence(by_column[1:].sum(axis=0), strips) else made
    if made.rows == 3 and worst_limb_misfit(moved.mv) >= 0.1:
        return made
    # A steady rhythm may repeat by chance. Then the beats keep their pace across the borders.
    first, second = (
        4 * find_peaks(own, height=0.5 * own.max(), distance=RATE // 20)[0] for own in by_column[:2]
    )
    if len(first) < 2 or not len(second):
        return made
    across = made.leads[made.rows].piece.samples.start - first[-1] + second[0]
    intervals = across / np.median(np.diff(first))
    return made if min(abs(intervals - 1), abs(intervals - 2)) < 0.12 else moved


def _aligned(made: Arrangement) -> Arrangement:
    leads, limbs = list(made.leads), waves(made.mv[:6])
    for own, weights in list(LIMB_SUMS.values())[:2]:
        if (before := misfit(limbs[list(own)], weights)) > _CLOSELY:
            delays, after = best_delays(limbs[list(own)], weights)
            if after < min(0.6 * before, _WORTH_ALIGNING):
                for lead, delay in zip(own, delays, strict=True):
                    leads[lead] = replace(leads[lead], delay=leads[lead].delay + delay)
    return replace(made, leads=leads)


def _with_strips(made: Arrangement) -> Arrangement:
    """A strip is the lead that it equals, while both are printed. Neighbours can be very alike."""
    leads, strips, lone = waves(made.mv), list[Trace](), []
    for piece in made.lone_strips:
        own = waves(piece.up)
        pairs = (np.array([own / one.mm_per_mv, leads[one.lead]]) for one in made.leads)
        fits = [best_delays(pair, np.array([1.0, -1])) for pair in pairs]
        misfits = np.nan_to_num([left for _, left in fits], nan=np.inf)
        misfits[[one.lead for one in strips]] = np.inf
        best = int((misfits * _STRIP_RARITY).argmin())
        if misfits[best] < (_SAME_AS_II if best == _II else _SAME_LEAD):
            delay = fits[best][0][0]
            strips.append(
                Trace(best, piece, made.leads[best].mm_per_mv, delay if abs(delay) > 1 else 0)
            )
        else:
            lone.append(piece)
    return replace(made, strips=strips, lone_strips=lone)
