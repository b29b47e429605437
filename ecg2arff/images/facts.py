"""What is known of a sheet without reading its trace, and its inkprint."""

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
COLUMNS = (*FILE_FACTS, *PAPER_FACTS, "margins", "inkprint")
MARGINS_SHAPE = (48, 64)

# Stops a spreadsheet from taking the text for a number or a formula.
_TEXT_MARK = "b"


@dataclass(frozen=True)
class Facts:
    """`file` and `paper` follow FILE_FACTS and PAPER_FACTS. `margins` is a small grey picture."""

    file: tuple[int, ...]
    paper: tuple[int, ...]
    margins: bytes
    inkprint: bytes

    @property
    def has_grid(self) -> bool:
        return bool(self.paper[0])

    def cells(self) -> list[str]:
        """Return the text of each of COLUMNS."""
        blobs = (zlib.compress(self.margins), self.inkprint)
        texts = (_TEXT_MARK + base64.b64encode(blob).decode() for blob in blobs)
        return [*map(str, self.file + self.paper), *texts]

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> "Facts":
        """Undo `cells`. Raises KeyError or ValueError if they were changed."""
        packed, inkprint = (base64.b64decode(cells[name][1:]) for name in COLUMNS[-2:])
        size = int(np.prod(MARGINS_SHAPE))
        try:
            margins = zlib.decompressobj().decompress(packed, size + 1)
        except zlib.error as error:
            raise ValueError(error) from None
        if len(margins) != size or len(inkprint) not in (0, PRINT_BYTES):
            raise ValueError("a picture or print of the wrong size")
        file, paper = (tuple(int(cells[n]) for n in names) for names in (FILE_FACTS, PAPER_FACTS))
        return cls(file, paper, margins, inkprint)
