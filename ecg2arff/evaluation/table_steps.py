"""Selection and SMOTE as steps from table to table, which record what they did."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import Classes
from ..engines import Engine, make_engine
from ..errors import DataError, OptionError, count
from ..files import StrPath
from ..runtime.run import Progress, Run, duration, no_progress
from ..steps.heads import with_heads
from ..steps.pso import Pso, PsoSettings, Search
from ..steps.smote import Balancer, nominal_columns
from ..steps.uncertainty import Ranking, SuSettings
from ..tables import history
from ..tables.groups import NO_GROUPS
from ..tables.table import Origin, Table
from .preparing import Source, blaming, load_study, source_name
from .settings import PAPER_HOLDOUT, check_choice, check_step_options

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """`table` has the selected columns of the training rows, and `table.held_out` the rest."""

    table: Table
    search: Search | Ranking
    settings: PsoSettings | SuSettings
    method: str
    inputs: tuple[Path, ...] = ()


def select(
    data: Source,
    *,
    method: str = "pso",
    holdout: float = PAPER_HOLDOUT,
    threshold: float | None = None,
    top: int | None = None,
    engine: str = "sklearn",
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: StrPath | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
    **pso_options: Any,
) -> Selection:
    """Hold out rows and select features on the others. `pso_options` are PsoSettings' fields."""
    check_choice("method", method, "pso", "su")
    check_step_options(seed, holdout)
    pso, su = PsoSettings(**pso_options), SuSettings(threshold, top)
    runner = make_engine(engine, heap)
    if method == "su" and pso != PsoSettings():
        raise OptionError("--fitness, --swarm, --particles and --iterations need --method pso")
    if method == "pso" and su != SuSettings():
        raise OptionError("--threshold and --top need --method su")
    settings = su if method == "su" else pso
    with blaming(source_name(data)):
        train = _training_rows(data, classes, class_attribute, groups, holdout, seed)
    with Run(jobs, progress).on(scheduler) as run, blaming(source_name(data)):
        selection = selected(train, settings, runner, seed, run)
    return replace(selection, inputs=() if isinstance(data, Table) else (Path(data),))


def smote(
    data: Source,
    *,
    neighbors: int = 3,
    holdout: float = 0,
    classes: Classes = None,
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
    classes: Classes,
    class_attribute: str | None,
    groups: StrPath | None,
    holdout: float,
    seed: int,
) -> Table:
    study = load_study(data, classes, class_attribute, groups)
    logger.info("The class is the attribute '%s'", study.table.class_attribute.name)
    table = study.holding_out(holdout, seed, split_groups=groups == NO_GROUPS).table
    made = table.provenance and replace(table.provenance, role="derived")
    held_out = None if table.held_out is None else replace(table.held_out, provenance=made)
    return replace(table, provenance=made, held_out=held_out)


def selected(
    table: Table,
    settings: PsoSettings | SuSettings,
    engine: Engine,
    seed: int,
    run: Run,
) -> Selection:
    """Select on all of a table's rows. Its held-out rows only lose the same columns."""
    search: Search | Ranking
    if isinstance(settings, SuSettings):
        method, search = "su", settings.rank(table.attributes, table.X, table.y)
        if not search.mask.any():
            raise DataError(
                f"no feature scores above {settings.threshold:g} (the best has "
                f"{search.scores.max():.3g}); lower --threshold, or keep some with --top alone"
            )
    else:
        pso = Pso(table.attributes, table.X, table.y, settings, engine, seed)
        method, search = "pso", _searched(pso, run)
    narrowed = table.take_columns(np.flatnonzero(search.mask))
    narrowed = replace(narrowed, relation=history.with_selection(table.relation, method))
    return Selection(narrowed, search, settings, settings.describe(engine))


def _searched(pso: Pso, run: Run) -> Search:
    if pso.settings.is_slow:
        cores = pso.settings.cores(run)
        cost = duration(pso.core_seconds() / cores)
        logger.info("PSO takes %s on %s, less any work done before", cost, count(cores, "core"))
    return pso.search(run, resumable=True)


def headed(table: Table) -> Table:
    """Train heads on all of a table's rows, and apply them to its held-out rows too."""
    heads, attributes = with_heads(table.attributes, table.classes, table.X, table.y)

    def outputs(part: Table) -> Table:
        return replace(part, attributes=attributes, X=heads.transform(part.X), sparse=False)

    held_out = None if table.held_out is None else outputs(table.held_out)
    return replace(outputs(table), relation=table.relation + history.HEADS, held_out=held_out)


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
