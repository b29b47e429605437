"""Whether a probability of 70% comes true seven times in ten, and the correction that makes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..splitters import Split
from .metrics import Scores

BINS = 10
_FLOOR = 0.005  # half a vote of 100 trees
_ABSENT = -30.0  # the offset of a class without rows
_MOST_REPEATS, _PARTS = 3, 5


class Calibrator(NamedTuple):
    """Scales the logarithms of the probabilities, and shifts each class's to its real share."""

    slope: float
    offsets: tuple[float, ...]

    @classmethod
    def of(cls, truth: np.ndarray, shares: np.ndarray, repeats: int = 1) -> Self:
        """Fit to answers for rows that were not learned from, each tested `repeats` times."""
        present, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        logs = np.log(shares[:, present] + _FLOOR)
        # As in Platt's scaling, few rows without a mistake must not give certainty.
        doubt = (1 / (sizes / repeats + 1))[codes, None]
        targets = (1 - doubt) * np.eye(len(present))[codes] + doubt / len(present)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = log_softmax(values[0] * logs + values[1:], axis=1)
            errors = np.exp(fitted) - targets
            return -np.vdot(targets, fitted), np.r_[np.vdot(errors, logs), errors.sum(axis=0)]

        bounds = [(0, None)] + [(None, None)] * len(present)
        found = minimize(loss_and_gradient, np.eye(len(bounds))[0], jac=True, bounds=bounds).x
        offsets = np.full(shares.shape[1], _ABSENT)
        offsets[present] = found[1:]
        return cls(float(found[0]), tuple(offsets.tolist()))

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        return softmax(self.slope * np.log(shares + _FLOOR) + self.offsets, axis=-1)


class Fidelity(NamedTuple):
    """Brier's score, summed over the classes; and the mean gap between confidence and accuracy."""

    brier: float
    error: float

    @classmethod
    def of(cls, truth: np.ndarray, shares: np.ndarray) -> Self:
        confidence, is_right = shares.max(axis=1), shares.argmax(axis=1) == truth
        gaps = np.bincount(bin_of(confidence), confidence - is_right)
        misses = shares - np.eye(shares.shape[1])[truth]
        return cls(float((misses**2).sum(axis=1).mean()), float(abs(gaps).sum() / len(truth)))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The test rows' probabilities as given, and as corrected by a fit to other groups' rows."""

    truth: np.ndarray
    given: np.ndarray
    corrected: np.ndarray
    calibrator: Calibrator
    repeats: int

    @classmethod
    def of(cls, scores: Scores, splits: Sequence[Split], groups: np.ndarray) -> Self:
        runs = list(dict.fromkeys(split.run for split in splits))[:_MOST_REPEATS]
        folds = [fold for fold, split in enumerate(splits) if split.run in runs]
        truth, given = (
            np.concatenate([of[f] for f in folds]) for of in (scores.truths, scores.probabilities)
        )
        owners = np.unique(
            groups[np.concatenate([splits[f].test for f in folds])], return_inverse=True
        )[1]
        parts, corrected = (
            np.random.default_rng(0).permutation(owners.max() + 1)[owners] % _PARTS,
            given.copy(),
        )
        for part in np.unique(parts) if parts.any() else ():
            others = Calibrator.of(truth[parts != part], given[parts != part], len(runs))
            corrected[parts == part] = others(given[parts == part])
        return cls(truth, given, corrected, Calibrator.of(truth, given, len(runs)), len(runs))

    @property
    def fidelities(self) -> dict[str, Fidelity]:
        """`class_shares` gives every row the same probabilities, and so knows nothing of it."""
        shares = np.bincount(self.truth, minlength=self.given.shape[1]) / len(self.truth)
        kinds = {
            "given": self.given,
            "calibrated": self.corrected,
            "class_shares": np.broadcast_to(shares, self.given.shape),
        }
        return {name: Fidelity.of(self.truth, own) for name, own in kinds.items()}


def bin_of(shares: np.ndarray) -> np.ndarray:
    return np.minimum((shares * BINS).astype(int), BINS - 1)
