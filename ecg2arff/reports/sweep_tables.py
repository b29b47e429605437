"""A sweep's results as tables. Those for a `narrow` medium leave some columns out."""

import itertools
import math

import numpy as np

from ..evaluation.results import Evaluation, Sweep, against_first
from ..evaluation.settings import Candidate, candidate_title
from ..evaluation.statistics.comparison import SIGNIFICANCE
from ..evaluation.statistics.intervals import Difference
from ..evaluation.statistics.metrics import (
    CLASS_METRICS,
    MAIN_METRICS,
    METRICS,
    PRECISION_METRICS,
    Scores,
)
from .calibration import calibration_table
from .importance import importance_tables
from .no_trace import NO_TRACE, confounded_column
from .subgroups import subgroup_table
from .sweep_records import tested_rows
from .tables import (
    Cell,
    Number,
    ResultTable,
    confusion_table,
    heading,
    main_scores,
    number,
    p_number,
    percent,
)

_DIFFERENCE = ("Gain in accuracy, points", "Clear difference", "Adjusted p")


def all_tables(sweep: Sweep) -> list[ResultTable]:
    caption = f"Confusion matrix, {candidate_title(sweep.chosen)}, rows a repeat"
    return [
        summary_table(sweep),
        *([subgroup_table(sweep)] if sweep.subgroups else []),
        candidate_table(sweep),
        *([pair_table(sweep)] if len(sweep.settings.classifiers) > 1 else []),
        class_table(sweep),
        confusion_table(
            caption, sweep.classes, confusion(sweep), 1, _context(sweep, sweep.headline)
        ),
        *importance_tables(sweep),
        calibration_table(sweep.calibration, _context(sweep, sweep.headline)),
        *tested_rows(sweep, sweep.headline).error_tables(_context(sweep, sweep.headline)),
    ]


def summary_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    headline, *others = sweep.evaluations

    def row(name: str, evaluation: Evaluation, scores: Scores) -> list[Cell]:
        return [
            name,
            evaluation.strictness.protocol,
            *main_scores(scores, evaluation.intervals(scores)),
        ]

    rows: list[list[Cell]] = [row(headline.name, headline, headline.scores[sweep.chosen])]
    if sweep.is_corrected:
        rows[0][0] = "The same, before the correction"
        rows.insert(0, [headline.name, headline.strictness.protocol, *_headline_scores(sweep)])
    if sweep.no_trace:
        rows.append([NO_TRACE, "strict", *main_scores(None, sweep.no_trace[0])])
    rows.append(row("Always the largest class", headline, headline.baseline))
    rows += [row(other.name, other, other.scores[sweep.chosen]) for other in others]
    if narrow:
        rows = [_with_intervals_up_to(3, cells) for cells in rows]
    return ResultTable(
        "summary",
        ("" if sweep.settings.classifiers else "The forest of ") + candidate_title(sweep.chosen),
        ["", "Protocol", *map(heading, MAIN_METRICS)],
        rows,
        {"Dataset": sweep.title},
    )


def _with_intervals_up_to(column: int, cells: list[Cell]) -> list[Cell]:
    return [
        *cells[:column],
        *(c.alone if isinstance(c, Number) and not c.is_p else c for c in cells[column:]),
    ]


def _headline_scores(sweep: Sweep) -> list[Number]:
    scores = sweep.headline.scores[sweep.chosen]
    return [
        number(
            metric,
            None if sweep.is_corrected else scores.estimate(metric),
            sweep.figures.interval(metric),
        )
        for metric in MAIN_METRICS
    ]


def candidate_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    """Every classifier is scored wherever the headline is; forest sizes only in the folds."""
    by_name = bool(sweep.settings.classifiers)
    evaluation = sweep.headline if by_name else sweep.cv
    metrics = (
        MAIN_METRICS + PRECISION_METRICS if by_name and narrow else METRICS + sweep.extra_metrics
    )
    with_p = not narrow
    rows: list[list[Cell]] = [
        [
            _name(candidate),
            *(
                number(m, scores.estimate(m), evaluation.intervals(scores).overall[m])
                for m in metrics
            ),
            *[p_number(evaluation.p_values[candidate])] * with_p,
        ]
        for candidate, scores in evaluation.scores.items()
    ]
    if narrow:
        rows = [_with_intervals_up_to(2, cells) for cells in rows]
    header = [sweep.compares.capitalize(), *map(heading, metrics), *["p against best"] * with_p]
    name, caption = ("classifiers", "By classifier") if by_name else ("sizes", "By forest size")
    return ResultTable(name, caption, header, rows, _context(sweep, evaluation))


