"""Selection and SMOTE as steps from table to table, which record what they did."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..classes import ClassPlan
from ..engines import Engine, make_engine
from ..errors import count
from ..files import StrPath
from ..progress import Progress, duration, no_progress
from ..selection.pso import Pso, PsoSettings, Search
from ..tables import history
from ..tables.table import Origin, Table
from .balancing import Balancer, nominal_columns
from .settings import NO_GROUPS, PAPER_HOLDOUT, check_choice, check_step_options
from .study import Source, blaming, load_study, source_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """`table` has the selected columns of the training rows, and `table.held_out` the rest."""

    table: Table
    search: Search
    settings: PsoSettings
    method: str


def select(
    data: Source,
    *,
    method: str = "pso",
    holdout: float = PAPER_HOLDOUT,
    engine: str = "sklearn",
    classes: ClassPlan | None = None,
    class_attribute: str | None = None,
    groups: StrPath | None = None,
    seed: int = 1,
    jobs: int | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
    **pso_options: Any,
) -> Selection:
    """Hold out rows and select features on the others. `pso_options` are PsoSettings' fields."""
    check_choice("method", method, "pso")
    check_step_options(seed, holdout)
    settings, runner = PsoSettings(**pso_options), make_engine(engine, heap)
    with blaming(source_name(data)):
        train = _training_rows(data, classes, class_attribute, groups, holdout, seed)
        return selected(train, settings, runner, seed, jobs, progress)


def smote(
    data: Source,
    *,
    neighbors: int = 3,
    holdout: float = 0,
    classes: ClassPlan | None = None,
    class_attribute: str | None = None,
    groups: StrPath | None = None,
    seed: int = 1,
) -> Table:
    """Return the real rows, followed by synthetic ones that make all classes equally large."""
    check_step_options(seed, holdout, neighbors)
    with blaming(source_name(data)):
        train = _training_rows(data, classes, class_attribute, groups, holdout, seed)
    return balanced(train, neighbors, seed)


def _training_rows(
    data: Source,
    classes: ClassPlan | None,
    class_attribute: str | None,
    groups: StrPath | None,
    holdout: float,
    seed: int,
) -> Table:
    study = load_study(data, classes, class_attribute, groups)
    table = study.holding_out(holdout, seed, split_groups=groups == NO_GROUPS).table
    made = table.provenance and replace(table.provenance, role="derived")
    held_out = None if table.held_out is None else replace(table.held_out, provenance=made)
    return replace(table, provenance=made, held_out=held_out)


def selected(
    table: Table,
    settings: PsoSettings,
    engine: Engine,
    seed: int,
    jobs: int | None,
    progress: Progress,
) -> Selection:
    """Select on all of a table's rows. Its held-out rows only lose the same columns."""
    pso = Pso(table.attributes, table.X, table.y, settings, engine, seed)
    if settings.is_slow:
        cores = settings.cores(jobs)
        cost = duration(pso.core_seconds() / cores)
        logger.info("PSO takes %s on %s, less any work done before", cost, count(cores, "core"))
    search = pso.run(jobs, progress, resumable=True)
    columns = np.flatnonzero(search.mask)
    narrowed = replace(
        table.take_columns(columns),
        relation=history.with_selection(table.relation, "pso"),
        held_out=None if table.held_out is None else table.held_out.take_columns(columns),
    )
    return Selection(narrowed, search, settings, settings.describe(engine))


def balanced(table: Table, neighbors: int, seed: int) -> Table:
    balancer = Balancer(neighbors, nominal_columns(table.attributes), seed)
    X, y = balancer.fit_resample(table.X, table.y)
    made = (Origin("", synthetic=True),) * (len(X) - len(table))
    return replace(
        table,
        relation=history.with_smote(table.relation, neighbors, seed),
        X=X,
        class_values=y.astype(np.float64),
        sparse=False,
        origins=table.origins and table.origins + made,
    )
