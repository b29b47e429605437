"""What every format of signal file has in common."""

from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import RecordingError
from ..runtime.cache import digest
from ..sheets.facts import SIGNAL_FORMATS, Facts, SignalFacts
from ..signals.signal import MILLIVOLTS, SECONDS, Signal, StoredLead, lead_named
from ..signals.verdict import Verdict
from .recording import MAX_PIXELS, Recording
from .signalprint import signalprint

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

MAX_SIGNAL_BYTES = 100_000_000
_FINEST_NV = 450


class Stored(NamedTuple):
    """`format` is one of SIGNAL_FORMATS."""

    format: str
    leads: list[StoredLead]
    verdict: Verdict = Verdict()


class SignalFile(Recording):
    IS_SHEET = False

    _contents: tuple[Signal, SignalFacts] | None = None

    def check(self, max_pixels: int = MAX_PIXELS) -> None:
        check_signal_size(len(self.data))

    def signal(self) -> Signal:
        return self._read()[0]

    def facts(self) -> Facts:
        signal, stored = self._read()
        microvolts = np.rint(np.nan_to_num(signal.mv, nan=1e6) * 1000).astype(np.int32)
        return Facts.of_signal(stored, signalprint(signal), digest(microvolts))

    def _decoded(self) -> "Sheet":
        from ..sheets.sheet import Sheet
        from ..signals.drawing import draw_sheet, on_baselines

        return Sheet(draw_sheet(on_baselines(self.signal().mv)))

    def _read(self) -> tuple[Signal, SignalFacts]:
        if self._contents is None:
            self.check()
            if not self.data.strip():
                raise RecordingError("empty file")
            stored = self._stored()
            signal = Signal.of(stored.leads)
            self._contents = signal, _described(stored, signal)
        return self._contents

    @abstractmethod
    def _stored(self) -> Stored: ...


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
