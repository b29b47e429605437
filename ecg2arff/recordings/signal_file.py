"""What every format of signal file has in common."""

from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import RecordingError
from ..runtime.cache import digest
from ..sheets.facts import SIGNAL_FORMATS, Facts, SignalFacts
from ..signals.signal import LEADS, MILLIVOLTS, SECONDS, Signal, StoredLead, lead_named
from ..signals.stated import Stated
from ..signals.verdict import Verdict
from .pixel_limit import MAX_PIXELS
from .reading import Reading
from .recording import Recording
from .signalprint import signalprint

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

MAX_SIGNAL_BYTES = 100_000_000
_FINEST_NV, _LEEWAY_MS = 450, 100


class Stored(NamedTuple):
    """`format` is one of SIGNAL_FORMATS."""

    format: str
    leads: list[StoredLead]
    verdict: Verdict = Verdict()


class SignalFile(Recording):
    IS_SHEET = False

    def check(self, max_pixels: int = MAX_PIXELS) -> None:
        check_signal_size(len(self.data))

    def _facts(self) -> Facts:
        return self.reading().facts

    def _decoded(self) -> "Sheet":
        from ..sheets.sheet import Sheet
        from ..signals.drawing import draw_sheet, on_baselines

        return Sheet(draw_sheet(on_baselines(self.reading().mv)))

    def _read(self, stated: Stated) -> Reading:
        self.check()
        if not self.data.strip():
            raise RecordingError("empty file")
        return reading_of(self.stored())

    @abstractmethod
    def stored(self) -> Stored: ...


def reading_of(stored: Stored) -> Reading:
    signal = Signal.of(stored.leads)
    described = _described(stored, signal)
    microvolts = np.rint(np.nan_to_num(signal.mv, nan=1e6) * 1000).astype(np.int32)
    facts = Facts.of_signal(described, signalprint(signal), digest(microvolts))
    return Reading.checked(signal, stored.verdict.and_also(_on_extent(described)), facts)


def _on_extent(described: SignalFacts) -> Verdict:
    excess_ms = described.length_ms - 1000 * SECONDS
    remarks = {
        f"it is under {SECONDS} s long": excess_ms < -_LEEWAY_MS,
        "some leads are missing or flat": described.leads < len(LEADS),
    }
    return Verdict(
        assumed=(f"that the first {SECONDS} s are wanted",) * (excess_ms > _LEEWAY_MS),
        remarks=tuple(remark for remark, holds in remarks.items() if holds),
    )


def check_signal_size(size: int) -> None:
    if size > MAX_SIGNAL_BYTES:
        raise RecordingError(
            f"{size / 1e6:,.0f} MB, over the limit of {MAX_SIGNAL_BYTES / 1e6:.0f} MB for a signal"
        )


def _described(stored: Stored, signal: Signal) -> SignalFacts:
    """The resolution is the least step between values, since a header may claim a finer one.

    A very fine one counts as 0: it was fitted to the signal's height, and would tell of the heart.
    """
    leads = [lead for lead in stored.leads if lead_named(lead.name)]
    first = leads[0]
    steps = np.diff(np.unique(first.samples[: round(SECONDS * first.rate)]))
    nanovolts = 1e6 * MILLIVOLTS[first.unit.lower()] * steps[steps > 0].min(initial=np.inf)
    return SignalFacts(
        SIGNAL_FORMATS.index(stored.format) + 1,
        round(first.rate),
        round(float(f"{nanovolts:.2g}")) if _FINEST_NV < nanovolts < np.inf else 0,
        round(1000 * max(len(lead.samples) / lead.rate for lead in leads)),
        len(leads),
        int(signal.has_lead.sum()),
    )
