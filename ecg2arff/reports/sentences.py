"""A sweep's results in words."""

from ..errors import count, some
from ..evaluation.comparison import SIGNIFICANCE
from ..evaluation.results import Sweep
from ..evaluation.settings import candidate_title
from .shortcuts import confounded_sentences, no_trace_sentence
from .tables import main_scores


def headline(sweep: Sweep) -> str:
    accuracy, balanced, _ = main_scores(sweep.headline.scores[sweep.chosen])
    return (
        f"{accuracy.value:.1f}% accuracy, {balanced.value:.1f}% balanced, "
        f"with {candidate_title(sweep.chosen)}. {sweep.headline.title}."
    )


def no_trace(sweep: Sweep) -> str:
    if sweep.shortcuts:
        return no_trace_sentence(sweep.shortcuts)
    if sweep.lacks_facts:
        return "There is no baseline without the trace: it needs the side file of a fresh extract."
    return ""


def choice(sweep: Sweep) -> str:
    cv = sweep.cv
    if len(cv.scores) == 1:
        return ""
    if sweep.settings.classifiers:
        level = [c for c, p in cv.p_values.items() if p > SIGNIFICANCE and c != cv.best]
        rivals = f"Not significantly worse: {some(map(candidate_title, level))}."
        return f"{candidate_title(cv.best)} cross-validated best. " + (
            rivals if level else "The others are significantly worse."
        )
    if cv.recommended == cv.best:
        smaller = "; smaller ones are worse" * (cv.best != next(iter(cv.scores)))
        return f"Recommended: {cv.best} trees, the most accurate forest{smaller}."
    return (
        f"Recommended: {cv.recommended} trees, the smallest forest not significantly worse than "
        f"the best, of {cv.best} "
        f"(corrected resampled t-test, p = {cv.p_values[cv.recommended]:.3f})."
    )


def warnings(sweep: Sweep) -> list[str]:
    leaks = [
        f"{evaluation.title}: {'; '.join(evaluation.standing.leaks)}."
        for evaluation in sweep.evaluations
        if evaluation.standing.leaks
    ]
    return leaks + confounded_sentences(sweep.shortcuts)


def size(sweep: Sweep) -> str:
    settings = sweep.settings
    text = f"{sum(sweep.class_counts.values()):,} rows x {sweep.features:,} features"
    if settings.select:
        mean = " on average" if settings.protocol == "strict" else ""
        text += f", of which {settings.select.upper()} kept {sweep.cv.features:,.0f}{mean}"
    if sweep.test_file:
        text += f"; {count(sweep.test_file.left_out, 'test row')} left out as seen in training"
    return text
