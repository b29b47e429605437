"""What is known of a recording without reading its trace, and what finds its copies."""

import base64
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..errors import RecordingError
from .inkprint import PRINT_BYTES

FILE_FACTS = ("width", "height", "file_type", "colour", "dpi", "jpeg_step")
PAPER_FACTS = (
    "grid",
    *(f"grid_{side}" for side in ("left", "top", "right", "bottom")),
    *(f"{what}_{channel}" for what in ("paper", "ruling") for channel in ("red", "green", "blue")),
    "margin_grey",
)
SIGNAL_FORMATS = (
    "WFDB",
    "DICOM",
    "HL7 aECG",
    "GE MUSE",
    "Philips",
    "SCP-ECG",
    "EDF",
    "CSV",
    "Array",
)


class SignalFacts(NamedTuple):
    """All 0 for a sheet. Formats count from 1. `leads` includes those that were derived."""

    signal_format: int = 0
    rate_hz: int = 0
    resolution_nv: int = 0
    length_ms: int = 0
    stored_leads: int = 0
    leads: int = 0

    def __str__(self) -> str:
        steps = f"{self.resolution_nv / 1000:g} uV" if self.resolution_nv else "fine"
        name = SIGNAL_FORMATS[self.signal_format - 1]
        return f"{name}, {self.rate_hz} Hz, {steps} steps, {self.length_ms / 1000:g} s"


COLUMNS = (
    *FILE_FACTS,
    *PAPER_FACTS,
    "margins",
    "inkprint",
    "quarter_turns",
    "negative",
    "pixels",
    "sketch",
    "tilt",
    "uprightness",
    "trace_rows",
    *SignalFacts._fields,
)
SOURCES = "sources"  # one more column, from version 4 of the side file
MARGINS_SHAPE, SKETCH_SHAPE = (48, 64), (96, 192)
BLANK = 192  # the grey of an empty margin

# Stops a spreadsheet from taking the text for a number or a formula.
_TEXT_MARK, _SOURCE_MARK = "b", "s"
_LEVEL = 1  # degrees


@dataclass(frozen=True)
class Facts:
    """`file` and `paper` follow FILE_FACTS and PAPER_FACTS. `margins` is a small grey picture.

    Side files of version 2 end with the inkprint. `pixels` is a digest of the picture in grey.
    Only a picture with two rows of ink or more has a `sketch`, which is kept packed. `sources` are
    the SHA-256 of the files that `digitize` or `render` made this one from.
    """

    file: tuple[int, ...]
    paper: tuple[int, ...]
    margins: bytes
    inkprint: bytes
    quarter_turns: int = 0
    is_negative: bool = False
    pixels: str = ""
    sketch: bytes = b""
    tilt: int = 0
    uprightness: int = 0
    trace_rows: int = 0  # which tells the layout of the leads
    signal: SignalFacts = field(default_factory=SignalFacts)
    sources: tuple[str, ...] = ()

    @classmethod
    def of_signal(cls, signal: SignalFacts, signalprint: bytes, samples: str) -> "Facts":
        """Its print and the digest of its samples stand where a sheet has those of its ink."""
        blank = bytes([BLANK]) * (MARGINS_SHAPE[0] * MARGINS_SHAPE[1])
        file, paper = (0,) * len(FILE_FACTS), (0,) * len(PAPER_FACTS)
        return cls(file, paper, blank, signalprint, pixels=samples, signal=signal)

    @property
    def is_signal(self) -> bool:
        return bool(self.signal.signal_format) and not any(self.file)  # else it was drawn from one

    @property
    def has_grid(self) -> bool:
        return bool(self.paper[0])

    @property
    def lacks_grid(self) -> bool:
        return not self.has_grid and not self.is_signal

    @property
    def is_altered(self) -> bool:
        """Whether it lies otherwise than a machine would export it."""
        return bool(self.quarter_turns or self.is_negative or self.tilt > _LEVEL)

    def cells(self) -> dict[str, str]:
        """Return the text of each of COLUMNS, and of SOURCES. None holds a space."""
        blobs = zlib.compress(self.margins), self.inkprint, bytes.fromhex(self.pixels), self.sketch
        margins, inkprint, *later = (_TEXT_MARK + base64.b64encode(one).decode() for one in blobs)
        turned = str(self.quarter_turns), str(int(self.is_negative))
        texts = [
            *map(str, self.file + self.paper),
            margins,
            inkprint,
            *turned,
            *later,
            str(self.tilt),
            str(self.uprightness),
            str(self.trace_rows),
            *map(str, self.signal),
            "".join(f"{_SOURCE_MARK}{sha256}" for sha256 in self.sources),
        ]
        return dict(zip((*COLUMNS, SOURCES), texts, strict=True))

    def made_from(self, sha256: str) -> "Facts":
        """Return what a file that is made from the one of this digest inherits of its facts."""
        return replace(self, sources=(*self.sources, sha256))

    def text(self) -> str:
        """Return them on one line, for the files of `digitize` and `render` to carry."""
        return ";".join(f"{name}:{text}" for name, text in self.cells().items())

    @classmethod
    def from_text(cls, text: str) -> "Facts":
        """Undo `text`. Raises RecordingError if it was changed."""
        try:
            return cls.from_cells(dict(cell.split(":") for cell in text.split(";")))
        except (KeyError, ValueError):
            raise RecordingError("its record of its source is damaged; make it again") from None

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> "Facts":
        """Undo `cells`. Raises KeyError or ValueError if they were changed."""
        packed, inkprint, pixels, sketch = (
            base64.b64decode(cells.get(name, "")[1:])
            for name in ("margins", "inkprint", "pixels", "sketch")
        )
        margins = unpacked(packed, MARGINS_SHAPE).tobytes()
        if sketch:
            unpacked(sketch, SKETCH_SHAPE)
        if len(inkprint) not in (0, PRINT_BYTES):
            raise ValueError("a print of the wrong size")
        file, paper = (tuple(int(cells[n]) for n in names) for names in (FILE_FACTS, PAPER_FACTS))
        turns, is_negative, tilt, uprightness, trace_rows = (
            int(cells.get(name, 0))
            for name in ("quarter_turns", "negative", "tilt", "uprightness", "trace_rows")
        )
        signal = SignalFacts(*(int(cells.get(name, 0)) for name in SignalFacts._fields))
        if not 0 <= signal.signal_format <= len(SIGNAL_FORMATS):
            raise ValueError("no such format")
        return cls(
            file,
            paper,
            margins,
            inkprint,
            turns,
            bool(is_negative),
            pixels.hex(),
            sketch,
            tilt,
            uprightness,
            trace_rows,
            signal,
            tuple(re.findall(rf"{_SOURCE_MARK}([0-9a-f]{{64}})", cells.get(SOURCES, ""))),
        )


def unpacked(packed: bytes, shape: tuple[int, int]) -> np.ndarray:
    """Return a zlib-packed picture of bytes, or raise ValueError."""
    try:
        data = zlib.decompressobj().decompress(packed, shape[0] * shape[1] + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    return np.frombuffer(data, np.uint8).reshape(shape)
