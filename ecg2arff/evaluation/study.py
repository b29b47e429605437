"""The real rows that can be studied, and what is done to all of them at once."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..engines.base import Fold
from ..errors import DataError, count
from ..runtime.cache import digest
from ..runtime.run import Run
from ..steps.order import Steps
from ..steps.pso import Search
from ..steps.uncertainty import Ranking
from ..tables.history import History
from ..tables.origins import Origin, Origins
from ..tables.table import Table
from .data_flow import DataFlow
from .splitters import HoldOut, Split, Splitter
from .supplied_test_set import TestFile

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Study:
    """`table` has all rows, and `is_held` marks those that were set aside for a last test.

    Its history is that of the others. With `splits_groups`, splits take no notice of groups.
    """

    table: Table
    is_held: np.ndarray
    held_out_history: History | None = None
    test_file: TestFile | None = None
    splits_groups: bool = False
    flow: DataFlow = field(default_factory=DataFlow)

    @classmethod
    def of(cls, table: Table) -> Self:
        """Take a table as it is, with its held-out rows after its own."""
        other = table.held_out
        if table.weights is not None or (other is not None and other.weights is not None):
            raise DataError(
                "its rows have weights, which SMOTE and the metrics would ignore; "
                "remove the {weight} at the end of each row"
            )
        if other is None:
            return cls(table, np.zeros(len(table), bool))
        if (other.attributes, other.class_attribute) != (table.attributes, table.class_attribute):
            raise DataError("its .test.arff has other attributes; make the two files again")
        both = replace(table.followed_by(other), held_out=None)
        return cls(both, np.arange(len(both)) >= len(table), other.history)

    def parted(self) -> Table:
        """Undo `of`."""
        if self.held_out_history is None:
            return self.table
        train, test = (self.table.take(np.flatnonzero(m)) for m in (~self.is_held, self.is_held))
        return replace(train, held_out=replace(test, history=self.held_out_history))

    def take(self, rows: np.ndarray, others: str) -> Self:
        """`others` says, for the methods, what kind of rows the rest are."""
        if not (number := len(self.table) - len(rows)):
            return self
        flow = self.flow.without(f"{count(number, 'row')} {others}")
        return replace(self, table=self.table.take(rows), is_held=self.is_held[rows], flow=flow)

    @cached_property
    def groups(self) -> np.ndarray:
        return self.table.origins.groups

    def splits(self, splitter: Splitter) -> list[Split]:
        """Split the rows that are not held out."""
        rows = np.flatnonzero(~self.is_held).astype(np.int32)
        groups = None if self.splits_groups else self.groups[rows]
        return [
            self._once_a_recording(replace(split, train=rows[split.train], test=rows[split.test]))
            for split in splitter.splits(self.table.y[rows], groups)
        ]

    def held_out_split(self, seed: int) -> Split:
        rows = np.arange(len(self.table), dtype=np.int32)
        return self._once_a_recording(Split(seed, 0, rows[~self.is_held], rows[self.is_held]))

    def _once_a_recording(self, split: Split) -> Split:
        """Of a recording that has several labels, test one, drawn anew in each run."""
        if self.splits_groups:
            return split
        order = np.random.default_rng([split.run, split.fold]).permutation(len(split.test))
        recordings = [self.table.origins[row].recording for row in split.test[order]]
        return split.testing(np.sort(order[np.unique(recordings, return_index=True)[1]]))

    def holding_out(self, fraction: float, seed: int) -> Self:
        """Set a share of the rows aside. Rows set aside earlier stay: only they are unseen."""
        table = self.table
        if self.is_held.any() and self.test_file is None:
            rows = count(int(self.is_held.sum()), "row")
            logger.info("Using the %s held out before, whatever --holdout says", rows)
        if self.is_held.any() or not fraction:
            return self
        (split,) = HoldOut(fraction, seed).splits(
            table.y, None if self.splits_groups else self.groups
        )
        is_held = np.isin(np.arange(len(table)), split.test)
        train, test = table.history.split_in_two(digest(table.X, table.y, is_held))
        return replace(
            self, table=replace(table, history=train), is_held=is_held, held_out_history=test
        )

    def after(self, steps: Steps, seed: int, run: Run) -> tuple[Self, Search | Ranking | None]:
        """Fit steps on all rows but the held-out ones. Also return the selection's search."""
        table = self.table
        split = Split(seed, 0, np.flatnonzero(~self.is_held), np.flatnonzero(self.is_held))
        fold, search = steps.fitted(fold_of(table, split), seed, run)
        if isinstance(search, Ranking) and not search.mask.any():
            raise DataError(
                f"no feature scores above the threshold (the best has {search.scores.max():.3g}); "
                "lower --threshold, or keep some with --top alone"
            )
        made = (Origin("", synthetic=True),) * (len(fold.y_train) - len(split.train))
        table = replace(
            table,
            history=steps.recorded(table.history, seed),
            attributes=fold.attributes,
            X=np.concatenate([fold.X_train, fold.X_test]),
            class_values=np.concatenate([fold.y_train, table.class_values[split.test]]),
            sparse=table.sparse and not (steps.heads or steps.neighbors),
            origins=Origins(
                table.origins.take(split.train) + made + table.origins.take(split.test)
            ),
        )
        return replace(
            self, table=table, is_held=np.arange(len(table)) >= len(fold.y_train)
        ), search


def fold_of(table: Table, split: Split) -> Fold:
    train, y, test = table.X[split.train], table.y[split.train], table.X[split.test]
    return Fold(table.attributes, table.classes, train, y, test, table.sparse)
