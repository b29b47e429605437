"""Where on a sheet each lead is printed."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..errors import OptionError
from .signal import LEADS, SAMPLES, Signal

MM_PER_SECOND, MM_PER_MILLIVOLT = 25, 10
SHAPES = ((3, 4), (6, 2), (12, 1))
MAX_STRIPS = 3
_USUAL_STRIPS = ("", "II", "II V1", "V1 II V5")


class Segment(NamedTuple):
    lead: int
    row: int
    samples: slice


@dataclass(frozen=True)
class Layout:
    """Leads run down the columns, which follow each other in time. `strips` are leads' indices."""

    rows: int
    columns: int
    strips: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read 6x2 or 3x4+3. Plain 3x4 has its usual strip."""
        found = re.fullmatch(rf"(\d\d?)x(\d)(?:\+([0-{MAX_STRIPS}]))?", text.strip().lower())
        if not found or (shape := (int(found[1]), int(found[2]))) not in SHAPES:
            raise OptionError(
                f"--layout takes 3x4, 6x2 or 12x1, with +0 to +{MAX_STRIPS} for the rhythm strips, "
                f"not '{text}'"
            )
        strips = int(found[3]) if found[3] else int(shape == SHAPES[0])
        return cls(*shape, tuple(map(LEADS.index, _USUAL_STRIPS[strips].split())))

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}" + (f"+{len(self.strips)}" if self.strips else "")

    @property
    def segments(self) -> list[Segment]:
        width = SAMPLES // self.columns
        places = (divmod(lead, self.rows) for lead in range(len(LEADS)))
        return [
            *(
                Segment(lead, row, slice(c * width, (c + 1) * width))
                for lead, (c, row) in enumerate(places)
            ),
            *(
                Segment(lead, row, slice(0, SAMPLES))
                for row, lead in enumerate(self.strips, self.rows)
            ),
        ]

    def printed(self, signal: Signal) -> Signal:
        """Keep only what such a sheet shows."""
        mv = np.full_like(signal.mv, np.nan)
        for lead, _, samples in self.segments:
            mv[lead, samples] = signal.mv[lead, samples]
        return Signal(mv)


STANDARD = Layout.parse("3x4")
