"""What `digitize` writes: a WFDB record whose comments carry the verdict and the sheet's facts."""

import hashlib
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np

from ..errors import RecordingError
from ..sheets.facts import Facts
from ..signals.signal import LEADS, Signal
from ..signals.stated import Stated
from ..signals.verdict import Verdict
from ..signals.writing import csv_bytes, wfdb_files
from ..text import decoded
from ..version import __version__
from .csv_signals import CsvSignal
from .machine_files import WfdbRecord
from .memory import or_its_error
from .reading import Reading
from .recording import Beside, Recording

CSV_SUFFIX, OVERLAY_SUFFIX = ".csv", ".png"
EDITED = "that the CSV file, which was edited, is meant in place of the WFDB record"

# Each begins a comment. Version 1 has no comment after the first four.
_MARK, _DOUBTFUL, _REASON, _ASSUMED = (
    "Digitised by ecg2arff",
    "Doubtful leads:",
    "Reason:",
    "Assumed:",
)
_SHEET, _CSV, _FACTS = "Sheet:", "CSV SHA-256:", "Sheet facts:"
_LINE = 200  # characters; WFDB's own library reads no line of over 255
_ROUNDING_MV = 0.003


def digitised_files(reading: Reading, name: str, sheet_name: str, sha256: str) -> dict[str, bytes]:
    """Return the files by suffix. A CSV file cannot mark doubtful leads, and so lacks them."""
    verdict, tracing = reading.verdict, reading.tracing
    assert reading.as_read and tracing and tracing.gains
    table, gains = csv_bytes(reading.signal), "/".join(f"{gain:g}" for gain in tracing.gains)
    facts = reading.facts.made_from(sha256).text()
    comments = [
        f"{_MARK} {__version__}: {verdict.status}, {tracing.layout}, {gains} mm/mV",
        *_wrapped(_SHEET, quote(sheet_name, errors="surrogateescape")),
        *([" ".join([_DOUBTFUL, *verdict.doubtful_leads])] if verdict.doubts else []),
        *(f"{_REASON} {part}" for part in (verdict.reason or "").split("; ") if part),
        *(f"{_ASSUMED} {one}" for one in verdict.assumed),
        f"{_CSV} {hashlib.sha256(table).hexdigest()}",
        *_wrapped(_FACTS, facts),
    ]
    return wfdb_files(reading.as_read, name, comments) | {CSV_SUFFIX: table}


def _wrapped(start: str, text: str) -> list[str]:
    return [f"{start} {part}" for part in textwrap.wrap(text, _LINE, break_on_hyphens=False)]


def _comments(header: bytes, start: str) -> list[str]:
    return [one.strip() for one in re.findall(rf"(?m)^# ?{start}(.*)", decoded(header))]


class DigitisedRecord(WfdbRecord):
    """It stands for the sheet that it was read from. Its CSV file counts if that was edited."""

    _edited = b""

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        return super().claims(name, head) and _MARK.encode() in head()

    @classmethod
    def source_name(cls, name: str, head: bytes) -> str | None:
        return unquote("".join(_comments(head, _SHEET)), errors="surrogateescape") or None

    @classmethod
    def opened(cls, data: bytes, page: int | None, beside: Beside) -> Recording:
        record = super().opened(data, page, beside)
        assert isinstance(record, cls)
        name = re.sub(r"[^-\w]", "", decoded(data).split()[0])
        table = or_its_error(beside, name + CSV_SUFFIX)
        if isinstance(table, bytes) and [hashlib.sha256(table).hexdigest()] != _comments(
            data, _CSV
        ):
            record._edited = table
        return record

    @property
    def digest(self) -> str:
        own = super().digest
        return hashlib.sha256(own.encode() + self._edited).hexdigest() if self._edited else own

    def _read(self, stated: Stated) -> Reading:
        own, verdict = super()._read(stated), self._verdict()
        signal, facts = own.as_read, "".join(_comments(self.data, _FACTS))
        assert signal
        if self._edited:
            signal, verdict = self._as_edited(signal, verdict)
        return Reading.checked(signal, verdict, Facts.from_text(facts) if facts else own.facts)

    def _verdict(self) -> Verdict:
        """The list of doubtful leads decides, so that a user can strike one out."""
        written = Verdict.of_reason("; ".join(_comments(self.data, _REASON)))
        doubted = " ".join(_comments(self.data, _DOUBTFUL)).split()
        doubts = {
            lead: written.doubts.get(lead, "the header lists it as doubtful")
            for lead, name in enumerate(LEADS)
            if name in doubted
        }
        return replace(written, doubts=doubts, assumed=tuple(_comments(self.data, _ASSUMED)))

    def _as_edited(self, signal: Signal, verdict: Verdict) -> tuple[Signal, Verdict]:
        """Saving the file again changes no lead. A doubtful lead that was changed is trusted."""
        try:
            edited = CsvSignal(self._edited).reading().as_read
        except RecordingError as error:
            raise RecordingError(f"its CSV file was edited, and {error}") from None
        assert edited
        is_same = np.any(
            [
                np.isclose(edited.mv, one.mv, atol=_ROUNDING_MV, equal_nan=True).all(axis=1)
                for one in (signal, signal.without(verdict.doubts))
            ],
            axis=0,
        )
        if is_same.all():
            return signal, verdict
        doubts = {lead: why for lead, why in verdict.doubts.items() if is_same[lead]}
        return edited, replace(verdict, doubts=doubts, assumed=(*verdict.assumed, EDITED))
