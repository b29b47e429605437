"""PSO as a scikit-learn selector."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..engines import make_engine
from ..tables.table import Attribute
from .pso import Pso, PsoSettings


class PSOSelector(SelectorMixin, BaseEstimator):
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
        engine: str = "sklearn",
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

    def fit(self, X: Any, y: Any) -> Self:
        settings = PsoSettings(self.fitness, self.swarm, self.particles, self.iterations)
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
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        codes = np.unique(y, return_inverse=True)[1]
        pso = Pso(attributes, X, codes, settings, make_engine(self.engine), seed)
        self.search_ = pso.run(self.n_jobs or 1)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.search_.mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        return tags
