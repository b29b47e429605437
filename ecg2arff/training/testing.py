"""Which sheets a net is scored on."""

from dataclasses import dataclass

import numpy as np

from ..errors import OptionError, count
from ..evaluation.folds import Split, cross_validation_splits, hold_out
from ..evaluation.settings import PAPER_HOLDOUT, check_step_options


@dataclass(frozen=True)
class Testing:
    """Which sheets are kept from the net: each of `folds` in turn, or a `holdout` share.

    With folds, the model comes from one more fit on all sheets, unless only the `first_folds`
    are run: then it is the first fold's.
    """

    folds: int | None = None
    first_folds: int | None = None
    holdout: float | None = None

    def __post_init__(self) -> None:
        if self.folds is None and self.holdout is None:
            object.__setattr__(self, "holdout", PAPER_HOLDOUT)
        check_step_options(0, self.holdout)
        if self.folds is not None and (self.folds < 2 or self.holdout):
            raise OptionError("--folds must be at least 2, and does not go with --holdout")
        if self.first_folds is not None and not 1 <= self.first_folds <= (self.folds or 0):
            raise OptionError("--first-folds must be from 1 to the number of --folds")

    def splits(self, y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Split]:
        if self.folds:
            every = cross_validation_splits(y, groups, self.folds, range(seed, seed + 1))
            return list(every)[: self.first_folds]
        if not self.holdout:
            return []
        is_held = hold_out(y, groups, self.holdout, seed)
        return [Split(seed, 0, np.flatnonzero(~is_held), np.flatnonzero(is_held))]

    def describe(self, rows: int) -> str:
        if not self.folds:
            return f"Hold-out, {count(rows, 'sheet')}" if rows else "Not scored"
        part = f"{self.first_folds} of " if self.first_folds not in (None, self.folds) else ""
        return f"Cross-validation, {part}{self.folds} folds, {count(rows, 'sheet')}"
