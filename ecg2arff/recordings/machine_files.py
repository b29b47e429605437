"""The formats that ecgdatakit decodes: SCP-ECG, EDF, and the XML of GE and Philips."""

import re
import struct
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RecordingError
from ..signals.signal import SECONDS, StoredLead, lead_named
from ..signals.verdict import Verdict
from .aecg import read_aecg
from .reader_warnings import CUT_SHORT, SHIFTED_LEADS, verdict_on, watched_reader
from .signal_file import SignalFile, Stored
from .stretches import Stretch, joined

PAUSED = "its recording was paused, and the gaps were left empty"
_FORMAT_OF_PARSER = {
    "WFDBParser": "WFDB",
    "GEMuseXMLParser": "GE MUSE",
    "SierraXMLParser": "Philips",
    "SCPECGParser": "SCP-ECG",
    "EDFParser": "EDF",
}
_XML_HEAD_BYTES = 4096
_LEAST_PAUSE_SECONDS = 0.001
# Places in an SCP-ECG file, in bytes, and the numbers of its sections.
_SCP_POINTERS, _SCP_SECTION_HEADER = slice(22, 142), 16
_SCP_HUFFMAN, _SCP_LEADS, _SCP_RHYTHM = 2, 3, 6


def parsed(files: Mapping[str, bytes], expected: str) -> tuple[Any, str, Verdict]:
    """Return the first file's record, not yet scaled, its format, and what its warnings mean.

    ecgdatakit takes only paths, so it gets a private folder.
    """
    from ecgdatakit import FileParser

    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        path = Path(folder, next(iter(files)))
        with watched_reader() as warned:
            parser = (FileParser.detect_format(path) or {}).get("parser")
            if parser not in _FORMAT_OF_PARSER:
                raise RecordingError(f"not {expected}")
            record = FileParser.parse(path, auto_scale=False)
    return record, _FORMAT_OF_PARSER[parser], verdict_on(warned)


def stretches_of(record: Any) -> list[Stretch]:
    """Scale a record's channels. SCP-ECG may start each at a sample of its own."""
    stretches, labels = [], {one.label for one in record.leads}
    for one in record.leads:
        first = one.label.rpartition("_")[0]  # ecgdatakit calls a second II "II_2"
        lead = StoredLead(
            first if first in labels and lead_named(first) else one.label,
            one.samples * one.resolution + one.offset,
            one.sampling_rate,
            one.resolution_unit if one.resolution else "",
        )
        skipped = int(one.annotations.get("start_sample", 1)) - 1
        stretches.append(Stretch(lead, skipped / lead.rate if skipped else 0))
    return stretches


class ScpFile(SignalFile):
    SUFFIXES = (".scp",)

    def stored(self) -> Stored:
        try:
            data, mending = _with_true_ranges(self.data)
        except (struct.error, KeyError):  # the reader names such damage
            data, mending = self.data, Verdict()
        record, kind, verdict = parsed({"ecg.scp": data}, "an SCP-ECG file")
        return joined(kind, stretches_of(record), verdict.and_also(mending))


def _with_true_ranges(data: bytes) -> tuple[bytes, Verdict]:
    """Mend the range of samples that an uncompressed SCP-ECG file declares for each lead.

    Some programs count from 0, and some declare more than the 65,535 bytes that a lead can hold.
    """
    bodies = {
        section: place - 1 + _SCP_SECTION_HEADER
        for section, length, place in struct.iter_unpack("<HII", data[_SCP_POINTERS])
        if length
    }
    mended, verdict = bytearray(data), Verdict()
    if _SCP_HUFFMAN in bodies:
        return data, verdict
    (leads,) = struct.unpack_from("B", data, bodies[_SCP_LEADS])
    for lead, size in enumerate(struct.unpack_from(f"<6x{leads}H", data, bodies[_SCP_RHYTHM])):
        place = bodies[_SCP_LEADS] + 2 + 9 * lead
        first, last = struct.unpack_from("<II", data, place)
        if (held := size // 2) < last - max(first, 1) + 1:
            verdict = Verdict(cautions=(CUT_SHORT,))
        count = min(held, last - first + 1)
        struct.pack_into("<II", mended, place, max(first, 1), max(first, 1) + count - 1)
    return bytes(mended), verdict


class EdfFile(SignalFile):
    SUFFIXES = (".edf",)

    def stored(self) -> Stored:
        """The file is a row of blocks of equal length, and EDF+D may pause between any two."""
        record, kind, verdict = parsed({"ecg.edf": self.data}, "an EDF file")
        stretches, onsets = stretches_of(record), record.raw_metadata.get("record_onsets")
        if onsets is None and record.file_format.version == "EDF+D":
            raise RecordingError("was recorded with pauses, and does not say when")
        if not onsets or not stretches:
            return joined(kind, stretches, verdict)
        block_seconds = record.recording.duration.total_seconds() / len(onsets)
        pauses = np.flatnonzero(np.abs(np.diff(onsets) - block_seconds) > _LEAST_PAUSE_SECONDS) + 1
        if len(pauses) and pauses[0] * block_seconds < SECONDS:
            verdict = verdict.and_also(Verdict(cautions=(PAUSED,)))
        parts = [
            Stretch(lead._replace(samples=blocks.ravel()), onsets[first])
            for lead, _ in stretches
            for first, blocks in zip(
                (0, *pauses), np.split(lead.samples.reshape(len(onsets), -1), pauses), strict=True
            )
        ]
        return joined(kind, parts, verdict)


class XmlFile(SignalFile):
    SUFFIXES = (".xml",)

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        if not super().claims(name, head):
            return False
        return True if _xml_root(head()) else None

    def stored(self) -> Stored:
        if _xml_root(self.data[:_XML_HEAD_BYTES]) == b"annotatedecg":
            return read_aecg(self.data)
        record, kind, verdict = parsed({"ecg.xml": self.data}, "HL7 aECG, GE MUSE or Philips XML")
        if len({lead.annotations.get("LeadTimeOffset") for lead in record.leads}) > 1:
            verdict = verdict.and_also(Verdict(cautions=(SHIFTED_LEADS,)))
        return joined(kind, stretches_of(record), verdict)


def _xml_root(head: bytes) -> bytes | None:
    roots = rb"<(?:\w+:)?(annotatedecg|restingecg|restingecgdata)\b"
    found = re.search(roots, head.replace(b"\0", b"").lower())
    return found[1] if found else None
