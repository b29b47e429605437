"""The Table: rows of features with their classes and where they came from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .bare_table import BareTable
from .groups import group_numbers
from .to_frame import to_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Table(BareTable):
    """Features `X`, one column an attribute, and a class column. Missing values are NaN."""

    @property
    def groups(self) -> np.ndarray:
        """A number for each row, equal for copies and for the rows of one patient."""
        return group_numbers(self)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the features, then `group`, the study columns and the class, indexed by path."""
        return to_frame(self)
