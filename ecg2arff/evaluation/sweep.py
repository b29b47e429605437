"""The Random Forest sweep: every forest size, over repeated cross-validation."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engines import Engine, make_engine
from ..errors import DataError, OptionError, count
from ..files import StrPath, fingerprint
from ..progress import Progress, no_progress
from ..tables.storage import arff_stem, read_arff
from ..tables.table import Table
from .folds import Split, cross_validation_splits
from .groups import rows_in_company
from .metrics import Scores
from .preparation import prepare
from .results import Sweep
from .settings import NO_GROUPS, SweepSettings
from .trial import Trial

logger = logging.getLogger(__name__)


def sweep_rf(data: Table | StrPath, **options: Any) -> Sweep:
    """Sweep one Table or ARFF file. Takes the options of `sweep_files`."""
    return sweep_files([data], **options)[0]


def sweep_files(
    sources: Sequence[Table | StrPath],
    *,
    jobs: int | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Sweep]:
    """Sweep each source, once all have been checked. `options` are the fields of SweepSettings."""
    settings = SweepSettings(**options)
    engine = make_engine(settings.engine, heap)
    plans = []
    for source, name in zip(sources, _names(sources), strict=True):
        table = source if isinstance(source, Table) else read_arff(source)
        with blaming(name):
            plans.append(_plan(name, table, engine, settings))
    return [plan.run(jobs, progress) for plan in plans]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the dataset's name in front of complaints about it."""
    try:
        yield
    except (DataError, OptionError) as error:
        raise type(error)(f"{name}: {error}") from None


def _names(sources: Sequence[Table | StrPath]) -> list[str]:
    short = [s.name if isinstance(s, Table) else arff_stem(Path(s)) for s in sources]
    return [
        name if short.count(name) == 1 else f"{name} ({position})"
        for position, name in enumerate(short, start=1)
    ]


@dataclass(frozen=True)
class _Plan:
    name: str
    trial: Trial
    splits: list[Split]
    protocol: str
    caveat: str | None

    def run(self, jobs: int | None, progress: Progress) -> Sweep:
        table, settings = self.trial.table, self.trial.settings
        probabilities = self.trial.run(self.splits, f"Sweeping {self.name}", jobs, progress)
        truths = [table.y[split.test] for split in self.splits]
        return Sweep(
            dataset=self.name,
            synthetic_sheets=table.from_synthetic_sheets,
            class_counts=table.class_counts,
            features=len(table.attributes),
            settings=settings,
            protocol=self.protocol,
            caveat=self.caveat,
            splits=self.splits,
            scores={
                trees: Scores(truths, [by_size[index] for by_size in probabilities])
                for index, trees in enumerate(settings.trees)
            },
            versions=self.trial.versions,
            key=fingerprint(self.trial.key, [split.test.tolist() for split in self.splits]),
        )


def _plan(name: str, table: Table, engine: Engine, settings: SweepSettings) -> _Plan:
    prepared = prepare(table, settings.classes, settings.class_attribute, settings.groups)
    groups = None if settings.groups == NO_GROUPS else prepared.groups
    y = prepared.table.y
    splits = list(cross_validation_splits(y, groups, settings.folds, settings.runs))
    protocol, caveat = "strict", None
    if in_company := rows_in_company(prepared.groups):
        rows = count(in_company, "row")
        if groups is None:
            protocol = "ungrouped"
            caveat = f"{rows} have copies, which --groups none lets into the training folds."
        else:
            logger.info("%s: %s share their fold with a copy or with their group", name, rows)
    return _Plan(name, Trial(prepared.table, engine, settings), splits, protocol, caveat)
