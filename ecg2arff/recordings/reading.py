"""A recording as a signal, with all that is known of how it was read."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import NotDigitisedError
from ..sheets.facts import Facts
from ..signals.signal import LEADS, RATE, Signal
from ..signals.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..digitiser.tracing import Tracing


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Ten seconds of twelve leads, with their verdict and the `facts` of their file.

    `as_read` includes the doubtful leads, and is None if the sheet failed. `tracing` has their
    places on a sheet.
    """

    as_read: Signal | None
    verdict: Verdict
    facts: Facts
    tracing: "Tracing | None" = None

    leads = LEADS
    rate = RATE

    @classmethod
    def checked(
        cls, signal: Signal, verdict: Verdict, facts: Facts, tracing: "Tracing | None" = None
    ) -> "Reading":
        """Add to a reader's `verdict` what the signal itself shows."""
        from ..signals.checks import judged
        from ..signals.filter_and_scale import filter_and_scale

        verdict = verdict.and_also(judged(signal.without(verdict.doubts)))
        settings = filter_and_scale(signal.without(verdict.doubts))
        return cls(signal, replace(verdict, filter_and_scale=settings), facts, tracing)

    def __repr__(self) -> str:
        return f"<Reading: {', '.join(filter(None, (self.status, self.reason)))}>"

    @property
    def signal(self) -> Signal:
        """Without the doubtful leads. Raises NotDigitisedError if the sheet failed."""
        if self.as_read is None:
            raise NotDigitisedError(self.verdict.failure)
        return self.as_read.without(self.verdict.doubts)

    @property
    def mv(self) -> np.ndarray:
        """Millivolts, as (lead, sample). NaN where a lead is missing or doubtful."""
        return self.signal.mv

    @property
    def status(self) -> str:
        return self.verdict.status

    @property
    def reason(self) -> str | None:
        return self.verdict.reason

    @property
    def doubtful_leads(self) -> list[str]:
        return self.verdict.doubtful_leads

    @property
    def assumed(self) -> list[str]:
        return list(self.verdict.assumed)

    def plot(self) -> "Figure":
        """Return the leads on ECG paper, doubtful ones in orange. Its `savefig` writes a file."""
        from ..signals.plotting import plot_leads

        return plot_leads(self.as_read or self.signal, self.verdict)
