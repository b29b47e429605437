"""How far a signal can be trusted, and what was assumed in reading it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce

from .signal import LEADS

OK, DOUBTFUL, FAILED = STATUSES = ("ok", "doubtful", "failed")
NO_TRACES = "no traces were found"
COLUMNS = ("status", "reason", "assumed", "remarks", "filter_and_scale")
BETWEEN_PHRASES = " | "


@dataclass(frozen=True)
class Verdict:
    """Each text is a phrase that quotes nothing of the file, so that it names no patient.

    `failure` is why there is no signal. `doubts` has the reason for each lead, by its index, that
    gives no values. `cautions` are doubts that leave out no lead. `remarks` cast no doubt: they say
    why values are missing, or that the heart is paced. `filter_and_scale` is from that module.
    """

    failure: str | None = None
    doubts: Mapping[int, str] = field(default_factory=dict, hash=False)
    cautions: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    filter_and_scale: tuple[int, ...] = ()

    @property
    def status(self) -> str:
        return FAILED if self.failure else DOUBTFUL if self.doubts or self.cautions else OK

    @property
    def doubtful_leads(self) -> list[str]:
        return [LEADS[lead] for lead in sorted(self.doubts)]

    @property
    def reason(self) -> str | None:
        leads_by_reason: dict[str, list[str]] = {}
        for lead, reason in sorted(self.doubts.items()):
            leads_by_reason.setdefault(reason, []).append(LEADS[lead])
        listed = (f"{', '.join(leads)}: {why}" for why, leads in leads_by_reason.items())
        return "; ".join(filter(None, (self.failure, *self.cautions, *listed))) or None

    @classmethod
    def of_reason(cls, reason: str) -> "Verdict":
        """Undo `reason`, for a signal that did not fail."""
        cautions: list[str] = []
        by_leads: list[tuple[list[str], list[str]]] = []
        for part in filter(None, reason.split("; ")):
            named, _, why = part.partition(": ")
            if why and set(leads := named.split(", ")) <= set(LEADS):
                by_leads.append((leads, [why]))
            else:  # a caution, or more of the last leads' reason
                (by_leads[-1][1] if by_leads else cautions).append(part)
        doubts = {LEADS.index(lead): "; ".join(why) for leads, why in by_leads for lead in leads}
        return cls(None, doubts, tuple(cautions))

    def and_also(self, other: "Verdict") -> "Verdict":
        """Join two verdicts on one signal. A lead keeps the first reason that it was given."""
        return Verdict(
            self.failure or other.failure,
            {**other.doubts, **self.doubts},
            tuple(dict.fromkeys(self.cautions + other.cautions)),
            tuple(dict.fromkeys(self.assumed + other.assumed)),
            tuple(dict.fromkeys(self.remarks + other.remarks)),
            self.filter_and_scale or other.filter_and_scale,
        )

    def cells(self) -> dict[str, str]:
        """Return the text of each of COLUMNS."""
        assumed, remarks = map(BETWEEN_PHRASES.join, (self.assumed, self.remarks))
        # In brackets, or a spreadsheet would take it for a formula.
        numbers = f"({' '.join(map(str, self.filter_and_scale))})"
        texts = self.status, self.reason or "", assumed, remarks, numbers
        return dict(zip(COLUMNS, texts, strict=True))

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> "Verdict":
        """Undo `cells`. Raises KeyError or ValueError if they were changed."""
        status, reason, assumed, remarks, numbers = (cells[name] for name in COLUMNS)
        return (cls(reason) if status == FAILED else cls.of_reason(reason)).and_also(
            cls(
                assumed=tuple(filter(None, assumed.split(BETWEEN_PHRASES))),
                remarks=tuple(filter(None, remarks.split(BETWEEN_PHRASES))),
                filter_and_scale=tuple(map(int, numbers.strip("()").split())),
            )
        )


def joined(verdicts: Iterable[Verdict | None]) -> Verdict | None:
    known = list(filter(None, verdicts))
    return reduce(Verdict.and_also, known) if known else None
