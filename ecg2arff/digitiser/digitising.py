"""Digitising one sheet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import count
from ..sheets.sheet import Sheet
from ..sheets.trace.lifting import oriented
from ..signals.beats import find_beats
from ..signals.relations import reconciled, worst_limb_misfit
from ..signals.signal import SECONDS, Signal
from ..signals.stated import CABRERA, Stated
from ..signals.verdict import NO_TRACES, OK, Verdict
from .arrangement import Arrangement, arrange
from .canvas import AREA_PIXELS, Canvas, mapped
from .checks import doubts, implausibility, right_sided_leads, wrong_size
from .ink_net import find_maps
from .other_layouts import SAME_WHEN_TURNED, why_misnamed
from .page_outline import page_outline
from .speed import OTHER_SPEEDS
from .spikes import with_spikes
from .traces import Traces, find_traces

_MOST_DOUBTED = 6
_NET_SCALES, _BEST_SCALE = (6.6, 9.4), 7.8  # pixels a millimetre
_EXACT_SUMS = 0.03


@dataclass(frozen=True, eq=False)
class Digitised:
    """What was read off a sheet. It has a `signal` unless the verdict is a failure."""

    verdict: Verdict
    traces: Traces | None = None
    arrangement: Arrangement | None = None
    signal: Signal | None = None
    turns: int = 0  # anticlockwise quarters, by which the picture was turned before it was read

    @property
    def flaws(self) -> tuple[bool, bool, int]:
        """A key that sorts the best reading first."""
        return bool(self.verdict.failure), self.arrangement is None, len(self.verdict.doubts)

    @property
    def is_unsettled(self) -> bool:
        """Whether it may lie the wrong way up."""
        return (
            self.verdict.failure not in (None, *SAME_WHEN_TURNED, *OTHER_SPEEDS.values())
            or len(self.verdict.doubts.keys() & range(6)) >= 3
        )

    @property
    def adds_up(self) -> bool:
        """Whether it is ok, and its limb leads need no gains of their own to be so."""
        return (
            self.verdict.status == OK
            and self.arrangement is not None
            and _add_up(self.arrangement.mv)
        )


def digitised(
    sheet: Sheet, stated: Stated, exact: Callable[[Traces], Traces] | None = None
) -> Digitised:
    """Read a sheet as it lies, and if that goes badly, also turned or inverted.

    `exact` improves the traces from a drawing's own lines.
    """
    best = _looked_at(sheet, stated, exact)
    if best.is_unsettled:
        lifted = sheet.lifted
        for turns in dict.fromkeys([lifted.quarter_turns, 2 if best.arrangement else 0]):
            if best.is_unsettled and (turns or lifted.is_negative):
                turned = replace(
                    _looked_at(sheet, stated, None, turns, lifted.is_negative), turns=turns
                )
                is_likelier = best.arrangement is None or not turned.is_unsettled
                if turned.adds_up or (
                    best.verdict.failure and turns == lifted.quarter_turns and is_likelier
                ):
                    best = min(best, turned, key=lambda one: one.flaws)
    return best


def _looked_at(
    sheet: Sheet,
    stated: Stated,
    exact: Callable[[Traces], Traces] | None,
    turns: int = 0,
    is_negative: bool = False,
) -> Digitised:
    """Look again, at the whole picture, if the area was only a part or gave the wrong scale."""
    pixels = oriented(np.asarray(sheet.image), turns, is_negative)
    if min(pixels.shape[:2]) < 64:
        return Digitised(Verdict("the picture is too small to show the waves"))
    area = sheet.area_when(turns, is_negative)
    if not area.is_grid:
        area = page_outline(oriented(np.asarray(sheet.page), turns, is_negative)) or area
    first = _read(Canvas.of(pixels, area), stated, exact)
    traces, width = first.traces, float(AREA_PIXELS)
    if traces is None and area.is_whole_picture:
        return first
    if (
        traces
        and not _is_cut(traces, pixels.shape[:2])
        and _NET_SCALES[0] < traces.pixels_per_mm < _NET_SCALES[1]
        and first.verdict.failure in (None, *OTHER_SPEEDS.values())
    ):
        return first
    frame = np.ptp(area.corners()[:, 0])
    if traces and not first.verdict.failure:
        width = frame * pixels.shape[1] * traces.canvas.zoom * _BEST_SCALE / traces.pixels_per_mm
    elif traces and not _is_cut(traces, pixels.shape[:2]):
        width *= np.clip(_BEST_SCALE / traces.pixels_per_mm, 0.5, 2)
    else:
        width *= min(1, frame / 0.93)
    return min(
        _read(Canvas.of(pixels, area, width, is_whole=True), stated, exact),
        first,
        key=lambda one: one.flaws,
    )


def _is_cut(traces: Traces, picture: tuple[int, ...]) -> bool:
    """Whether a trace reaches an edge of the canvas beyond which the picture goes on."""
    size, canvas = np.array(traces.canvas.darkness.shape[1::-1]), traces.canvas
    points = np.vstack([np.column_stack([row.x, row.y]) for row in traces.rows])
    at_edge = points[((points < 4) | (points > size - 5)).any(axis=1)]
    if not len(at_edge):
        return False
    places = mapped(canvas.to_picture, at_edge)
    return bool(((places > 12) & (places < np.array(picture[1::-1]) - 12)).all(axis=1).any())


def _read(canvas: Canvas, stated: Stated, exact: Callable[[Traces], Traces] | None) -> Digitised:
    if not (traces := find_traces(canvas, find_maps(canvas.darkness))):
        return Digitised(Verdict(NO_TRACES))
    return interpreted(exact(traces) if exact else traces, stated)


def interpreted(traces: Traces, stated: Stated) -> Digitised:
    """Name the leads of rows that were traced, and judge the result."""
    if reason := wrong_size(traces):
        return Digitised(Verdict(reason), traces)
    if not (made := arrange(traces, stated)):
        layouts = stated.layout or "3x4, 6x2 or 12x1"
        return Digitised(
            Verdict(
                f"it has {count(len(traces.rows), 'row')} of traces, which does not fit {layouts}"
            ),
            traces,
        )
    if reason := why_misnamed(traces, made):
        return Digitised(Verdict(reason), traces, made)
    if len(doubted := doubts(traces, made)) > _MOST_DOUBTED:
        return Digitised(Verdict("most leads are doubtful", doubted), traces, made)
    signal = _signal(traces, made)
    beats = find_beats(signal)
    median = np.nan_to_num(beats.median())
    if reason := implausibility(beats, median, traces, made, stated):
        return Digitised(Verdict(reason), traces, made)
    signal = with_spikes(signal, beats, traces, made)
    doubted = dict(sorted((doubted | right_sided_leads(median)).items()))
    caution = (
        "it is askew and has no grid, so its times may be off by a few percent"
        if traces.is_askew
        else None
    )
    assumed = tuple(_assumptions(traces, made, stated))
    return Digitised(
        Verdict(None, doubted, (caution,) if caution else (), assumed), traces, made, signal
    )


def _signal(traces: Traces, made: Arrangement) -> Signal:
    mv, doubt = made.mv, np.array([one.moved(one.piece.doubt) for one in made.leads])
    for strip in made.strips:
        own, own_doubt, lead = strip.mv, strip.moved(strip.piece.doubt), strip.lead
        both = np.isfinite(own) & np.isfinite(mv[lead])
        shift = np.median((own - mv[lead])[both])
        trust = [np.nan_to_num(0.1 / (0.1 + one**2)) ** 2 for one in (doubt[lead], own_doubt)]
        mixed = (trust[0] * (mv[lead] + shift) + trust[1] * own) / (trust[0] + trust[1] + 1e-9)
        mv[lead] = np.where(both, mixed, np.where(np.isnan(own), mv[lead] + shift, own))
        doubt[lead] = np.fmin(doubt[lead], own_doubt)
    if not traces.is_exact and _add_up(mv):
        mv[:6] = reconciled(mv[:6], doubt[:6])
    return Signal(mv)


def _add_up(mv: np.ndarray) -> bool:
    return worst_limb_misfit(mv, may_rescale=False) < _EXACT_SUMS


def _assumptions(traces: Traces, made: Arrangement, stated: Stated) -> Iterator[str]:
    if not stated.speed:
        yield f"{made.speed:g} mm/s"
    if not traces.is_ruled:
        yield "traces of 250 mm, for lack of a grid"
    if not traces.pulses and not stated.gain:
        yield f"{made.leads[0].mm_per_mv:g} mm/mV, for lack of a calibration pulse"
    if made.order == CABRERA and not stated.order:
        yield "Cabrera's order, in which the limb leads add up"
    if made.is_simultaneous:
        yield "that all columns show the same seconds, since their beats repeat"
    if made.lone_strips:
        yield "that a rhythm strip which equals no lead is from another time; it is left out"
    if traces.length > (SECONDS + 0.2) * made.speed:
        yield f"that the first {SECONDS} s are wanted"
