"""What is known of a sheet without reading its trace, and what finds its copies."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .inkprint import PRINT_BYTES

FILE_FACTS = ("width", "height", "file_type", "colour", "dpi", "jpeg_step")
PAPER_FACTS = (
    "grid",
    *(f"grid_{side}" for side in ("left", "top", "right", "bottom")),
    *(f"{what}_{channel}" for what in ("paper", "ruling") for channel in ("red", "green", "blue")),
    "margin_grey",
)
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
)
MARGINS_SHAPE, SKETCH_SHAPE = (48, 64), (96, 192)

# Stops a spreadsheet from taking the text for a number or a formula.
_TEXT_MARK = "b"
_LEVEL = 1  # degrees


@dataclass(frozen=True)
class Facts:
    """`file` and `paper` follow FILE_FACTS and PAPER_FACTS. `margins` is a small grey picture.

    Side files of version 2 end with the inkprint. `pixels` is a digest of the picture in grey.
    Only a picture with two rows of ink or more has a `sketch`, which is kept packed.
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

    @property
    def has_grid(self) -> bool:
        return bool(self.paper[0])

    @property
    def is_altered(self) -> bool:
        """Whether it lies otherwise than a machine would export it."""
        return bool(self.quarter_turns or self.is_negative or self.tilt > _LEVEL)

    def cells(self) -> list[str]:
        """Return the text of each of COLUMNS."""
        blobs = zlib.compress(self.margins), self.inkprint, bytes.fromhex(self.pixels), self.sketch
        margins, inkprint, *later = (_TEXT_MARK + base64.b64encode(one).decode() for one in blobs)
        turned = str(self.quarter_turns), str(int(self.is_negative))
        return [
            *map(str, self.file + self.paper),
            margins,
            inkprint,
            *turned,
            *later,
            str(self.tilt),
            str(self.uprightness),
        ]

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
        turns, is_negative, *pose = (
            int(cells.get(name, 0)) for name in ("quarter_turns", "negative", "tilt", "uprightness")
        )
        return cls(
            file, paper, margins, inkprint, turns, bool(is_negative), pixels.hex(), sketch, *pose
        )


def unpacked(packed: bytes, shape: tuple[int, int]) -> np.ndarray:
    """Return a zlib-packed picture of bytes, or raise ValueError."""
    try:
        data = zlib.decompressobj().decompress(packed, shape[0] * shape[1] + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    return np.frombuffer(data, np.uint8).reshape(shape)
