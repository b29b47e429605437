"""Each recording's answers from the classifiers that had not learned from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..evaluation.splitters import Split
from ..evaluation.statistics.metrics import Scores
from ..tables.origins import Origins
from .tables import Cell, Number, ResultTable

FORMAT_VERSION = 1
_MOST_ERRORS = 15
_OWN_HEADINGS = {
    "path",
    "label",
    "predicted",
    "fold",
    "right",
    "tests",
    "dataset",
    "scored_on",
    "protocol",
    "format",
}


@dataclass(frozen=True, eq=False)
class TestedRows:
    """`shares` are means over a row's `tests`, `right` of them so. `folds` has its first fold."""

    origins: Origins
    classes: Sequence[str]
    truth: np.ndarray
    shares: np.ndarray
    folds: np.ndarray
    tests: np.ndarray
    right: np.ndarray

    @classmethod
    def of(
        cls, origins: Origins, classes: Sequence[str], splits: Sequence[Split], scores: Scores
    ) -> Self:
        tested = np.concatenate([split.test for split in splits])
        truth, shares = np.concatenate(scores.truths), np.concatenate(scores.probabilities)
        rows, firsts, places, tests = np.unique(
            tested, return_index=True, return_inverse=True, return_counts=True
        )
        means = np.column_stack([np.bincount(places, column) / tests for column in shares.T])
        right = np.bincount(places, shares.argmax(axis=1) == truth).astype(int)
        folds = np.concatenate([np.full(len(split.test), split.fold) for split in splits])
        real = np.flatnonzero([not origins[row].synthetic for row in rows])
        arrays = truth[firsts], means, folds[firsts], tests, right
        return cls(origins.take(rows[real]), classes, *(array[real] for array in arrays))

    def records(self, **more: str) -> Iterator[dict[str, Any]]:
        names = self.origins.column_names
        is_taken = [name.lower() in _OWN_HEADINGS or name.startswith("p_") for name in names]
        headings = [f"meta_{n}" if taken else n for n, taken in zip(names, is_taken, strict=True)]
        for row, origin in enumerate(self.origins):
            yield {
                "path": origin.path,
                **{
                    heading: origin.columns.get(name, "")
                    for heading, name in zip(headings, names, strict=True)
                },
                "label": self.classes[self.truth[row]],
                "predicted": self.classes[self.shares[row].argmax()],
                "fold": int(self.folds[row]),
                **{
                    f"p_{c}": share
                    for c, share in zip(
                        self.classes, self.shares[row].round(6).tolist(), strict=True
                    )
                },
                "right": int(self.right[row]),
                "tests": int(self.tests[row]),
                **more,
                "format": FORMAT_VERSION,
            }

    def error_tables(self, context: dict[str, str]) -> list[ResultTable]:
        """Return the table of the most confident errors, if there are any."""
        called, confidence = self.shares.argmax(axis=1), self.shares.max(axis=1)
        wrong = np.flatnonzero(called != self.truth)
        rows: list[list[Cell]] = [
            [
                self.origins[row].path,
                self.classes[self.truth[row]],
                self.classes[called[row]],
                Number(100 * confidence[row], 1),
                f"{self.tests[row] - self.right[row]} of {self.tests[row]}",
            ]
            for row in wrong[np.argsort(-confidence[wrong], kind="stable")[:_MOST_ERRORS]]
        ]
        header = ["Recording", "Label", "Called", "Probability %", "Times wrong"]
        return (
            [ResultTable("errors", "The most confident errors", header, rows, context)]
            if rows
            else []
        )
