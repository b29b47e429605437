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
from ..signals.signal import LEADS, Signal, lead_named
from ..signals.stated import Stated
from ..signals.verdict import Verdict
from ..signals.writing import csv_bytes, wfdb_files
from ..text import decoded
from ..version import __version__
from .csv_signals import CsvSignal
from .memory import or_its_error
from .reading import Reading
from .recording import Beside, Recording
from .signal_file import Stored
from .wfdb_records import WfdbRecord

CSV_SUFFIX, OVERLAY_SUFFIX = ".csv", ".png"
EDITED = "that the CSV file, which was edited, is meant in place of the WFDB record"

# Each begins a comment.
_MARK = "Digitised by ecg2arff"
_DOUBTFUL, _REASON, _ASSUMED = "Doubtful leads:", "Reason:", "Assumed:"
_SHEET, _CSV, _FACTS = "Sheet:", "CSV SHA-256:", "Sheet facts:"  # from version 2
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
        table, written = or_its_error(beside, name + CSV_SUFFIX), _comments(data, _CSV)
        if isinstance(table, bytes) and hashlib.sha256(table).hexdigest() not in written:
            record._edited = table
        return record

    @property
    def digest(self) -> str:
        own = super().digest
        return hashlib.sha256(own.encode() + self._edited).hexdigest() if self._edited else own

    def stored(self) -> Stored:
        own, verdict = super().stored(), self._verdict()
        if self._edited and (edited := self._as_edited(own, verdict)):
            return edited
        return own._replace(verdict=verdict.and_also(own.verdict))

    def _read(self, stated: Stated) -> Reading:
        reading, facts = super()._read(stated), "".join(_comments(self.data, _FACTS))
        return replace(reading, facts=Facts.from_text(facts)) if facts else reading

    def _written_verdict(self) -> Verdict:
        return Verdict.of_reason("; ".join(_comments(self.data, _REASON)))

    def _verdict(self) -> Verdict:
        """The list of doubtful leads decides, so that a user can strike one out."""
        written = self._written_verdict()
        doubted = " ".join(_comments(self.data, _DOUBTFUL)).split()
        doubts = {
            lead: written.doubts.get(lead, "the header lists it as doubtful")
            for lead, name in enumerate(LEADS)
            if name in doubted
        }
        return replace(written, doubts=doubts, assumed=tuple(_comments(self.data, _ASSUMED)))

    def _as_edited(self, written: Stored, verdict: Verdict) -> Stored | None:
        """Return None if it was only saved again. A doubtful lead that was filled in is trusted."""
        try:
            edited = CsvSignal(self._edited).stored()
            before, after = (Signal.of(one.leads).mv for one in (written, edited))
        except RecordingError as error:
            raise RecordingError(f"its CSV file was edited, and {error}") from None
        is_same = np.isclose(before, after, atol=_ROUNDING_MV, equal_nan=True).all(axis=1)
        filled = (lead_named(one.name) for one in edited.leads if np.isfinite(one.samples).any())
        is_filled = np.isin(np.arange(len(LEADS)), [named[0] for named in filled if named])
        was_empty = np.isin(np.arange(len(LEADS)), list(self._written_verdict().doubts))
        if (is_same | (was_empty & ~is_filled)).all():
            return None
        doubts = {n: why for n, why in verdict.doubts.items() if is_same[n] or not is_filled[n]}
        verdict = replace(verdict, doubts=doubts, assumed=(*verdict.assumed, EDITED))
        return edited._replace(verdict=verdict)
