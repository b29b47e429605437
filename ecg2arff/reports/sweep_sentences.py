"""A sweep's results in words."""

from ..errors import count, some
from ..evaluation.results import Sweep
from ..evaluation.settings import candidate_title
from ..evaluation.statistics.comparison import SIGNIFICANCE
from .no_trace import (
    confounded_sentences,
    headline_in_words,
    no_trace_sentence,
    without_confounds_sentence,
)


def headline(sweep: Sweep) -> str:
    chosen = candidate_title(sweep.chosen)
    if sweep.is_corrected:
        chosen += f", corrected for being the best of {len(sweep.cv.scores)}"
    return f"{headline_in_words(sweep.figures)}, with {chosen}. {sweep.headline.title}."


def without_confounds(sweep: Sweep) -> str:
    return without_confounds_sentence(sweep.shortcuts, sweep.figures_without_confounds)


def no_trace(sweep: Sweep) -> str:
    if sweep.no_trace:
        return no_trace_sentence(*sweep.no_trace)
    if sweep.lacks_facts:
        return (
            "What the page alone gives away is unknown. For that, keep the .rows.csv from extract "
            "beside the ARFF file."
        )
    return ""


def choice(sweep: Sweep) -> str:
    cv = sweep.cv
    if len(cv.scores) == 1:
        return ""
    if sweep.settings.classifiers:
        level = [
            c for c in cv.scores if c != cv.best and cv.difference(c, cv.best).p > SIGNIFICANCE
        ]
        rivals = f"Not clearly worse: {some(map(candidate_title, level))}."
        return f"{candidate_title(cv.best)} cross-validated best. " + (
            rivals if level else "The others are clearly worse."
        )
    if cv.recommended == cv.best:
        return f"The most accurate forest has {cv.best} trees; any smaller one is clearly worse."
    return (
        f"{cv.recommended} trees are enough: that forest is not clearly worse than the most "
        f"accurate one, which has {cv.best} trees (p = {cv.p_values[cv.recommended]:.3f})."
    )


def warnings(sweep: Sweep) -> list[str]:
    leaks = [
        f"{evaluation.title}: {'; '.join(evaluation.strictness.leaks)}."
        for evaluation in sweep.evaluations
        if evaluation.strictness.leaks
    ]
    return leaks + confounded_sentences(sweep.shortcuts)


def size(sweep: Sweep) -> str:
    settings = sweep.settings
    rows = sum(sweep.class_counts.values())
    text = count(rows, "row")
    if sweep.recordings < rows:
        text += f" of {count(sweep.recordings, 'recording')}"
    if sweep.patients:
        text += f" from {count(sweep.patients, 'patient')}"
    text += f" x {sweep.features:,} features"
    if settings.select:
        mean = " on average" if settings.protocol == "strict" else ""
        text += f", of which {settings.select.upper()} kept {sweep.cv.features:,.0f}{mean}"
    text += f"; predicting '{sweep.target or sweep.class_attribute}'"
    if sweep.test_file:
        text += f"; {count(sweep.test_file.left_out, 'test row')} left out as seen in training"
    return text
