"""A sweep's results as tables. Those for a `narrow` medium leave some columns out."""

import itertools
import math

import numpy as np

from ..evaluation.results import Evaluation, Sweep
from ..evaluation.settings import Candidate, candidate_title
from ..evaluation.statistics.comparison import p_value
from ..evaluation.statistics.metrics import (
    CLASS_METRICS,
    MAIN_METRICS,
    METRICS,
    PRECISION_METRICS,
    Estimate,
)
from .no_trace import NO_TRACE, confounded_column
from .subgroups import subgroup_table
from .tables import (
    Cell,
    Number,
    ResultTable,
    confusion_table,
    heading,
    main_scores,
    number,
    p_number,
)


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
    ]


def summary_table(sweep: Sweep) -> ResultTable:
    headline, *others = sweep.evaluations
    scored = [
        (headline.name, headline.strictness.protocol, headline.scores[sweep.chosen]),
        *([(NO_TRACE, "strict", sweep.no_trace[0])] if sweep.no_trace else []),
        ("Always the largest class", headline.strictness.protocol, headline.baseline),
        *((other.name, other.strictness.protocol, other.scores[sweep.chosen]) for other in others),
    ]
    rows: list[list[Cell]] = [[name, protocol, *main_scores(s)] for name, protocol, s in scored]
    if sweep.is_corrected:
        rows[0][0] = f"{headline.name}, before the correction"
        rows.insert(0, [headline.name, headline.strictness.protocol, *_headline_scores(sweep)])
    return ResultTable(
        "summary",
        ("" if sweep.settings.classifiers else "The forest of ") + candidate_title(sweep.chosen),
        ["", "Protocol", *map(heading, MAIN_METRICS)],
        rows,
        {"Dataset": sweep.title},
    )


def _headline_scores(sweep: Sweep) -> list[Number]:
    if not sweep.is_corrected:
        return main_scores(sweep.headline.scores[sweep.chosen])
    return [
        number(metric, Estimate(getattr(sweep.figures, metric), math.nan))
        for metric in MAIN_METRICS
    ]


def candidate_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    """Every classifier is scored wherever the headline is; forest sizes only in the folds."""
    by_name = bool(sweep.settings.classifiers)
    evaluation = sweep.headline if by_name else sweep.cv
    metrics = (
        MAIN_METRICS + PRECISION_METRICS if by_name and narrow else METRICS + sweep.extra_metrics
    )
    with_p = by_name or not narrow
    rows: list[list[Cell]] = [
        [
            _name(candidate),
            *(number(metric, scores.estimate(metric)) for metric in metrics),
            *[p_number(evaluation.p_values[candidate])] * with_p,
        ]
        for candidate, scores in evaluation.scores.items()
    ]
    header = [sweep.compares.capitalize(), *map(heading, metrics), *["p against best"] * with_p]
    name, caption = ("classifiers", "By classifier") if by_name else ("sizes", "By forest size")
    return ResultTable(name, caption, header, rows, _context(sweep, evaluation))


def pair_table(sweep: Sweep) -> ResultTable:
    headline = sweep.headline
    accuracy = {c: 100 * scores.estimate("accuracy").mean for c, scores in headline.scores.items()}
    rows: list[list[Cell]] = [
        [
            _name(a),
            _name(b),
            Number(accuracy[a] - accuracy[b], 1),
            p_number(headline.p_value(a, b)),
        ]
        for a, b in itertools.combinations(headline.scores, 2)
    ]
    test = "the corrected resampled t-test" if headline is sweep.cv else "McNemar's exact test"
    header = ["First", "Second", "First less second %", "p"]
    return ResultTable("pairs", f"Each pair, by {test}", header, rows, _context(sweep, headline))


def class_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    scores, rows_a_class = sweep.headline.scores[sweep.chosen], confusion(sweep).sum(axis=1)
    metrics = CLASS_METRICS + sweep.extra_metrics
    if narrow and sweep.extra_metrics:
        metrics = ("sensitivity", "specificity", *PRECISION_METRICS)
    labels = [sweep.classes[index] for index in scores.tested_classes]
    extra_header, extra_cells = confounded_column(sweep.shortcuts, labels)
    rows: list[list[Cell]] = [
        [
            label,
            Number(rows_a_class[index], 0),
            *(number(metric, scores.class_estimate(metric, index)) for metric in metrics),
            *extra,
        ]
        for index, label, extra in zip(scores.tested_classes, labels, extra_cells, strict=True)
    ]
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
            p_number(_p_value(sweep, sweeps[0])),
        ]
        for sweep in sweeps
    ]
    naming = ["Dataset", "Scored by", "Features", sweeps[0].compares.capitalize()]
    header = [*naming, *map(heading, MAIN_METRICS), "p against first"]
    return ResultTable("comparison", "The files compared", header, rows)


def _p_value(sweep: Sweep, first: Sweep) -> float:
    both_cv = sweep.headline is sweep.cv and first.headline is first.cv
    if sweep is first or not both_cv or sweep.folds_key != first.folds_key:
        return math.nan
    return p_value(sweep.cv.scores[sweep.chosen], first.cv.scores[first.chosen], first.cv.splits)


def _name(candidate: Candidate) -> Cell:
    return Number(candidate, 0) if isinstance(candidate, int) else candidate_title(candidate)


def _context(sweep: Sweep, evaluation: Evaluation) -> dict[str, str]:
    return {"Dataset": sweep.title, "Scored by": evaluation.title}
