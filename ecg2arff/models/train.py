"""`train`: scoring a pipeline strictly, then fitting it once on all training rows."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..classes import Classes
from ..datasets.covariates import LearnedCovariate
from ..datasets.patients import Groups
from ..engines.classifiers import CLASSIFIERS, classifier_title, fitted_voters
from ..engines.sklearn_engine import SklearnEngine
from ..errors import DataError, OptionError
from ..evaluation.preparing import Source, blaming, source_name
from ..evaluation.results import Sweep
from ..evaluation.settings import SweepSettings
from ..evaluation.study import Study, fold_of
from ..evaluation.sweep import Sweeper
from ..extractors.catalogue import classifier_for, columns_named
from ..files import fingerprint
from ..runtime.cache import digest
from ..runtime.run import Progress, Run, from_arguments, no_progress
from ..runtime.workers import Workers
from ..steps.smote import fill_missing
from ..tables.schema import Provenance
from ..tables.table import Table
from ..text import Names
from .card import Card, content_learned_from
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
    folds: int = 10,
    repeats: int = 3,
    engine: str = "fast",
    smote: bool = True,
    neighbors: int = 3,
    select: str | None = None,
    fitness: str = "cfs",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    holdout: float | None = None,
    classes: Classes = None,
    groups: Groups = None,
    ignore: Names = (),
    by: Names = (),
    leave_out: str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Score a classifier strictly on features from `extract`, then fit it on all training rows."""
    chosen = [_checked(classifier or "rf", engine)]
    settings = from_arguments(SweepSettings, locals() | {"classifiers": chosen, "fills_gaps": True})
    sweeper, name = Sweeper(settings, Run(jobs, progress), heap), source_name(data)
    with blaming(name):
        study = sweeper.load(data)
        made = _provenance(study.table)
        if classifier is None:
            suited = classifier_for(made.recipe)
            is_offered = engine != "weka" or suited in _WEKA_CLASSIFIERS
            sweeper.settings = replace(settings, classifiers=[suited if is_offered else "logistic"])
        design = sweeper.design(name, study)
    sweep, study = sweeper.sweep(name, study, design), design.study
    features = np.flatnonzero([a.name not in made.covariates for a in study.table.attributes])
    table = study.parted().take_columns(features)
    logger.info("Fitting the model on %d sheets", len(table))
    with blaming(name):
        columns, voters, weka_model = _fitted(study, sweeper)
    headline, shortcuts = sweep.headline, sweep.shortcuts
    method = f"{classifier_title(str(sweep.chosen))} on {made.recipe.net}"
    method += f", {made.recipe.view} view" if made.recipe.reads_pictures else " measurements"
    scores, repeats = headline.scores[sweep.chosen], len({s.run for s in headline.splits})
    card = Card.of(
        method,
        study,
        headline.title,
        headline.strictness,
        scores,
        sweep.calibration,
        shortcuts,
        repeats,
    )
    is_tuned = any(origin.seen_by_net for origin in table.origins)
    unseen = table.held_out.X if table.held_out is not None and is_tuned else None
    if sweep.no_trace:
        card = replace(card, no_trace_accuracy=sweep.no_trace[0].accuracy.value)
    learned, names = (
        content_learned_from(table, shortcuts, unseen),
        [a.name for a in table.attributes],
    )
    learned = replace(learned, covariates=_learned_covariates(study, made.covariates))
    notes = {
        "key": fingerprint(sweep.key, digest(columns)),
        "steps": [step._asdict() for step in sweep.steps],
        "seed": seed,
        "versions": sweep.versions,
    }
    model = Model(tuple(names), columns, voters, card, _ranges(table), **learned.content)
    model = replace(model, seen=replace(model.seen, sketches=()), notes=notes)
    return Training(model, sweep, weka_model)


def _checked(classifier: str, engine: str) -> str:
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
            "it does not record how its features were made (Weka's Save drops that, as does "
            "changing them), so no model of it could read a sheet; give a file from extract, "
            "select or smote"
        )
    is_feature = [a.name not in table.provenance.covariates for a in table.attributes]
    if not any(is_feature):
        raise DataError(
            "no feature of the sheets is left, and a model must read them; ignore fewer"
        )
    features = table.take_columns(np.flatnonzero(is_feature))
    gapped = (
        a for a, x in zip(features.attributes, features.X.T, strict=True) if np.isnan(x).any()
    )
    has_odd_gaps = not all(one.is_measurement for one in columns_named(a.name for a in gapped))
    is_plain = table.X.dtype == np.float32 and all(a.kind == "numeric" for a in features.attributes)
    if not is_plain or has_odd_gaps or is_feature != sorted(is_feature, reverse=True):
        raise DataError("it has gaps or attributes that no net gives; run extract again")
    return table.provenance


def _ranges(table: Table) -> np.ndarray | None:
    if not any(one.is_measurement for one in columns_named(a.name for a in table.attributes)):
        return None
    with warnings.catch_warnings(action="ignore"):  # of one that could never be measured
        return np.nanquantile(table.X, [0, 0.5, 1], axis=0).astype(table.X.dtype)


def _learned_covariates(study: Study, names: Sequence[str]) -> tuple[LearnedCovariate, ...]:
    learned = []
    for attribute, column in zip(study.table.attributes, study.table.X.T, strict=True):
        if attribute.name in names:
            values, gap = column[~study.is_held, None], np.full((1, 1), np.nan, column.dtype)
            filled, usual = fill_missing([0] if attribute.labels else [], values, gap)
            low, high = float(filled.min()), float(filled.max())
            filler = usual.item() if np.isnan(values).any() else None
            learned.append(LearnedCovariate(attribute.name, attribute.labels, low, high, filler))
    return tuple(learned)


def _fitted(study: Study, sweeper: Sweeper) -> tuple[np.ndarray, tuple[Voter, ...], bytes | None]:
    """Return the selected columns, the classifier, and the same as Weka stores it."""
    settings, engine, run, seed = (
        sweeper.settings,
        sweeper.engine,
        sweeper.run,
        sweeper.settings.seed,
    )
    declared = (*study.table.attributes, study.table.class_attribute)
    (name,), (trees,) = settings.classifiers, settings.trees
    study, search = study.after(settings.steps(engine), seed, run)
    columns = np.flatnonzero(search.mask) if search else np.arange(len(declared) - 1)
    fold = fold_of(study.table, study.held_out_split(seed))
    if isinstance(engine, SklearnEngine):
        return columns, tuple(fitted_voters(name, fold, engine, trees, seed)), None
    from ..engines.weka_engine import WekaEngine, WekaFit

    assert isinstance(engine, WekaEngine)
    with Workers(WekaFit(engine, declared, columns, name, trees, seed), 1, run, True) as workers:
        ((_, (voter, stored)),) = workers.run([fold])
    return columns, (voter,), stored
