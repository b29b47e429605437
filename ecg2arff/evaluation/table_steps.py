"""`select`, `smote` and `split`: from table to table, fitted on the rows that are not held out."""

import logging
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..classes import Classes
from ..commands import option_words
from ..datasets.patients import Groups
from ..engines import make_engine
from ..errors import OptionError
from ..runtime.run import Progress, Run, no_progress
from ..steps.order import Steps, selector_for
from ..steps.pso import PsoSettings, Search
from ..steps.uncertainty import Ranking, SuSettings
from ..tables.table import Table
from .preparing import Source, blaming, load_study, source_name
from .settings import PAPER_HOLDOUT, check_step_options
from .study import Study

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
    fitness: str = "tree",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    engine: str = "fast",
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> Selection:
    """Hold out a share of the rows, and select features on the others by "pso", "su" or "fcbf"."""
    words = ("select", *option_words(select, locals()))
    check_step_options(seed, holdout)
    pso, su = PsoSettings(fitness, swarm, particles, iterations), SuSettings(threshold, top)
    selector = selector_for(str(method), "method", pso, su, "tree")
    steps = Steps(make_engine(engine, heap), selector=selector)
    with Run(jobs, progress).on(scheduler) as run, blaming(source_name(data)):
        study = _derived(load_study(data, classes, class_attribute, groups), words)
        study, search = study.holding_out(holdout, seed).after(steps, seed, run)
    assert selector and search
    inputs = (Path(data),) if isinstance(data, str | PathLike) else ()
    return Selection(study.parted(), search, selector, selector.describe(steps.engine), inputs)


def smote(
    data: Source,
    *,
    neighbors: int = 3,
    holdout: float = 0,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    seed: int = 1,
) -> Table:
    """Return the real rows, followed by synthetic ones that make all classes equally large."""
    words = ("smote", *option_words(smote, locals()))
    check_step_options(seed, holdout, neighbors)
    steps = Steps(make_engine("sklearn"), neighbors=neighbors)
    with blaming(source_name(data)):
        study = _derived(load_study(data, classes, class_attribute, groups), words)
        return study.holding_out(holdout, seed).after(steps, seed, Run())[0].parted()


def split(
    data: Source,
    *,
    holdout: float = PAPER_HOLDOUT,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    seed: int = 1,
) -> Table:
    """Return training rows, with `held_out` ones of other patients."""
    words = ("split", *option_words(split, locals()))
    check_step_options(seed, holdout)
    if not holdout:
        raise OptionError("split needs a --holdout above 0")
    with blaming(source_name(data)):
        study = _derived(load_study(data, classes, class_attribute, groups), words)
        return study.holding_out(holdout, seed).parted()


def _derived(study: Study, words: tuple[str, ...]) -> Study:
    table = study.table
    logger.info("The class is the attribute '%s'", table.class_attribute.name)
    made = table.provenance and replace(
        table.provenance,
        role="derived",
        commands=table.provenance.commands and (*table.provenance.commands, words),
    )
    return replace(study, table=replace(table, provenance=made))
