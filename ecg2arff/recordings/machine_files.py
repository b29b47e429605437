"""The formats of ECG machines and archives, read by ecgdatakit and pydicom."""

import hashlib
import io
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..errors import RecordingError
from ..signals.signal import StoredLead
from ..text import decoded
from .picture_files import PictureFile
from .recording import MAX_PIXELS, Beside, Recording, check_pixels
from .signal_file import MAX_SIGNAL_BYTES, SignalFile, Stored, check_signal_size

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

_FORMAT_OF_PARSER = {
    "WFDBParser": "WFDB",
    "DICOMWaveformParser": "DICOM",
    "HL7aECGParser": "HL7 aECG",
    "GEMuseXMLParser": "GE MUSE",
    "SierraXMLParser": "Philips",
    "SCPECGParser": "SCP-ECG",
    "EDFParser": "EDF",
}
_WARNINGS_LOCK = threading.Lock()  # Python has one set of filters for all threads
_DICOM_MARK = slice(128, 132)


@contextmanager
def _without_patient_data() -> Iterator[None]:
    """The readers' warnings and errors quote the file, and with it ids and dates."""
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
            yield
    except (RecordingError, MemoryError):
        raise
    except Exception as error:  # readers raise all sorts on damaged files
        cause = re.sub(
            r"""b?'.*'|b?".*"|\S*[/\\]\S*|[\d.]{8,}""", "...", " ".join(str(error).split())
        )
        raise RecordingError(f"damaged: {cause[:150]}") from None


def _parsed(files: Mapping[str, bytes], expected: str) -> Stored:
    """Read the first of these files. ecgdatakit takes only paths, so it gets a private folder."""
    from ecgdatakit import FileParser

    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        path = Path(folder, next(iter(files)))
        with _without_patient_data():
            parser = (FileParser.detect_format(path) or {}).get("parser")
            if parser not in _FORMAT_OF_PARSER:
                raise RecordingError(f"not {expected}")
            record = FileParser.parse(path)
    leads = [
        StoredLead(one.label, one.samples, one.sampling_rate, one.units) for one in record.leads
    ]
    for lead in leads:  # WFDB marks a missing sample by the least number, which is left as it is
        if lead.name in record.raw_metadata.get("invalid_sample_counts", ()):
            lead.samples[lead.samples == lead.samples.min()] = np.nan
    if not leads:
        raise RecordingError("holds no rhythm recording")
    return Stored(_FORMAT_OF_PARSER[parser], leads)


class ScpFile(SignalFile):
    SUFFIXES = (".scp",)

    def _stored(self) -> Stored:
        return _parsed({"ecg.scp": self.data}, "an SCP-ECG file")


class EdfFile(SignalFile):
    SUFFIXES = (".edf",)

    def _stored(self) -> Stored:
        return _parsed({"ecg.edf": self.data}, "an EDF file")


class XmlFile(SignalFile):
    SUFFIXES = (".xml",)

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        if not super().claims(name, head):
            return False
        roots = rb"(?i)<(\w+:)?(AnnotatedECG|RestingECG|restingecgdata)\b"
        return True if re.search(roots, head().replace(b"\0", b"")) else None

    def _stored(self) -> Stored:
        return _parsed({"ecg.xml": self.data}, "HL7 aECG, GE MUSE or Philips XML")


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
        kept = [["ecg", *first[1:4]], *([names[words[0]], *words[1:]] for words in signals)]
        record._header = "".join(" ".join(words) + "\n" for words in kept).encode()
        return record

    _header: bytes
    _parts: dict[str, bytes]

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join([self.data, *self._parts.values()])).hexdigest()

    def _stored(self) -> Stored:
        return _parsed({"ecg.hea": self._header, **self._parts}, "a WFDB header")


class DicomWaveform(SignalFile):
    """A DICOM file may also hold a picture or a PDF, and is then opened as a sheet."""

    SUFFIXES = (".dcm", ".dicom")

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        """Archives often export files under a bare number."""
        bare = PurePosixPath(name)
        is_numbered = not bare.suffix[1:].strip("0123456789") and bare.name.upper() != "DICOMDIR"
        return super().claims(name, head) or (is_numbered and head()[_DICOM_MARK] == b"DICM")

    @classmethod
    def opened(cls, data: bytes, page: int | None, beside: Beside) -> Recording:
        with _without_patient_data():
            dataset = _dataset(data)
            if "WaveformSequence" in dataset:
                return cls(data)
            if "EncapsulatedDocument" in dataset:
                return PictureFile(dataset.EncapsulatedDocument, page)
            if "PixelData" in dataset:
                return DicomPicture(data)
        raise RecordingError("a DICOM file with no waveform, picture or PDF")

    def _stored(self) -> Stored:
        with _without_patient_data():
            dataset, file = _dataset(self.data), io.BytesIO()
            for group in dataset.WaveformSequence:
                # Some machines declare 0 for padding, which would make a gap of every true 0.
                if (
                    not any(group.get("WaveformPaddingValue") or b"")
                    and "WaveformPaddingValue" in group
                ):
                    del group.WaveformPaddingValue
            dataset.save_as(file)
        return _parsed({"ecg.dcm": file.getvalue()}, "a DICOM waveform")


class DicomPicture(Recording):
    def check(self, max_pixels: int = MAX_PIXELS) -> None:
        with _without_patient_data():
            dataset = _dataset(self.data)
            check_pixels(dataset.Columns, dataset.Origins, max_pixels)
            if int(dataset.get("NumberOfFrames") or 1) > 1:
                raise RecordingError("a DICOM picture of several frames; save one sheet a file")

    def _decoded(self) -> "Sheet":
        from pydicom.pixels import apply_color_lut

        from ..sheets.sheet import Sheet

        self.check()
        with _without_patient_data():
            dataset = _dataset(self.data)
            pixels, colours = dataset.pixel_array, dataset.PhotometricInterpretation
            if colours == "PALETTE COLOR":
                pixels = apply_color_lut(pixels, dataset)
            if pixels.dtype != np.uint8:
                pixels = (
                    np.interp(pixels, (min(0, pixels.min()), pixels.max()), (0, 255))
                    .round()
                    .astype(np.uint8)
                )
            return Sheet(Image.fromarray(255 - pixels if colours == "MONOCHROME1" else pixels))


def _dataset(data: bytes) -> Any:
    import pydicom

    if data[_DICOM_MARK] != b"DICM":
        raise RecordingError("not a DICOM file" if data else "empty file")
    return pydicom.dcmread(io.BytesIO(data))
