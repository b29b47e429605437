"""One split, from rows to probabilities; and many splits, in parallel and resumably."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from ..cache import ArrayCache
from ..engines import Engine, Fold
from ..files import fingerprint
from ..progress import Progress
from ..tables.table import Table
from ..version import __version__
from ..workers import run_tasks
from .balancing import Balancer, fill_missing, nominal_columns
from .folds import Split
from .settings import SweepSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trial:
    """Fits everything on a split's training rows, and predicts its test rows."""

    table: Table
    engine: Engine
    settings: SweepSettings

    def __call__(self, split: Split) -> np.ndarray:
        return self.engine.forest_probabilities(
            self.fold(split), self.settings.trees, self.settings.seed
        )

    def fold(self, split: Split) -> Fold:
        """Return the rows as the engine gets them."""
        table = self.table
        fold = Fold(
            table.attributes,
            table.classes,
            table.X[split.train],
            table.y[split.train],
            table.X[split.test],
            table.sparse,
        )
        if not self.settings.smote:
            return fold
        nominal = nominal_columns(fold.attributes)
        X_train, X_test = fill_missing(nominal, fold.X_train, fold.X_test)
        seed = int(np.random.SeedSequence([split.run, split.fold]).generate_state(1)[0])
        balancer = Balancer(self.settings.neighbors, nominal, seed)
        X_train, y_train = balancer.fit_resample(X_train, fold.y_train)
        return replace(fold, X_train=X_train, y_train=y_train, X_test=X_test)

    @property
    def versions(self) -> dict[str, str]:
        packages = ("numpy", "imbalanced-learn", "scikit-learn", *self.engine.packages)
        return {"ecg2arff": __version__} | {name: version(name) for name in packages}

    @property
    def key(self) -> str:
        """A digest of everything but the split that decides the probabilities."""
        table, settings = self.table, self.settings
        return fingerprint(
            _digest(table.X, table.y),
            [(attribute.labels, attribute.date_format) for attribute in table.attributes],
            [table.classes, table.sparse],
            [settings.trees, settings.engine, settings.smote, settings.neighbors, settings.seed],
            self.versions,
        )

    def run(
        self, splits: Sequence[Split], task: str, jobs: int | None, progress: Progress
    ) -> list[np.ndarray]:
        """Return each split's (size, test row, class) probabilities."""
        cache = ArrayCache("sweeps", self.key)
        names = [f"{s.run}-{s.fold}-{_digest(s.train, s.test)}" for s in splits]
        done = {name: array for name in names if (array := cache.get(name)) is not None}
        todo = [index for index, name in enumerate(names) if name not in done]
        if done:
            logger.info("%s: %d of %d folds are done already", task, len(done), len(names))

        def keep(position: int, probabilities: np.ndarray) -> None:
            name = names[todo[position]]
            cache.put(name, probabilities)
            done[name] = probabilities
            progress(task, len(done), len(names))

        progress(task, len(done), len(names))
        run_tasks(self, [splits[index] for index in todo], jobs, keep, self.engine.needs_process)
        return [done[name] for name in names]


def _digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:20]
