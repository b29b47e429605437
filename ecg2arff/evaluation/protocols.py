"""Protocols: on which rows each step is fitted, and what the scores are then worth."""

import logging
from dataclasses import dataclass, replace

from ..engines import Engine
from ..engines.classifiers import VOTERS, classifier_title, run_by
from ..errors import count
from ..linking import rows_in_company
from ..runtime.run import Run
from ..steps.heads import pooled_blocks
from ..tables import history
from ..tables.groups import NO_GROUPS
from ..tables.table import Table
from .preparing import Study
from .results import Step, Strictness
from .settings import SweepSettings
from .splitters import Split, cross_validation_splits, once_a_recording, without_repeated_runs
from .table_steps import balanced, headed, selected

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Design:
    """The rows to cross-validate, with `settings` reduced to the steps that run in each fold."""

    table: Table
    splits: list[Split]
    settings: SweepSettings
    cv_strictness: Strictness
    held_out_strictness: Strictness
    steps: list[Step]


def strict(name: str, study: Study, settings: SweepSettings, engine: Engine) -> Design:
    """Fit whatever sees labels on training rows only, keep copies together, score real rows."""
    table = study.table
    groups = None if settings.groups == NO_GROUPS else study.training_groups
    splits = without_repeated_runs(
        cross_validation_splits(table.y, groups, settings.folds, settings.runs)
    )
    if (runs := len(splits) // settings.folds) < settings.repeats:
        logger.info(
            "%s: only %d of the %d repeats have folds of their own", name, runs, settings.repeats
        )
    if groups is not None:
        splits = [once_a_recording(split, table.origins or ()) for split in splits]

    in_company = rows_in_company(study.groups)
    if in_company and groups is not None:
        rows = count(in_company, "row")
        logger.info("%s: %s share their fold with a near copy or with their group", name, rows)

    def strictness(leaks: list[str], ungrouped: list[str], copies_split: bool) -> Strictness:
        if copies_split:
            ungrouped.append(f"{count(in_company, 'row')} have copies, which --groups none splits")
        if leaks:
            return Strictness("leaky", tuple(leaks))
        return Strictness("ungrouped", tuple(ungrouped)) if ungrouped else Strictness("strict")

    is_shared = set(study.training_groups) & set(study.groups[len(table) :])
    relation = table.relation
    held_out_doubts = history.ungrouped(history.before_split(relation))
    if study.test_file and not study.test_file.is_own_holdout:
        held_out_doubts = list(study.test_file.ungrouped)
    return Design(
        table,
        splits,
        settings,
        strictness(
            history.leaks(relation), history.ungrouped(relation), groups is None and in_company > 0
        ),
        strictness(_held_out_leaks(study, table), held_out_doubts, bool(is_shared)),
        _steps(table, settings, engine, "each training fold", "each training fold"),
    )


def paper(study: Study, settings: SweepSettings, engine: Engine, run: Run) -> Design:
    """Follow the forest paper: select on all rows, hold out, balance, then cross-validate."""
    table, seed = study.table, settings.seed
    selected_on = "all rows, before any split" if table.held_out is None else "the training part"
    steps = _steps(table, settings, engine, selected_on, "the training part, before the folds")
    if settings.heads:
        table = headed(table)
    if settings.selector:
        table = selected(table, settings.selector, engine, seed, run).table
    table = replace(study, table=table).holding_out(settings.holdout or 0, seed).table
    reasons = history.leaks(table.relation)
    if settings.smote:
        table = balanced(table, settings.neighbors, seed)
        reasons.append("SMOTE came before the folds, so test folds hold blends of training rows")
    if rows_in_company(study.groups):
        reasons.append("copies of a row can fall in different folds")
    return Design(
        table,
        list(cross_validation_splits(table.y, None, settings.folds, settings.runs)),
        settings.without_steps(),
        Strictness("paper", tuple(reasons)),
        Strictness("paper", tuple(_held_out_leaks(study, table))),
        steps,
    )


def _held_out_leaks(study: Study, fitted: Table) -> list[str]:
    if study.test_file:
        return list(study.test_file.leaks)
    return history.leaks(history.before_split(fitted.relation))


def _steps(
    table: Table, settings: SweepSettings, engine: Engine, selected_on: str, balanced_on: str
) -> list[Step]:
    steps = [
        Step(name, "the training part" if is_covered else "all rows", "an earlier command")
        for name, is_covered in history.earlier_steps(table.relation)
    ]
    if settings.heads:
        nets = ", ".join(pooled_blocks(table.attributes))
        steps.append(Step("Heads", selected_on, f"scikit-learn's LogisticRegression, on {nets}"))
    if settings.select and settings.selector:
        name = f"{settings.select.upper()} selection"
        steps.append(Step(name, selected_on, settings.selector.describe(engine)))
    if settings.smote:
        steps.append(
            Step("SMOTE", balanced_on, f"imbalanced-learn's rule, {settings.neighbors} neighbours")
        )
    if not settings.classifiers:
        return [*steps, Step("Random Forest", "each training fold", engine.forest_name)]
    voters = VOTERS if "vote" in settings.classifiers else ()
    return steps + [
        Step(classifier_title(name), "each training fold", run_by(name, engine, settings.trees[0]))
        for name in dict.fromkeys([*settings.classifiers, *voters])
    ]
