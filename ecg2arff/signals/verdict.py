"""How far a signal can be trusted, and what was assumed in reading it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .signal import LEADS

OK, DOUBTFUL, FAILED = STATUSES = ("ok", "doubtful", "failed")
NO_TRACES = "no traces were found"


@dataclass(frozen=True)
class Verdict:
    """Each text is a phrase that quotes nothing of the file, so that it names no patient.

    `failure` is why there is no signal. `doubts` has the reason for each lead, by its index, that
    gives no values. `cautions` are doubts that leave out no lead.
    """

    failure: str | None = None
    doubts: Mapping[int, str] = field(default_factory=dict, hash=False)
    cautions: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        return FAILED if self.failure else DOUBTFUL if self.doubts or self.cautions else OK

    @property
    def reason(self) -> str | None:
        leads_by_reason: dict[str, list[str]] = {}
        for lead, reason in sorted(self.doubts.items()):
            leads_by_reason.setdefault(reason, []).append(LEADS[lead])
        listed = (f"{', '.join(leads)}: {why}" for why, leads in leads_by_reason.items())
        return "; ".join(filter(None, (self.failure, *self.cautions, *listed))) or None

    def and_also(self, other: "Verdict") -> "Verdict":
        """Join two verdicts on one signal. A lead keeps the first reason that it was given."""
        return Verdict(
            self.failure or other.failure,
            {**other.doubts, **self.doubts},
            tuple(dict.fromkeys(self.cautions + other.cautions)),
            tuple(dict.fromkeys(self.assumed + other.assumed)),
        )
