"""WFDB records: a header, and the files of samples that it names."""

import hashlib
import io
import re
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ..errors import RecordingError
from ..signals.verdict import Verdict
from ..text import decoded
from .machine_files import parsed, stretches_of
from .reader_warnings import watched_reader
from .recording import Beside, Recording
from .signal_file import MAX_SIGNAL_BYTES, SignalFile, Stored, check_signal_size
from .stretches import joined

ALTERED = "its samples do not match the checksums in its header, so they may have been changed"
# Each FLAC format, and the plain one whose samples have as many bytes.
_PLAIN_FORMATS = {"508": ("80", 1), "516": ("16", 2), "524": ("24", 3)}
_FLAC_BITS = {"PCM_S8": 8, "PCM_16": 16, "PCM_24": 24}
_FLAC_FIELD = re.compile(r"(508|516|524)(?:x(\d+))?(:\d+)?(?:\+(\d+))?")


class WfdbRecord(SignalFile):
    """`data` is the header, which names the files of samples. They must lie beside it."""

    SUFFIXES = (".hea",)
    PART_SUFFIXES = (".dat", ".mat")

    @classmethod
    def opened(cls, data: bytes, page: int | None, beside: Beside) -> Recording:
        lines = (line.split() for line in decoded(data[:1_000_000]).splitlines())
        first, *signals = [words for words in lines if words and words[0][0] != "#"] or [[]]
        if len(first) < 2 or "/" in first[0] or not signals:
            raise RecordingError("not the header of a WFDB record in one segment")
        length = first[3] if len(first) > 3 else "0"
        if not re.fullmatch(r"[0-9]{1,9}", length) or len(signals) * int(length) > MAX_SIGNAL_BYTES:
            raise RecordingError(
                f"its length is no number up to the limit of {MAX_SIGNAL_BYTES:,} samples"
            )
        names = {words[0]: "" for words in signals}
        record, size = cls(data), 0
        record._parts = {}
        for number, name in enumerate(names):
            if re.search(r"[/\\:\0]", name) or not name.strip("."):
                raise RecordingError("its header names a file outside its folder")
            try:
                record._parts[f"{number}.dat"] = part = beside(name)
            except RecordingError as error:
                raise RecordingError(
                    f"needs the {PurePosixPath(name).suffix} file that its header names: {error}"
                ) from None
            check_signal_size(size := size + len(part))
            names[name] = f"{number}.dat"
        # Without its date and comments, which we never need and which are often malformed.
        record._header = [["ecg", *first[1:4]], *([names[name], *rest] for name, *rest in signals)]
        return record

    _header: list[list[str]]
    _parts: dict[str, bytes]

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join([self.data, *self._parts.values()])).hexdigest()

    def stored(self) -> Stored:
        return _read(self._header, self._parts)


def _read(header: list[list[str]], parts: dict[str, bytes]) -> Stored:
    record, kind, verdict = parsed(_plain_files(header, parts), "a WFDB header")
    signals = record.raw_metadata["signal_specs"]
    verdict = verdict.and_also(_checked(signals, [lead.samples for lead in record.leads]))
    for lead in record.leads:  # WFDB marks a missing sample by the least number
        if lead.label in record.raw_metadata.get("invalid_sample_counts", ()):
            lead.samples[lead.samples == np.nanmin(lead.samples)] = np.nan
    return joined(kind, stretches_of(record), verdict)


def _checked(signals: list[dict[str, Any]], samples: list[np.ndarray]) -> Verdict:
    """Compare each file of samples with the checksums and first values in the header.

    Many programs write 0 for both, which says nothing.
    """
    verdict = Verdict()
    for name in dict.fromkeys(signal["filename"] for signal in signals):
        own = [
            (signal["checksum"], signal["initial_value"], values)
            for signal, values in zip(signals, samples, strict=True)
            if signal["filename"] == name and signal["checksum"] and np.isfinite(values).all()
        ]
        wrong_sums = sum((int(values.sum()) - total) % 2**16 != 0 for total, _, values in own)
        starts_wrongly = any(first and first != values[0] for _, first, values in own)
        if starts_wrongly and wrong_sums > len(own) / 2:
            raise RecordingError(
                "its file of samples belongs to another record: the checksums and first values "
                "are not those in its header"
            )
        if wrong_sums:
            verdict = Verdict(cautions=(ALTERED,))
    return verdict


def _plain_files(header: list[list[str]], parts: dict[str, bytes]) -> dict[str, bytes]:
    """Return the header and its parts, with those in FLAC unpacked, as ecgdatakit needs them."""
    lines = [list(words) for words in header]
    unpacked: dict[str, bytes] = {}
    for words in lines[1:]:
        if words[1:] and (field := _FLAC_FIELD.fullmatch(words[1])):
            (plain, width), a_frame = _PLAIN_FORMATS[field[1]], int(field[2] or 1)
            words[1] = f"{plain}x{a_frame}{field[3] or ''}"
            if words[0] not in unpacked:
                taken = sum(map(len, unpacked.values()))
                with watched_reader():
                    values = _flac_samples(parts[words[0]], width, taken)[int(field[4] or 0) :]
                    unpacked[words[0]] = _packed(values, a_frame, width)
    text = "".join(" ".join(words) + "\n" for words in lines)
    return {"ecg.hea": text.encode(), **parts, **unpacked}


def _flac_samples(data: bytes, width: int, bytes_taken: int) -> np.ndarray:
    """Return (sample, channel). The limit on a signal's size holds for the unpacked bytes."""
    import soundfile

    if not data.startswith(b"fLaC"):
        raise RecordingError("its file of samples is not in FLAC, as its header says")
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        check_signal_size(bytes_taken + file.frames * file.channels * width)
        if (bits := _FLAC_BITS[file.subtype]) > 8 * width:
            raise RecordingError("its samples have more bits than its header says")
        return file.read(dtype="int32", always_2d=True) >> (32 - bits)


def _packed(values: np.ndarray, a_frame: int, width: int) -> bytes:
    """A frame holds `a_frame` samples of each channel in turn. Single bytes are unsigned."""
    frames = values[: len(values) // a_frame * a_frame].reshape(-1, a_frame, values.shape[1])
    ordered = (frames.swapaxes(1, 2).ravel() + (128 if width == 1 else 0)).astype("<i4")
    return ordered.view(np.uint8).reshape(-1, 4)[:, :width].tobytes()
