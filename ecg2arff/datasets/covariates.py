"""Columns of a study spreadsheet that become attributes, such as age and sex."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..errors import DataError, some
from ..text import identifier
from .spreadsheets import Entry, is_blank

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FEW_VALUES, MAX_VALUES = 10, 50
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Covariate:
    """A number, or else one of the `labels`."""

    name: str
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, texts: Sequence[str]) -> Self:
        """A column of mostly numbers is numeric, so that a stray word in it is refused."""
        known = [text for text in one_spelling(texts) if text]
        if not known:
            raise DataError(f"the column '{name}' is empty")
        if sum(bool(_NUMBER.fullmatch(text)) for text in known) > len(known) / 2:
            return cls(name)
        labels = sorted(set(known))
        if len(labels) > min(MAX_VALUES, max(_FEW_VALUES, len(known) / 2)):
            raise DataError(
                f"the column '{name}' has {len(labels):,} different texts, too many to learn from; "
                "a covariate holds plain numbers, or a few categories"
            )
        return cls(name, tuple(labels))

    def value(self, text: str) -> float:
        """Return the number or the label's index, or NaN for a blank. Raises ValueError."""
        if is_blank(text := text.strip()):
            return math.nan
        if self.labels:
            if (meant := identifier(text)) not in (known := list(map(identifier, self.labels))):
                raise ValueError(f"{self.name} is '{text}', and not one of {some(self.labels, 10)}")
            return known.index(meant)
        if _THOUSANDS.fullmatch(text):
            raise ValueError(f"{self.name} is '{text}', whose comma may or may not be a point")
        if not _NUMBER.fullmatch(text) or abs(number := float(text.replace(",", "."))) > _LARGEST:
            raise ValueError(f"{self.name} is '{text}', which is not a plain number")
        return number

    def values(self, cells: Sequence[Entry], file: str) -> np.ndarray:
        by_text = {}
        for line, text in sorted(cells):
            try:
                if text not in by_text:
                    by_text[text] = self.value(text)
            except ValueError as error:
                raise DataError(
                    f"{file}, line {line}: {error}; correct or empty the cell"
                ) from None
        return np.array([by_text[cell.text] for cell in cells], np.float32)


@dataclass(frozen=True)
class LearnedCovariate(Covariate):
    """With its range in training. If it had gaps there, `usual` filled them, and may again."""

    low: float = 0
    high: float = 0
    usual: float | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        usual = None if record["usual"] is None else float(record["usual"])
        name, labels = str(record["name"]), tuple(map(str, record["labels"]))
        return cls(name, labels, float(record["low"]), float(record["high"]), usual)

    def usable_value(self, text: str) -> float:
        """Raises ValueError. A wrong unit or a slip of the finger lies far outside the range."""
        if math.isnan(value := self.value(text)):
            if self.usual is None:
                raise ValueError(f"{self.name} is not given")
            return self.usual
        reach = (self.high - self.low) / 2
        if not self.labels and not self.low - reach <= value <= self.high + reach:
            raise ValueError(
                f"{self.name} is {value:g}, and in training it was {self.low:g} to {self.high:g}"
            )
        return value


def one_spelling(texts: Sequence[str]) -> list[str]:
    """Spell texts that mean the same as most of them are spelled, and blanks as nothing."""
    usual: dict[str, str] = {}
    for text, _ in sorted(Counter(texts).items(), key=lambda item: (-item[1], item[0])):
        usual.setdefault(identifier(text), text)
    return ["" if is_blank(text) else usual[identifier(text)] for text in texts]
