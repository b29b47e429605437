"""A sweep's results in words."""

from ..errors import count, some
from ..evaluation.results import Sweep
from ..evaluation.settings import candidate_title
from ..evaluation.statistics.comparison import SIGNIFICANCE
from .no_trace import confounded_sentences, no_trace_sentence, without_confounds_sentence


def headline(sweep: Sweep) -> str:
    figures, (low, high) = sweep.figures, sweep.figures.accuracy_interval
    chosen = candidate_title(sweep.chosen)
    if sweep.is_corrected:
        chosen += f", corrected for being the best of {len(sweep.cv.scores)}"
    return (
        f"{figures.accuracy:.1%} accuracy (95% interval {100 * low:.1f} to {100 * high:.1f}), "
        f"{figures.balanced_accuracy:.1%} balanced, with {chosen}. {sweep.headline.title}."
    )


def without_confounds(sweep: Sweep) -> str:
    return without_confounds_sentence(sweep.shortcuts, sweep.figures_without_confounds)


def no_trace(sweep: Sweep) -> str:
    if sweep.no_trace:
        return no_trace_sentence(*sweep.no_trace)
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
        return f"The most accurate forest has {cv.best} trees; any smaller one is worse."
    return (
        f"The smallest forest not significantly worse than the best, of {cv.best}, has "
        f"{cv.recommended} trees "
        f"(corrected resampled t-test, p = {cv.p_values[cv.recommended]:.3f})."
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
