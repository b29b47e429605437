"""Which rows of one table also occur in another."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..recipe import SIGNAL
from ..sheets.copies import are_like_any
from ..sheets.inkprint import matching_pairs
from ..sheets.views import VIEWS
from .bare_table import BareTable
from .origins import Origin

# How far apart, relative to its length, two runs or Weka's six decimals may put one picture's row.
_ROUNDING = 1e-5
_OUR_ATTRIBUTE = re.compile(r"[\w.]+_(\d+|class_.*|bpm|ms|mv|deg|pct)")  # a number, or a unit


@dataclass(frozen=True, eq=False)
class KnownSheets:
    """Sheets, by the digests of their files, their inkprints and any sketches."""

    images: Sequence[str]
    prints: Sequence[bytes]
    sketches: Sequence[bytes] = ()

    @classmethod
    def of(cls, origins: Sequence[Origin]) -> Self:
        images, prints = (
            {image for o in origins for image in o.images},
            {o.inkprint for o in origins},
        )
        sketches = {o.facts.sketch for o in origins if o.facts}
        return cls(sorted(images), sorted(prints - {b""}), sorted(sketches - {b""}))

    def includes(self, origins: Sequence[Origin]) -> np.ndarray:
        """Mark the sheets that are one of these images, or another picture of the same ink."""
        images = set(self.images)
        found = np.array([not images.isdisjoint(origin.images) for origin in origins], bool)
        found[matching_pairs([origin.inkprint for origin in origins], self.prints)[:, 0]] = True
        rest = {row: o.facts for row, o in enumerate(origins) if o.facts and not found[row]}
        found[list(rest)] = are_like_any(list(rest.values()), self.sketches)
        return found


def is_from_extract(table: BareTable) -> bool:
    """Weka's Save drops the provenance, but keeps the names of the relation and the attributes."""
    if table.provenance or not table.attributes:
        return bool(table.provenance)
    named = re.search(rf"-[\w.+]+-(?:{'|'.join((*VIEWS, SIGNAL))})$", table.name)
    return bool(named and _OUR_ATTRIBUTE.fullmatch(table.attributes[0].name))


def row_keys(X: np.ndarray) -> list[bytes]:
    """Return keys that are equal for equal rows."""
    # Adding zero turns -0.0 into 0.0, and NaN has many spellings.
    canonical = (np.where(np.isnan(row), np.nan, row + 0.0) for row in X)
    return [hashlib.sha256(row.tobytes()).digest() for row in canonical]


def occurs_in(rows: BareTable, other: BareTable) -> np.ndarray:
    """Mark the rows whose features, image or ink the other table has, given equal attributes."""
    columns = [column for column, a in enumerate(rows.attributes) if a.kind != "string"]
    mine, theirs = (table.X.take(columns, axis=1).astype(np.float64) for table in (rows, other))
    known = set(row_keys(theirs))
    found = np.array([key in known for key in row_keys(mine)], bool)
    is_extracted = np.float32 in (rows.X.dtype, other.X.dtype)
    if is_extracted and mine.size and theirs.size:
        from sklearn.metrics import pairwise_distances_argmin_min

        _, distances = pairwise_distances_argmin_min(np.nan_to_num(mine), np.nan_to_num(theirs))
        found |= distances <= _ROUNDING * np.linalg.norm(mine, axis=1)
    return found | shares_image_with(rows, other)


def shares_image_with(rows: BareTable, other: BareTable) -> np.ndarray:
    """Mark the rows whose image or ink the other table has. That takes both side files."""
    if not (rows.origins.have_images and other.origins.have_images):
        return np.zeros(len(rows), bool)
    return KnownSheets.of(other.origins).includes(rows.origins)


def shares_patient_with(rows: BareTable, other: BareTable) -> np.ndarray:
    known = {patient for origin in other.origins for patient in origin.patients}
    return np.array([not known.isdisjoint(origin.patients) for origin in rows.origins], bool)
