"""The one place that orders the steps before a classifier: heads, selection, then SMOTE."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..engines.base import Engine, Fold
from ..errors import OptionError, count
from ..runtime.run import Run, duration
from ..tables.history import History, Mark
from ..tables.schema import Attribute
from .heads import pooled_blocks, with_heads
from .pso import Pso, PsoSettings, Search
from .smote import Balancer, NeighbourLists, fill_missing, nominal_columns
from .uncertainty import FcbfSettings, Ranking, SuSettings

logger = logging.getLogger(__name__)


class Stage(NamedTuple):
    """A line of a report's account of what ran where."""

    name: str
    fitted_on: str
    run_by: str


class Fitted(NamedTuple):
    """`search` is the selection's, if there was one. SMOTE's rows follow the real ones."""

    fold: Fold
    search: Search | Ranking | None


@dataclass(frozen=True)
class Steps:
    """`engine` grows PSO's trees. With 0 `neighbors` there is no SMOTE."""

    engine: Engine
    heads: bool = False
    selector: PsoSettings | SuSettings | None = None
    fills_gaps: bool = False
    neighbors: int = 0

    def fitted(
        self, fold: Fold, seed: int, run: Run, known: NeighbourLists | None = None
    ) -> Fitted:
        """Fit each step on the fold's training rows, and apply it to the test rows too."""
        search, has_classes = None, len(set(fold.y_train)) > 1
        if self.heads and has_classes:
            heads, attributes = with_heads(
                fold.attributes, fold.classes, fold.X_train, fold.y_train
            )
            fold = _changed(fold, heads.transform, attributes)
        if self.selector:
            search = self._search(fold, seed, run)
            fold = fold.with_columns(np.flatnonzero(search.mask))
        nominal = nominal_columns(fold.attributes)
        if self.fills_gaps:
            fold = _with_absence_named(fold)
            train, test = fill_missing(nominal, fold.X_train, fold.X_test, angles=fold.angles)
            fold = replace(fold, X_train=train, X_test=test)
        if self.neighbors and fold.attributes and has_classes:
            balancer = Balancer(self.neighbors, nominal, seed, fold.angles)
            train, y, blends = balancer.balanced(fold.X_train, fold.y_train, known)
            fold = replace(fold, X_train=train, y_train=y, blends=blends)
        return Fitted(fold, search)

    def _search(self, fold: Fold, seed: int, run: Run) -> Search | Ranking:
        assert self.selector
        if isinstance(self.selector, SuSettings):
            return self.selector.rank(fold.attributes, fold.X_train, fold.y_train)
        pso = Pso(fold.attributes, fold.X_train, fold.y_train, self.selector, self.engine, seed)
        if self.selector.is_slow and not run.is_task:
            cores = self.selector.cores(run)
            cost = duration(pso.core_seconds() / cores)
            logger.info(
                "PSO will take %s on %s, or less if it has run before", cost, count(cores, "core")
            )
        return pso.search(run, resumable=not run.is_task)

    def recorded(self, history: History, seed: int) -> History:
        if self.heads:
            history = history.then(Mark.HEADS)
        if self.selector:
            history = history.then(Mark.SELECTED, self.selector.NAME)
        return history.then(Mark.SMOTE, f"K{self.neighbors}-S{seed}") if self.neighbors else history

    def stages(self, attributes: Sequence[Attribute], fitted_on: str) -> Iterator[Stage]:
        if self.heads:
            nets = ", ".join(pooled_blocks(attributes))
            yield Stage("Heads", fitted_on, f"scikit-learn's LogisticRegression, on {nets}")
        if self.selector:
            name = f"{self.selector.NAME.upper()} selection"
            yield Stage(name, fitted_on, self.selector.describe(self.engine))
        if self.neighbors:
            yield Stage("SMOTE", fitted_on, f"imbalanced-learn's rule, {self.neighbors} neighbours")


def _with_absence_named(fold: Fold) -> Fold:
    """An attribute with one label says only present or missing, which filling would erase."""
    has_one = np.array([len(attribute.labels) == 1 for attribute in fold.attributes], bool)
    if not has_one.any():
        return fold
    attributes = tuple(
        replace(a, labels=(*a.labels, f"not {a.labels[0]}")) if one else a
        for a, one in zip(fold.attributes, has_one, strict=True)
    )
    return _changed(fold, lambda X: np.where(has_one & np.isnan(X), 1, X), attributes)


def _changed(
    fold: Fold, change: Callable[[np.ndarray], np.ndarray], attributes: tuple[Attribute, ...]
) -> Fold:
    train = change(fold.X_train)
    test = change(fold.X_test) if len(fold.X_test) else train[:0]
    return replace(fold, attributes=attributes, X_train=train, X_test=test)


def selector_for(
    method: str | None, option: str, pso: PsoSettings, su: SuSettings, default_fitness: str
) -> PsoSettings | SuSettings | None:
    """Return the settings of the `method` that --`option` names, and refuse the other's."""
    ranking = {su.NAME: su, FcbfSettings.NAME: FcbfSettings(su.threshold, su.top)}
    if method not in (None, pso.NAME, *ranking):
        raise OptionError(f"--{option} takes pso, su or fcbf, not '{method}'")
    if method != pso.NAME and pso != PsoSettings(default_fitness):
        raise OptionError(f"--fitness, --swarm, --particles and --iterations need --{option} pso")
    if method not in ranking and su != SuSettings():
        raise OptionError(f"--threshold and --top need --{option} su or fcbf")
    return None if method is None else pso if method == pso.NAME else ranking[method]
