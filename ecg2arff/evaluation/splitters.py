"""Ways to part rows for training and testing. Each keeps a group on one side."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from ..datasets.patients import values_by_path
from ..errors import DataError, OptionError, count
from ..linking import join_groups
from ..text import in_natural_order

_MULTIPLIER = 0x5DEECE66D
_MASK = 2**48 - 1


class JavaRandom:
    """java.util.Random, bit for bit, so that folds can equal Weka's."""

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        while True:
            self._state = (self._state * _MULTIPLIER + 11) & _MASK
            bits = self._state >> 17
            if bound & (bound - 1) == 0:
                return (bound * bits) >> 31
            if bits - bits % bound + bound <= 2**31:  # else the draw would favour small values
                return bits % bound

    def shuffled(self, items: list[int]) -> list[int]:
        """Return a copy in the order that Weka's Instances.randomize gives."""
        items = items.copy()
        for last in range(len(items) - 1, 0, -1):
            other = self.next_int(last + 1)
            items[last], items[other] = items[other], items[last]
        return items


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices. `run` seeds the shuffle and `fold` counts from 1, as in the Experimenter."""

    run: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    name: str = ""

    @property
    def test_key(self) -> bytes:
        """Equal for splits that test the same rows, in any order."""
        return np.sort(self.test).tobytes()

    def testing(self, kept: np.ndarray) -> "Split":
        """Return the split with only these of its test rows."""
        return replace(self, test=self.test[kept])


class Splitter(Protocol):
    def splits(self, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        """`groups` numbers the rows that belong together, and is None if none do."""


@dataclass
class Folds(BaseCrossValidator):
    """Stratified folds. They are those of Weka's Experimenter, unless some rows share a group.

    It is also a scikit-learn splitter, which must be given `groups`.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    folds: int = 10
    repeats: int = 1
    seed: int = 1

    def splits(self, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        units, splits = len(y) if groups is None else len(np.unique(groups)), []
        if units < self.folds:
            what = count(units, "row" if units == len(y) else "group")
            remedy = f"use --folds {units}" if units > 1 else "more are needed"
            raise DataError(f"{what} cannot fill {self.folds} folds; {remedy}")
        for run in range(self.seed, self.seed + self.repeats):
            random = JavaRandom(run)
            if groups is None or units == len(y):
                parts = _weka_parts(y.tolist(), self.folds, random)
            else:
                parts = _deal_groups(y, groups, np.ones(self.folds), random)
            for fold, test in enumerate(parts, start=1):
                others = [row for part in parts if part is not test for row in part]
                train = np.array(random.shuffled(others), np.int32)
                splits.append(Split(run, fold, train, np.array(test, np.int32)))
        return splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's training and test indices."""
        if groups is None:
            raise OptionError(
                "Folds needs groups, or copies and patients would be split: "
                "give groups=table.groups, or range(len(y)) if no rows are related"
            )
        names = values_by_path(np.asarray(groups, object), [""] * len(y), "groups")
        codes = np.unique(np.asarray(y), return_inverse=True)[1]
        return ((split.train, split.test) for split in self.splits(codes, join_groups(names)))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.folds * self.repeats


@dataclass(frozen=True)
class LeaveOut:
    """Tests on each of the rows' `values` in turn, without their group-mates in training."""

    column: str
    values: Sequence[str]
    seed: int

    def splits(self, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        splits, values = [], np.array(self.values)
        for fold, value in enumerate(in_natural_order(set(self.values)), start=1):
            is_test = values == value
            is_related = is_test if groups is None else np.isin(groups, groups[is_test])
            if is_related.all():
                raise DataError(
                    f"without the {self.column} '{value}' and its patients, no row is left to "
                    "learn from; --leave-out needs at least two values with patients of their own"
                )
            train, test = np.flatnonzero(~is_related), np.flatnonzero(is_test)
            splits.append(Split(self.seed, fold, train, test, value))
        return splits


@dataclass(frozen=True)
class HoldOut:
    """One split, which tests about `fraction` of each class."""

    fraction: float
    seed: int

    def splits(self, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        groups, shares = (
            np.arange(len(y)) if groups is None else groups,
            [1 - self.fraction, self.fraction],
        )
        train, test = _deal_groups(y, groups, np.array(shares), JavaRandom(self.seed))
        if not test or len(set(y[train])) < 2:
            raise DataError(
                f"there are too few rows or groups for --holdout {self.fraction}; change it"
            )
        return [Split(self.seed, 0, np.array(train), np.array(test))]


def without_repeated_runs(splits: Iterable[Split]) -> list[Split]:
    """With few rows or groups, a run can have the very folds of an earlier one, and add nothing."""
    runs: dict[frozenset[bytes], list[Split]] = {}
    for _, folds in itertools.groupby(splits, lambda split: split.run):
        run = list(folds)
        runs.setdefault(frozenset(split.test_key for split in run), run)
    return [split for run in runs.values() for split in run]


def _weka_parts(y: list[int], folds: int, random: JavaRandom) -> list[list[int]]:
    rows = random.shuffled(list(range(len(y))))
    grouped = 0
    while grouped < len(rows):  # Weka gathers each class by swaps, which is not a stable sort
        label = y[rows[grouped]]
        for place in range(grouped, len(rows)):
            if y[rows[place]] == label:
                rows[grouped], rows[place] = rows[place], rows[grouped]
                grouped += 1
    return [rows[fold::folds] for fold in range(folds)]


def _deal_groups(
    y: np.ndarray, groups: np.ndarray, shares: np.ndarray, random: JavaRandom
) -> list[list[int]]:
    """Deal whole groups, largest first, each to the part that is shortest of its classes."""
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    group_counts = np.zeros((len(sizes), y.max() + 1))
    np.add.at(group_counts, (group_of_row, y), 1)
    class_weights = 1 / np.maximum(group_counts.sum(axis=0), 1)

    part_counts = np.zeros((len(shares), len(class_weights)))
    part_of_group = np.empty(len(sizes), int)
    for group in sorted(random.shuffled(list(range(len(sizes)))), key=lambda g: -sizes[g]):
        counts = group_counts[group]
        crowding = (part_counts + counts / 2) @ (counts * class_weights) / shares
        part = np.lexsort((part_counts.sum(axis=1) / shares, crowding.round(12)))[0]
        part_counts[part] += counts
        part_of_group[group] = part
    part_of_row = part_of_group[group_of_row]
    return [np.flatnonzero(part_of_row == part).tolist() for part in range(len(shares))]
