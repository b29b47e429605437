"""What a study was given and what it set aside, for the text of its methods."""

from dataclasses import dataclass, field, replace
from typing import Self

from ..tables.history import History
from ..tables.schema import Provenance


@dataclass(frozen=True)
class InputFile:
    """`path` is as it was typed, and empty for a table in memory. `files` includes copies."""

    path: str = ""
    provenance: Provenance | None = None
    history: History = field(default_factory=lambda: History(""))
    rows: int = 0
    files: int = 0
    signal_files: int = 0


@dataclass(frozen=True)
class DataFlow:
    """Each of `left_out` is a phrase, such as '3 rows without a label'."""

    source: InputFile = field(default_factory=InputFile)
    test: InputFile | None = None
    left_out: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # those that were learned from

    def without(self, phrase: str) -> Self:
        return replace(self, left_out=(*self.left_out, phrase))
