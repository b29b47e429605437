"""Lays out on one clock the leads that a file holds in parts, or recorded one after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import RecordingError
from ..signals.signal import SECONDS, StoredLead, check_rate, lead_named
from ..signals.verdict import Verdict
from .signal_file import Stored

NO_TIMES = "it does not say when each group of leads was recorded, so they were laid side by side"
TOO_LATE = f"it was recorded after the first {SECONDS} s"
LATER_PARTS = f"its later parts, which begin after the first {SECONDS} s, are not used"
TWO_VERSIONS = "it holds two different recordings of a lead, and only one was read"
# Two copies of a lead, of which one may be filtered, differ in slope by less than this share.
_COPIES_DIFFER, _SLOPE_SECONDS = 0.1, 0.02


class Stretch(NamedTuple):
    """Samples that follow without a pause, from `start` seconds on the file's own clock."""

    lead: StoredLead
    start: float = 0.0


def timed(groups: Sequence[tuple[list[StoredLead], float | None]]) -> tuple[list[Stretch], Verdict]:
    """Take groups of leads, each with its start, which is None if the file does not give it."""
    groups = [
        group for group in groups if any(lead_named(lead.name) for lead in group[0])
    ] or groups
    is_timed = all(start is not None for _, start in groups)
    stretches = [
        Stretch(lead, (start or 0) if is_timed else 0) for leads, start in groups for lead in leads
    ]
    names = {lead.name for lead, _ in stretches}
    has_whole_group = any({lead.name for lead in leads} == names for leads, _ in groups)
    return stretches, Verdict(cautions=() if is_timed or has_whole_group else (NO_TIMES,))


def joined(format: str, stretches: Sequence[Stretch], verdict: Verdict) -> Stored:
    """Give each lead one row of samples, which is NaN while the lead was not recorded."""
    if not stretches:
        raise RecordingError("holds no rhythm recording")
    origin = min((start for lead, start in stretches if lead_named(lead.name)), default=0)
    by_lead: dict[tuple[int, int], list[Stretch]] = {}
    others, late, cautions = [], set(), []
    for lead, start in stretches:
        if not (named := lead_named(lead.name)):
            others.append(lead)
        elif start - origin < SECONDS:
            check_rate(lead.rate)
            by_lead.setdefault(named, []).append(Stretch(lead, start - origin))
        else:
            late.add(named)
    leads = []
    for parts in by_lead.values():
        lead, do_agree = _one_lead(parts)
        leads.append(lead)
        if not do_agree:
            cautions.append(TWO_VERSIONS)
    doubts = {named[0]: TOO_LATE for named in late if named not in by_lead}
    found = Verdict(None, doubts, tuple(cautions), (LATER_PARTS,) if late else ())
    return Stored(format, leads + others, verdict.and_also(found))


def _one_lead(parts: list[Stretch]) -> tuple[StoredLead, bool]:
    """Where parts overlap, the longer counts. Also tell whether nothing was lost by that."""
    (longest, begin), *rest = sorted(parts, key=lambda part: -_seconds(part.lead))
    if not rest and not begin:
        return longest, True
    rate, do_agree = longest.rate, True
    samples = np.full(
        max(round(start * rate) + _count(lead, rate) for lead, start in parts), np.nan
    )
    for lead, start in ((longest, begin), *rest):
        if lead.unit.lower() != longest.unit.lower() or not len(lead.samples):
            do_agree = False
            continue
        times = np.arange(_count(lead, rate)) * (lead.rate / rate)
        own = np.interp(times, np.arange(len(lead.samples)), lead.samples)
        place = samples[round(start * rate) :][: len(own)]
        do_agree &= _are_alike(place, own, rate)
        np.copyto(place, own, where=np.isnan(place))
    return longest._replace(samples=samples), do_agree


def _seconds(lead: StoredLead) -> float:
    return len(lead.samples) / lead.rate


def _count(lead: StoredLead, rate: float) -> int:
    return round(_seconds(lead) * rate)


def _are_alike(first: np.ndarray, second: np.ndarray, rate: float) -> bool:
    both, step = np.array([first, second]), round(_SLOPE_SECONDS * rate)
    slopes = both[:, step:] - both[:, :-step]
    a, b = slopes[:, np.isfinite(slopes).all(axis=0)]
    return bool((a - b) @ (a - b) <= _COPIES_DIFFER * (a @ a + b @ b))
