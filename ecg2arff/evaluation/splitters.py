"""Stratified folds: Weka Experimenter's own, or ones that keep groups of rows together."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import DataError, count
from ..tables.table import Origin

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

    @property
    def test_key(self) -> bytes:
        """Equal for splits that test the same rows, in any order."""
        return np.sort(self.test).tobytes()

    def testing(self, kept: np.ndarray) -> "Split":
        """Return the split with only these of its test rows."""
        return replace(self, test=self.test[kept])


def cross_validation_splits(
    y: np.ndarray, groups: np.ndarray | None, folds: int, runs: range
) -> Iterator[Split]:
    """Yield every run's folds. They are Weka's unless some rows share a group."""
    units = len(y) if groups is None else len(np.unique(groups))
    if units < folds:
        what = count(units, "row" if units == len(y) else "group")
        remedies = [f"--folds {units}"] * (units > 1) + ["--groups none"] * (units < len(y))
        raise DataError(f"{what} cannot fill {folds} folds; use {' or '.join(remedies)}")
    for run in runs:
        random = JavaRandom(run)
        if groups is None or units == len(y):
            parts = _weka_parts(y.tolist(), folds, random)
        else:
            parts = _deal_groups(y, groups, np.ones(folds), random)
        for fold, test in enumerate(parts):
            others = [row for part in parts if part is not test for row in part]
            train = np.array(random.shuffled(others), np.int32)
            yield Split(run, fold + 1, train, np.array(test, np.int32))


def without_repeated_runs(splits: Iterable[Split]) -> list[Split]:
    """With few rows or groups, a run can have the very folds of an earlier one, and add nothing."""
    runs: dict[frozenset[bytes], list[Split]] = {}
    for _, folds in itertools.groupby(splits, lambda split: split.run):
        run = list(folds)
        runs.setdefault(frozenset(split.test_key for split in run), run)
    return [split for run in runs.values() for split in run]


def once_a_recording(split: Split, origins: Sequence[Origin]) -> Split:
    """Of a recording that has several labels, test one, drawn anew in each run."""
    order = np.random.default_rng([split.run, split.fold]).permutation(len(split.test))
    recordings = [origins[row].recording for row in split.test[order]]
    return split.testing(np.sort(order[np.unique(recordings, return_index=True)[1]]))


def hold_out(y: np.ndarray, groups: np.ndarray | None, fraction: float, seed: int) -> np.ndarray:
    """Return a mask of about `fraction` of each class, made of whole groups."""
    groups = np.arange(len(y)) if groups is None else groups
    train, _ = _deal_groups(y, groups, np.array([1 - fraction, fraction]), JavaRandom(seed))
    if len(train) == len(y) or len(set(y[train])) < 2:
        raise DataError(f"there are too few rows or groups for --holdout {fraction}; change it")
    return ~np.isin(np.arange(len(y)), train)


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
