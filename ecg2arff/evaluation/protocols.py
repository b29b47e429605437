"""Protocols: on which rows each step is fitted, and what the scores are then worth."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..engines import Engine
from ..engines.classifiers import VOTERS, classifier_title, run_by
from ..errors import count, some
from ..linking import rows_in_company
from ..runtime.run import Run
from ..steps.order import Stage, Steps
from ..tables.history import History
from .results import Strictness
from .settings import SweepSettings
from .splitters import Split, without_repeated_runs
from .study import Study

logger = logging.getLogger(__name__)


_EACH_FOLD = "each training fold"


@dataclass(frozen=True, eq=False)
class Design:
    """What to cross-validate, with `settings` reduced to the steps that run in each fold."""

    study: Study
    splits: list[Split]
    settings: SweepSettings
    cv_strictness: Strictness
    held_out_strictness: Strictness
    stages: list[Stage]


def strict(name: str, study: Study, settings: SweepSettings, engine: Engine) -> Design:
    """Fit whatever sees labels on training rows only, keep copies together, score real rows."""
    study = study.holding_out(settings.holdout or 0, settings.seed)
    splits = without_repeated_runs(study.splits(settings.splitter(study.table.origins)))
    if settings.leave_out:
        _remark_on_left_out(study, splits)
    elif (runs := len(splits) // settings.folds) < settings.repeats:
        logger.info(
            "%s: with so few rows, only %d of the %d repeats would differ, so only those run",
            name,
            runs,
            settings.repeats,
        )
    in_company = (
        0
        if study.splits_groups or settings.leave_out
        else rows_in_company(study.groups[~study.is_held])
    )
    if in_company:
        rows = count(in_company, "row")
        have_patients = study.table.origins.have_patients
        tie = (
            "are of patients with several ECGs"
            if have_patients
            else "are equal or alike to another"
        )
        logger.info(
            "%s: %s %s. They are never divided between training and testing", name, rows, tie
        )
    history, test_file = study.table.history, study.test_file
    doubts = history.before_split.ungrouped
    if test_file and not test_file.is_own_holdout:
        doubts = list(test_file.ungrouped)
    if set(study.groups[study.is_held]) & set(study.groups[~study.is_held]):
        doubts += _split_copies(study)
    stages = settings.steps(engine).stages(study.table.attributes, _EACH_FOLD)
    return Design(
        study,
        splits,
        settings,
        strictness_of_folds(study),
        _strictness(_held_out_leaks(study), doubts),
        _with_other_stages(stages, history, settings, engine),
    )


def paper(study: Study, settings: SweepSettings, engine: Engine, run: Run) -> Design:
    """Follow the forest paper: select on all rows, hold out, balance, then cross-validate."""
    steps, seed, has_copies = settings.steps(engine), settings.seed, rows_in_company(study.groups)
    first, last = (
        Steps(engine, steps.heads, steps.selector),
        Steps(engine, neighbors=steps.neighbors),
    )
    selected_on = "the training part" if study.is_held.any() else "all rows, before any split"
    stages = [
        *first.stages(study.table.attributes, selected_on),
        *last.stages((), "the training part, before the folds"),
    ]
    stages = _with_other_stages(stages, study.table.history, settings, engine)
    study = replace(study, splits_groups=False).after(first, seed, run)[0]
    study = study.holding_out(settings.holdout or 0, seed)
    reasons = study.table.history.leaks
    if settings.smote:
        reasons.append("SMOTE came before the folds, so test folds hold blends of training rows")
    if has_copies:
        reasons.append("copies of a row, or a patient's sheets, can fall in different folds")
    study = replace(study, splits_groups=True).after(last, seed, run)[0]
    return Design(
        study,
        study.splits(settings.splitter(study.table.origins)),
        settings.without_steps(),
        Strictness("paper", tuple(reasons)),
        Strictness("paper", tuple(_held_out_leaks(study))),
        stages,
    )


def _remark_on_left_out(study: Study, splits: Sequence[Split]) -> None:
    y, classes = study.table.y, study.table.classes
    for split in splits:
        if unlearned := sorted(set(y[split.test]) - set(y[split.train])):
            labels = some(classes[code] for code in unlearned)
            logger.warning("Without %s, no training row has the class %s", split.name, labels)


def strictness_of_folds(study: Study) -> Strictness:
    history = study.table.history
    return _strictness(history.leaks, history.ungrouped + _split_copies(study))


def _strictness(leaks: list[str], ungrouped: list[str]) -> Strictness:
    if leaks:
        return Strictness("leaky", tuple(leaks))
    return Strictness("ungrouped", tuple(ungrouped)) if ungrouped else Strictness("strict")


def _split_copies(study: Study) -> list[str]:
    rows = rows_in_company(study.groups) if study.splits_groups else 0
    return (
        [
            f"{count(rows, 'row')} have a copy or a patient in common, and --groups none divides "
            "them between training and testing"
        ]
        if rows
        else []
    )


def _held_out_leaks(study: Study) -> list[str]:
    return list(
        study.test_file.leaks if study.test_file else study.table.history.before_split.leaks
    )


def _with_other_stages(
    steps: Iterable[Stage], history: History, settings: SweepSettings, engine: Engine
) -> list[Stage]:
    """Put earlier commands before the steps, and the classifiers after them."""
    stages = [
        Stage(name, "the training part" if is_covered else "all rows", "an earlier command")
        for name, is_covered in history.fitted_steps
    ]
    stages += steps
    if not settings.classifiers:
        return [*stages, Stage("Random Forest", _EACH_FOLD, engine.forest_name)]
    voters = VOTERS if "vote" in settings.classifiers else ()
    return stages + [
        Stage(classifier_title(name), _EACH_FOLD, run_by(name, engine, settings.trees[0]))
        for name in dict.fromkeys([*settings.classifiers, *voters])
    ]