def pair_table(sweep: Sweep) -> ResultTable:
    headline = sweep.headline
    ranked = sorted(
        headline.scores, key=lambda one: -headline.scores[one].estimate("accuracy").mean
    )
    rows: list[list[Cell]] = [
        [_name(a), _name(b), *_difference_cells(headline.difference(a, b))]
        for a, b in itertools.combinations(ranked, 2)
    ]
    header = ["Classifier", "Compared with", *_DIFFERENCE]
    return ResultTable("pairs", "Each pair of classifiers", header, rows, _context(sweep, headline))


def _difference_cells(difference: Difference | None) -> list[Cell]:
    if difference is None:
        return [Number(math.nan, 1), "", p_number(math.nan)]
    verdict = "yes" if difference.p < SIGNIFICANCE else "no"
    return [percent(difference.interval), verdict, p_number(difference.p)]


def class_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    scores, rows_a_class = sweep.headline.scores[sweep.chosen], confusion(sweep).sum(axis=1)
    metrics = CLASS_METRICS + sweep.extra_metrics
    if narrow and sweep.extra_metrics:
        metrics = ("sensitivity", "specificity", *PRECISION_METRICS)
    found = sweep.headline.intervals(scores).by_class
    labels = [sweep.classes[index] for index in scores.tested_classes]
    extra_header, extra_cells = confounded_column(sweep.shortcuts, labels)
    rows: list[list[Cell]] = [
        [
            label,
            Number(rows_a_class[index], 0),
            *(number(m, scores.class_estimate(m, index), found[index][m]) for m in metrics),
            *extra,
        ]
        for index, label, extra in zip(scores.tested_classes, labels, extra_cells, strict=True)
    ]
    if narrow:
        rows = [_with_intervals_up_to(3, cells) for cells in rows]
    header = ["Class", "Rows", *map(heading, metrics), *extra_header]
    caption = f"By class, {candidate_title(sweep.chosen)}"
    return ResultTable("classes", caption, header, rows, _context(sweep, sweep.headline))


def confusion(sweep: Sweep) -> np.ndarray:
    """Return the headline's counts by (true, predicted) class, averaged over the repeats."""
    repeats = len({split.run for split in sweep.headline.splits})
    return sweep.headline.scores[sweep.chosen].confusions.sum(axis=0) / repeats


def step_table(sweep: Sweep) -> ResultTable:
    rows: list[list[Cell]] = [list(step) for step in sweep.steps]
    return ResultTable("steps", "What ran where", ["Step", "Fitted on", "Run by"], rows)


def comparison_table(sweeps: list[Sweep]) -> ResultTable:
    """Compare each headline with the first file's, where both are on the same rows and folds."""
    rows: list[list[Cell]] = [
        [
            sweep.title,
            sweep.headline.title,
            Number(sweep.headline.features, 0),
            _name(sweep.chosen),
            *_headline_scores(sweep),
            *_difference_cells(against_first(sweep, sweeps)),
        ]
        for sweep in sweeps
    ]
    naming = ["Dataset", "Scored by", "Features", sweeps[0].compares.capitalize()]
    header = [*naming, *map(heading, MAIN_METRICS), "Gain on the first, points", *_DIFFERENCE[1:]]
    return ResultTable("comparison", "The files compared", header, rows)


def grid_table(sweeps: list[Sweep]) -> ResultTable:
    """Feature sets by classifiers. Held-out rows are scored by one forest size only."""
    candidates = sweeps[0].settings.candidates

    def cell(one: Evaluation, candidate: Candidate, metric: str) -> Number:
        scores = one.scores.get(candidate)
        return number(metric, None, one.intervals(scores).overall[metric] if scores else None)

    rows: list[list[Cell]] = [
        [
            heading(metric),
            sweep.title,
            sweep.protocol,
            *(cell(sweep.headline, c, metric) for c in candidates),
        ]
        for metric in ("accuracy", "balanced_accuracy", "auc")
        for sweep in sweeps
    ]
    header = ["Score", "Features", "Protocol", *map(candidate_title, candidates)]
    return ResultTable(
        "grid",
        "Each set of features with each "
        f"{'classifier' if sweeps[0].settings.classifiers else 'forest'}",
        header,
        rows,
    )


def _name(candidate: Candidate) -> Cell:
    return Number(candidate, 0) if isinstance(candidate, int) else candidate_title(candidate)


def _context(sweep: Sweep, evaluation: Evaluation) -> dict[str, str]:
    return {"Dataset": sweep.title, "Scored by": evaluation.title}
