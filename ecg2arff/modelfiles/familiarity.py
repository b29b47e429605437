"""Whether a row is like those that a model learned from.

A row's strangeness is its squared distance to its nearest training rows, over theirs to their own.
One limit on distance alone would suit the most varied kind of sheet, and let nearly anything pass.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..angles import mean_angle

_ACCEPTED, _FENCE = 0.98, 1.5
_AXES, _NEIGHBOURS, _FOLDS = 64, 5, 5
_MEASURING_ERROR = 0.2  # a measurement's share of a distance that is never strange
_FEW_ROWS = 4  # the limit is raised by this over the number of rows, since few show no tail


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The training rows as `places` on their principal `axes`, with their class indices.

    What the axes miss of a row counts towards its distance from every other.
    """

    mean: np.ndarray
    spread: np.ndarray
    axes: np.ndarray
    places: np.ndarray
    classes: np.ndarray
    usual: np.ndarray  # each training row's distance to its own neighbours
    limit: np.ndarray

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        unseen: np.ndarray | None = None,
        measurements: Mapping[int, float] | None = None,
        angles: Sequence[int] = (),
    ) -> "Familiarity":
        """Set the limit by cross-validation.

        A tuned net draws its own sheets together, so the limit must also suit those `unseen` by it.
        `measurements` has the columns with units of their own, and a slight difference in each.
        """
        slight = np.zeros(X.shape[1], X.dtype)
        slight[list(measurements or {})] = list((measurements or {}).values())
        units = np.unique(groups, return_inverse=True)[1]
        fold_of_row = (units if units.any() else np.arange(len(X))) % _FOLDS
        tests = [fold_of_row == fold for fold in np.unique(fold_of_row)]
        out_of_fold = [cls._unlimited(X[~t], y[~t], slight, angles).compare(X[t])[0] for t in tests]
        fitted, samples = cls._unlimited(X, y, slight, angles), [np.concatenate(out_of_fold)]
        if unseen is not None and len(unseen):
            samples.append(fitted.compare(unseen)[0])
        limit = max(map(_limit, samples))
        return replace(fitted, limit=np.array(max(limit, 1) * (1 + _FEW_ROWS / len(X))))

    @classmethod
    def _unlimited(
        cls, X: np.ndarray, y: np.ndarray, slight: np.ndarray, angles: Sequence[int]
    ) -> "Familiarity":
        from sklearn.utils.extmath import randomized_svd

        known = np.isfinite(X).sum(axis=0)
        mean = (np.nansum(X, axis=0) / np.maximum(known, 1)).astype(X.dtype)
        mean[list(angles)] = mean_angle(X[:, list(angles)])
        X, is_activation = np.where(np.isnan(X), mean, X), slight == 0
        spread = np.where(known > 0, np.maximum(X.std(axis=0), slight), 1e9).astype(X.dtype)
        if is_activation.any():
            spread[is_activation] = feature_spread(X[:, is_activation])
        scaled = (X - mean) / spread
        kept = max(1, min(_AXES, len(X) // 4, X.shape[1]))
        axes = randomized_svd(scaled, kept, n_iter=3, random_state=0)[2]
        places, missed = _project(scaled, axes)
        distances = _nearest(places, places, skipping=min(1, len(X) - 1))[0] + missed
        usual = np.maximum(distances, 0.01 * distances.mean() or 1)  # copies are at no distance
        usual = np.maximum(usual, _MEASURING_ERROR * (~is_activation).sum(dtype=usual.dtype))
        return cls(mean, spread, axes, places, y, usual, np.array(1.0))

    def filled(self, X: np.ndarray) -> np.ndarray:
        """Gaps get the training rows' means, as they did in training."""
        return np.where(np.isnan(X), self.mean.astype(X.dtype), X)

    def compare(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's strangeness, in units of the limit, and its nearest training rows."""
        places, missed = _project((self.filled(X) - self.mean) / self.spread, self.axes)
        distances, neighbours = _nearest(places, self.places)
        strangeness = (distances + missed) / self.usual[neighbours].mean(axis=1)
        return strangeness / self.limit, neighbours

    def fits(self, features: int) -> bool:
        """Tell whether arrays from a file have the right shapes."""
        (rows, axes), arrays = self.places.shape, vars(self).values()
        shapes = [(features,), (features,), (axes, features), (rows, axes), (rows,), (rows,), ()]
        is_finite = all(np.isfinite(array).all() for array in arrays)
        return rows * axes > 0 and [array.shape for array in arrays] == shapes and is_finite


def feature_spread(X: np.ndarray) -> np.ndarray:
    """Return the deviations, with a floor: a unit that hardly fired would shout later."""
    spread = X.std(axis=0)
    return np.maximum(spread, 0.1 * spread.mean() or 1)


def _limit(strangeness: np.ndarray) -> float:
    """Tukey's fence on the logarithms keeps one odd training sheet from letting anything pass."""
    low, high = np.quantile(strangeness.astype(float), [0.25, 0.75]).clip(min=1e-9)
    most = np.quantile(strangeness, _ACCEPTED, method="higher")
    return min(float(most), high * (high / low) ** _FENCE)


def _project(scaled: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = scaled @ axes.T
    return places, np.einsum("ij,ij->i", scaled, scaled) - (places**2).sum(axis=1)


def _nearest(
    places: np.ndarray, known: np.ndarray, skipping: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean squared distance to the nearest `known` places, and which they are."""
    from sklearn.neighbors import NearestNeighbors

    wanted = skipping + min(_NEIGHBOURS, max(1, len(known) // 8))
    search = NearestNeighbors(n_neighbors=wanted, algorithm="brute").fit(known)
    distances, neighbours = search.kneighbors(places)
    return (distances[:, skipping:] ** 2).mean(axis=1), neighbours[:, skipping:]
