"""What an extractor declares of each column that it writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..signals.signal import WALLS

RHYTHM = "Rate and rhythm"


@dataclass(frozen=True)
class Column:
    """`words` say what it measures, and `kind` groups it with its like, as in 'ST segment'.

    `leads` are those that it is taken from, unless it is of them all. An angle is in degrees, and
    wraps round at 180. `slight` is a difference that another printer, lead placement or day can
    make. An ECG machine would print it under the heading `printed_as`. A feature of a picture is
    no measurement of the heart, and may have `regions`: where on the sheet, narrowly and widely.
    """

    name: str
    words: str = ""
    unit: str = ""
    kind: str = ""
    leads: tuple[str, ...] = ()
    is_angle: bool = False
    slight: float = 1e-6
    printed_as: str = ""
    is_measurement: bool = True
    regions: tuple[str | None, str | None] = (None, None)

    @property
    def place(self) -> str | None:
        """Its lead, or its cell of the sheet."""
        return f"Lead {self.leads[0]}" if len(self.leads) == 1 else self.regions[0]

    @property
    def wider_place(self) -> str | None:
        """Its wall of the heart, or its column of the sheet. Neighbours stand in for each other."""
        walls = (
            f"{wall.capitalize()} leads ({', '.join(own)})"
            for wall, own in WALLS.items()
            if self.leads and set(self.leads) <= set(own)
        )
        return next(walls, self.regions[1])


class Measurements(NamedTuple):
    """`values` are by column name; one that cannot be measured is absent or NaN.

    `remarks` are short phrases that say why, or what else a reader of the values must know.
    """

    values: dict[str, float]
    remarks: tuple[str, ...] = ()


class Features(NamedTuple):
    names: list[str]
    X: np.ndarray

    @classmethod
    def side_by_side(cls, blocks: Sequence["Features"]) -> "Features":
        X = blocks[0].X if len(blocks) == 1 else np.hstack([block.X for block in blocks])
        return cls([name for block in blocks for name in block.names], X)


def numbered(block: str, width: int) -> list[str]:
    return [f"{block}_{index}" for index in range(width)]


def block_of(name: str) -> tuple[str, str]:
    """Return the net and the layer of a `numbered` column. Weka's Save keeps nothing but names."""
    return (found[1], found[2]) if (found := re.fullmatch(r"(.+)_([^_]+)_\d+", name)) else ("", "")


def as_printed(columns: Sequence[Column], values: Sequence[float]) -> dict[str, str]:
    """Return those that an ECG machine prints, in words."""
    return {
        column.printed_as: f"{value:.0f} {column.unit}" if np.isfinite(value) else "?"
        for column, value in zip(columns, values, strict=True)
        if column.printed_as
    }
