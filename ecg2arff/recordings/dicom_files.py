"""DICOM files, which hold a waveform, a picture or a PDF. pydicom decodes them."""

import io
import logging
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..errors import RecordingError
from ..signals.signal import LEADS, StoredLead, lead_named
from ..signals.verdict import Verdict
from .picture_files import PictureFile
from .pixel_limit import MAX_PIXELS, check_pixels
from .reader_warnings import verdict_on, watched_reader
from .recording import Beside, Recording
from .signal_file import SignalFile, Stored
from .stretches import joined, timed

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

logger = logging.getLogger(__name__)

MARKED_UNUSABLE = "the machine marked it as unusable"
_DICOM_MARK = slice(128, 132)
_LEAD_CODE = re.compile(r"(?:2:|5\.6\.3-9-)(\d+)")  # as MDC and SCP-ECG write it
_LEAD_OF_CODE = dict(zip((1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), LEADS, strict=True))
_BEAT_LABEL = re.compile("median|representative|average", re.IGNORECASE)
_LONGEST_BEAT_SECONDS = 2
_UNUSABLE = re.compile("DISCONNECTED|INVALID|UNCALIBRATED|TEST DATA")
_SEVERAL_FRAMES = "a DICOM picture of several frames; save one sheet a file"


class DicomWaveform(SignalFile):
    """A DICOM file may also hold a picture or a PDF, and is then opened as a sheet."""

    SUFFIXES = (".dcm", ".dicom")

    _dataset: Any
    _warned: list[str]

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        """Archives often export files under a bare number."""
        bare = PurePosixPath(name)
        is_numbered = not bare.suffix[1:].strip("0123456789") and bare.name.upper() != "DICOMDIR"
        return super().claims(name, head) or (is_numbered and head()[_DICOM_MARK] == b"DICM")

    @classmethod
    def opened(cls, data: bytes, page: int | None, beside: Beside) -> Recording:
        import pydicom

        if data[_DICOM_MARK] != b"DICM":
            raise RecordingError("not a DICOM file" if data else "empty file")
        recording: DicomWaveform | DicomPicture
        with watched_reader() as warned:
            dataset = pydicom.dcmread(io.BytesIO(data))
            if "WaveformSequence" in dataset:
                recording = cls(data)
            elif "EncapsulatedDocument" in dataset:
                return PictureFile(dataset.EncapsulatedDocument, page)
            elif "PixelData" in dataset:
                recording = DicomPicture(data)
            else:
                raise RecordingError("a DICOM file with no waveform, picture or PDF")
        recording._dataset, recording._warned = dataset, warned
        return recording

    def stored(self) -> Stored:
        groups, doubts = [], {}
        with watched_reader() as warned:
            for index in _rhythm_groups(self._dataset):
                group, leads = self._dataset.WaveformSequence[index], _leads(self._dataset, index)
                offset_ms = group.get("MultiplexGroupTimeOffset")
                groups.append((leads, None if offset_ms is None else float(offset_ms) / 1000))
                for channel, lead in zip(group.ChannelDefinitionSequence, leads, strict=True):
                    named = lead_named(lead.name)
                    if named and _UNUSABLE.search(str(channel.get("ChannelStatus"))):
                        doubts[named[0]] = MARKED_UNUSABLE
        stretches, timing = timed(groups)
        verdict = verdict_on(self._warned + warned).and_also(Verdict(doubts=doubts))
        return joined("DICOM", stretches, verdict.and_also(timing))


def _rhythm_groups(dataset: Any) -> list[int]:
    """Return the multiplex groups that are no median beats, the recorded before the derived."""
    is_derived = {}
    for index, group in enumerate(dataset.WaveformSequence):
        if not group.get("WaveformData") or _BEAT_LABEL.search(
            str(group.get("MultiplexGroupLabel"))
        ):
            continue
        derived = group.get("WaveformOriginality") == "DERIVED"
        seconds = group.NumberOfWaveformSamples / group.SamplingFrequency
        if not derived or seconds > _LONGEST_BEAT_SECONDS:
            is_derived[index] = derived
    return sorted(is_derived, key=is_derived.__getitem__)


def _leads(dataset: Any, index: int) -> list[StoredLead]:
    from pydicom.waveforms import multiplex_array

    group = dataset.WaveformSequence[index]
    if group.get("WaveformSampleInterpretation") in ("MB", "AB"):
        raise RecordingError("its waveform is stored as sound")
    steps = multiplex_array(dataset, index, as_raw=True)
    padding = group.get("WaveformPaddingValue") or b""
    is_padding = np.zeros(steps.shape, bool)
    if any(padding):  # some machines declare 0, which would make a gap of every true 0
        is_padding = steps == np.frombuffer(padding, steps.dtype, 1)
    if dataset.original_encoding[1] is False:  # big-endian, which pydicom leaves as it is
        steps = steps.byteswap()
    values = np.where(is_padding, np.nan, steps).T
    leads = []
    for channel, own in zip(group.ChannelDefinitionSequence, values, strict=True):
        step = float(channel.get("ChannelSensitivity") or 0)
        step *= float(channel.get("ChannelSensitivityCorrectionFactor") or 1)
        units = channel.get("ChannelSensitivityUnitsSequence")
        lead = StoredLead(
            _name(channel),
            own * step + float(channel.get("ChannelBaseline") or 0),
            float(group.SamplingFrequency),
            str(units[0].get("CodeValue")) if units and step else "",
        )
        leads.append(lead)
    return leads


def _name(channel: Any) -> str:
    """Go by the lead's code, and failing that by words such as "aVR, augmented voltage, right"."""
    source = (channel.get("ChannelSourceSequence") or [{}])[0]
    code, meaning = (str(source.get(key) or "") for key in ("CodeValue", "CodeMeaning"))
    if (number := _LEAD_CODE.fullmatch(code)) and int(number[1]) in _LEAD_OF_CODE:
        return _LEAD_OF_CODE[int(number[1])]
    names = (code, re.split(r"[,(]", meaning)[0], str(channel.get("ChannelLabel") or ""))
    return next(filter(lead_named, names), meaning)


class DicomPicture(Recording):
    _dataset: Any
    _warned: list[str]

    def check(self, max_pixels: int = MAX_PIXELS) -> None:
        with watched_reader():
            check_pixels(self._dataset.Columns, self._dataset.Rows, max_pixels)
            if int(self._dataset.get("NumberOfFrames") or 1) > 1:
                raise RecordingError(_SEVERAL_FRAMES)

    def _decoded(self) -> "Sheet":
        from pydicom.pixels import apply_color_lut, pixel_array

        from ..sheets.sheet import Sheet

        self.check()
        with watched_reader() as warned:
            dataset = self._dataset
            pixels, colours = pixel_array(dataset), dataset.PhotometricInterpretation
            if pixels.size > dataset.Rows * dataset.Columns * dataset.SamplesPerPixel:
                raise RecordingError(_SEVERAL_FRAMES)
            if colours == "PALETTE COLOR":
                pixels = apply_color_lut(pixels, dataset)
            if pixels.dtype != np.uint8:
                pixels = (
                    np.interp(pixels, (min(0, pixels.min()), pixels.max()), (0, 255))
                    .round()
                    .astype(np.uint8)
                )
            sheet = Sheet(Image.fromarray(255 - pixels if colours == "MONOCHROME1" else pixels))
        if verdict_on(self._warned + warned).cautions:
            logger.warning("A DICOM picture departs from the standard, and may be shown wrongly.")
        return sheet
