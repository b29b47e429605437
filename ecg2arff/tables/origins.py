"""What is known of each row besides its features: its file, its copies and its group."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..linking import join_groups, sharing_groups
from ..sheets.facts import Facts
from ..signals.verdict import Verdict


class LeftOut(NamedTuple):
    """A file that got no row, being a copy of one that did."""

    path: str
    sha256: str


@dataclass(frozen=True)
class Origin:
    """Where a row came from: an image's path inside its source, and the SHA-256 of its bytes.

    A `synthetic` row was made by SMOTE. Rows of one `group` must stay on one side of a split.
    `seen_by_net` is true if the features come from a net that was fine-tuned on the sheet.
    Copies have the same `recording`. They, and pictures that may be copies, have the same `alike`.
    `verdict` is that on the signal, if one was read.
    """

    path: str
    sha256: str = ""
    synthetic: bool = False
    group: str = ""
    seen_by_net: bool = False
    facts: Facts | None = field(default=None, repr=False)
    recording: str = ""
    alike: str = ""
    left_out: tuple[LeftOut, ...] = ()
    merged_from: str = ""  # its class before any merge
    patients: tuple[str, ...] = ()  # pseudonyms; several, if its copies name different ones
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # of the study spreadsheet
    verdict: Verdict | None = None

    def relabelled(self, old: str | None, new: str | None) -> "Origin":
        return replace(self, merged_from=self.merged_from or old or "") if old != new else self

    def standing_for(self, copy: "Origin") -> "Origin":
        left_out = (*self.left_out, LeftOut(copy.path, copy.sha256), *copy.left_out)
        patients = {*self.patients, *copy.patients}
        return replace(self, left_out=tuple(sorted(left_out)), patients=tuple(sorted(patients)))

    @property
    def images(self) -> set[str]:
        """The digests of its own file, of those that it was made from, and of those left out."""
        return {self.sha256, *self.sources, *(copy.sha256 for copy in self.left_out)} - {""}

    @property
    def sources(self) -> tuple[str, ...]:
        return self.facts.sources if self.facts else ()

    @property
    def inkprint(self) -> bytes:
        return self.facts.inkprint if self.facts else b""


class Origins(tuple[Origin, ...]):
    """Every table has an origin for each row, be it only the row's number in its file."""

    @classmethod
    def numbered(cls, size: int, word: str = "row") -> Self:
        return cls(Origin(f"{word} {row + 1}") for row in range(size))

    def take(self, rows: Iterable[int] | np.ndarray) -> Self:
        return type(self)(self[row] for row in rows)

    def changed(self, **fields: Iterable[Any]) -> Self:
        """Set each named field, from one value a row."""
        return type(self)(
            replace(origin, **dict(zip(fields, values, strict=True)))
            for origin, *values in zip(self, *fields.values(), strict=True)
        )

    @property
    def are_known(self) -> bool:
        """Whether they say more than the ARFF file does, and so need a side file."""
        return bool(self) and all(o.sha256 or o.group or o.synthetic for o in self)

    @property
    def have_images(self) -> bool:
        return any(origin.sha256 for origin in self)

    @property
    def have_groups(self) -> bool:
        return bool(self) and all(origin.group for origin in self)

    @property
    def groups(self) -> np.ndarray:
        """Number the recorded groups. A row without one is its own."""
        return join_groups([origin.group or None for origin in self])

    @property
    def have_patients(self) -> bool:
        return any(origin.patients for origin in self)

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(name for origin in self for name in origin.columns))

    def column(self, name: str) -> list[str]:
        return [origin.columns.get(name, "") for origin in self]

    @property
    def by_patient(self) -> np.ndarray:
        """Number the rows so that those with a patient in common are equal."""
        return sharing_groups([origin.patients for origin in self])

    @property
    def recordings(self) -> int:
        return len({origin.recording for origin in self if not origin.synthetic})
