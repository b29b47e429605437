"""PSO and symmetrical uncertainty as scikit-learn selectors."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..engines import make_engine
from ..runtime.run import Run
from ..tables.schema import Attribute
from .pso import Pso, PsoSettings
from .uncertainty import FcbfSettings, SuSettings


class _Selector(SelectorMixin, BaseEstimator):
    nominal: Sequence[int]

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self,
            X,
            y,
            dtype=(np.float64, np.float32),
            ensure_all_finite="allow-nan",
            ensure_min_samples=2,
        )
        check_classification_targets(y)
        attributes = [Attribute(f"x{column}") for column in range(X.shape[1])]
        X = X.copy()
        for column in self.nominal:
            known = ~np.isnan(X[:, column])
            labels, X[known, column] = np.unique(X[known, column], return_inverse=True)
            attributes[column] = Attribute(f"x{column}", "nominal", tuple(map(str, labels)))
        self.support_ = self._select(attributes, X, np.unique(y, return_inverse=True)[1])
        return self

    def _select(self, attributes: list[Attribute], X: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        return tags


class PSOSelector(_Selector):
    """Keeps the best subset of features that a particle swarm finds.

    `nominal` lists the columns that hold category codes. After `fit`, `search_` has the mask and
    the course of the search.
    """

    def __init__(
        self,
        fitness: str = "tree",
        swarm: str = "geometric",
        particles: int = 20,
        iterations: int = 20,
        nominal: Sequence[int] = (),
        engine: str = "fast",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.fitness = fitness
        self.swarm = swarm
        self.particles = particles
        self.iterations = iterations
        self.nominal = nominal
        self.engine = engine
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _select(self, attributes: list[Attribute], X: np.ndarray, y: np.ndarray) -> np.ndarray:
        settings = PsoSettings(self.fitness, self.swarm, self.particles, self.iterations)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        pso = Pso(attributes, X, y, settings, make_engine(self.engine), seed)
        self.search_ = pso.search(Run(effective_n_jobs(self.n_jobs)))
        return self.search_.mask


class SUSelector(_Selector):
    """Keeps the features whose symmetrical uncertainty is above `threshold`, or the `top` ones.

    With neither, the threshold is 0. After `fit`, `scores_` has every feature's score.
    """

    _SETTINGS: ClassVar[type[SuSettings]] = SuSettings

    def __init__(
        self, threshold: float | None = None, top: int | None = None, nominal: Sequence[int] = ()
    ) -> None:
        self.threshold = threshold
        self.top = top
        self.nominal = nominal

    def _select(self, attributes: list[Attribute], X: np.ndarray, y: np.ndarray) -> np.ndarray:
        ranking = self._SETTINGS(self.threshold, self.top).rank(attributes, X, y)
        self.scores_ = ranking.scores
        return ranking.mask


class FCBFSelector(SUSelector):
    """As SUSelector, but without the features that a better one makes redundant."""

    _SETTINGS = FcbfSettings
