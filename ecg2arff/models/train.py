"""`train`: scoring a pipeline strictly, then fitting it once on all training rows."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engines import Engine, Fold, linear, make_engine
from ..engines.classifiers import CLASSIFIERS, VOTERS, classifier_title
from ..engines.sklearn_engine import SklearnEngine
from ..errors import DataError, OptionError
from ..evaluation.preparing import Source, Study, blaming, load_study, source_name
from ..evaluation.results import Sweep
from ..evaluation.settings import SweepSettings, forest_sizes
from ..evaluation.sweep import Sweeper
from ..evaluation.table_steps import balanced, selected
from ..extractors.catalogue import classifier_for
from ..files import fingerprint
from ..inputs.sheets.page_formats import TelltaleFormats
from ..modelfiles.familiarity import Familiarity
from ..runtime.cache import digest
from ..runtime.run import Progress, Run, no_progress
from ..runtime.workers import Workers
from ..tables.overlap import KnownSheets
from ..tables.table import Provenance, Table
from .card import Card
from .model import Model, Voter

logger = logging.getLogger(__name__)

_WEKA_CLASSIFIERS = ("rf", "svm", "logistic")


@dataclass(frozen=True, eq=False)
class Training:
    """`sweep` has the model's evaluation, and `weka_model` the content of a .model file."""

    model: Model
    sweep: Sweep
    weka_model: bytes | None


def train(
    data: Source,
    *,
    classifier: str | None = None,
    trees: int | str = 100,
    repeats: int = 3,
    jobs: int | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Training:
    """Fit a model on features from `extract`. `options` are those of a strict sweep."""
    if {"protocol", "heads", "class_attribute"} & set(options):
        raise OptionError("train takes no protocol, heads or class attribute")
    asked = _checked(classifier or "rf", options.get("engine"))
    settings = SweepSettings(forest_sizes(trees), [asked], repeats=repeats, **options)
    run = Run(jobs, progress)
    engine, name = make_engine(settings.engine, heap), source_name(data)
    with blaming(name):
        study = load_study(data, settings.classes, None, settings.groups)
        made = _provenance(study.table)
        if classifier is None:
            settings = replace(settings, classifiers=[classifier_for(made.recipe)])
        sweeper = Sweeper(settings, run, heap)
        study = sweeper.holding_out(study)
        design = sweeper.design(name, study)
    sweep = sweeper.sweep(name, study, design)
    table = study.table
    logger.info("Fitting the model on %d sheets", len(table))
    with blaming(name):
        columns, voters, weka_model = _fitted(table, settings, engine, run)
    headline, shortcuts = sweep.headline, sweep.shortcuts
    method = f"{classifier_title(str(sweep.chosen))} on {made.recipe.net}, {made.recipe.view} view"
    scores, repeats = headline.scores[sweep.chosen], len({s.run for s in headline.splits})
    model = Model(
        made.recipe,
        tuple(attribute.name for attribute in table.attributes),
        columns,
        table.classes,
        made.classes,
        voters,
        _familiarity(study),
        replace(KnownSheets.of(table.origins or ()), sketches=()),
        shortcuts.confounded if shortcuts else (),
        shortcuts.telltales(table.origins or ()) if shortcuts else TelltaleFormats.none(),
        Card.of(method, study, headline.title, headline.strictness, scores, shortcuts, repeats),
        {
            "key": fingerprint(sweep.key, digest(columns)),
            "steps": [step._asdict() for step in sweep.steps],
            "seed": settings.seed,
            "versions": sweep.versions,
        },
    )
    return Training(model, sweep, weka_model)


def _checked(classifier: str, engine: str | None) -> str:
    name = classifier.strip().lower()
    if engine == "weka" and name not in _WEKA_CLASSIFIERS:
        raise OptionError(
            f"with --engine weka, train takes rf, svm or logistic, not '{classifier}': Weka's core "
            "has no LDA, and its other classifiers could only be stored as code"
        )
    if name not in CLASSIFIERS:
        raise OptionError(f"train takes one of {', '.join(CLASSIFIERS)}, not '{classifier}'")
    return name


def _provenance(table: Table) -> Provenance:
    if table.provenance is None:
        raise DataError(
            "it does not record how its features were made (Weka's Save drops that), so no model "
            "of it could read a sheet; give a file from extract, select or smote"
        )
    is_plain = table.X.dtype == np.float32 and all(a.kind == "numeric" for a in table.attributes)
    parts = [table] if table.held_out is None else [table, table.held_out]
    if not is_plain or any(np.isnan(part.X).any() for part in parts):
        raise DataError("it has gaps or attributes that no net gives; run extract again")
    return table.provenance


def _fitted(
    table: Table, settings: SweepSettings, engine: Engine, run: Run
) -> tuple[np.ndarray, tuple[Voter, ...], bytes | None]:
    """Return the selected columns, the classifier, and the same as Weka stores it."""
    declared, seed = (*table.attributes, table.class_attribute), settings.seed
    (name,), (trees,) = settings.classifiers, settings.trees
    columns = np.arange(len(table.attributes))
    if settings.selector:
        selection = selected(table, settings.selector, engine, seed, run)
        table, columns = selection.table, np.flatnonzero(selection.search.mask)
    if settings.smote:
        table = balanced(table, settings.neighbors, seed)
    fold = Fold(table.attributes, table.classes, table.X, table.y, table.X[:0])
    if isinstance(engine, SklearnEngine):
        voters = (
            engine.forest(fold, trees, seed) if one == "rf" else linear.fitted(one, fold)
            for one in (VOTERS if name == "vote" else [name])
        )
        return columns, tuple(voters), None
    from ..engines.weka_engine import WekaEngine
    from ..engines.weka_model import WekaFit

    assert isinstance(engine, WekaEngine)
    with Workers(WekaFit(engine, declared, columns, name, trees, seed), 1, run, True) as workers:
        ((_, (voter, stored)),) = workers.run([fold])
    return columns, (voter,), stored


def _familiarity(study: Study) -> Familiarity:
    table, held_out = study.table, study.table.held_out
    is_tuned = held_out is not None and any(o.seen_by_net for o in table.origins or ())
    unseen = held_out.X if held_out is not None and is_tuned else None
    return Familiarity.of(table.X, table.y, study.training_groups, unseen)
