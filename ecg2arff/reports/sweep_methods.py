"""The methods of a sweep, an evaluation or a model: what was done, and nothing that was not."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..commands import class_words, shell_line
from ..engines.classifiers import VOTERS
from ..errors import count
from ..evaluation.data_flow import InputFile
from ..evaluation.results import Sweep
from ..evaluation.settings import SweepSettings, candidate_title
from ..steps.pso import PsoSettings
from ..tables.history import Mark
from . import methods
from .importance import measured_on
from .methods import Methods, listed
from .references import References

_CLASSIFIERS = {
    "lda": "linear discriminant analysis with a shrunk covariance",
    "svm": "a linear support vector machine (C = 1, inputs scaled from 0 to 1)",
    "logistic": "logistic regression with a ridge penalty",
    "vote": "a vote that averaged the probabilities of the discriminant, the machine and the "
    "forest",
    "blocks": "the mean of a random forest and logistic regression on the measurements, and "
    "logistic regression on any other attributes",
}
_SELECTIONS = {
    "pso": "a particle swarm",
    "su": "their symmetrical uncertainty with the class",
    "fcbf": "the fast correlation-based filter",
}


def sweep_methods(sweep: Sweep, is_model: bool = False) -> Methods:
    cite = References()
    paragraphs = [
        [*_on_data(sweep), *_on_features(sweep, cite)],
        [*_on_testing(sweep), *_on_steps(sweep, cite), *_on_classifiers(sweep, cite)],
        [
            *_on_statistics(sweep, cite),
            *(_on_model(sweep) if is_model else ()),
            methods.on_software(sweep.versions, sweep.settings.seed),
        ],
    ]
    return Methods.of(sweep.title, paragraphs, cite)


def _on_data(sweep: Sweep) -> Iterator[str]:
    yield from methods.on_data(sweep.flow, sweep.origins, sweep.class_counts, sweep.class_attribute)
    # A dropped class is among the rows that were left out.
    yield from methods.on_classes(replace(sweep.settings.classes, drop=()))


def _on_features(sweep: Sweep, cite: References) -> Iterator[str]:
    made, history = sweep.flow.source.provenance, sweep.flow.source.history
    if made:
        yield from methods.on_features(made.recipe, sweep.flow, sweep.origins, cite)
    for step in history.steps:
        if step.mark is Mark.SELECTED and step.detail in _SELECTIONS:
            rows = "the training part" if Mark.SELECTED not in history.before_split else "all rows"
            yield (
                f"Features had been selected on {rows} by "
                f"{_SELECTIONS[step.detail]}{cite(step.detail)}."
            )
    covariates = [
        name for name in (made.covariates if made else ()) if name in sweep.flow.attributes
    ]
    among = f", including {listed(covariates)}" if covariates else ""
    yield f"Each row had {count(sweep.features, 'attribute')}{among}."


def _on_testing(sweep: Sweep) -> Iterator[str]:
    settings, splits = sweep.settings, sweep.cv.splits
    if sweep.held_out:
        rows = count(len(sweep.held_out.splits[0].test), "row")
        yield (
            f"{rows} {'of the test data were' if sweep.test_file else 'were set aside and'} "
            "scored once, after training on the others."
        )
    if settings.leave_out:
        yield (
            f"Each of the {len(splits)} values of '{settings.leave_out}' was left out in turn and "
            "tested on."
        )
    else:
        repeats = len(splits) // settings.folds
        yield (
            f"{'On those others we' if sweep.held_out else 'We'} used stratified "
            f"{settings.folds}-fold cross-validation, "
            f"{f'repeated {repeats} times' if repeats > 1 else 'run once'}."
        )
    origins = sweep.origins
    if sweep.protocol == "strict" and len(set(origins.groups)) < len(origins):
        together = "A patient's recordings" if origins.have_patients else "Alike or related rows"
        yield f"{together} were never divided between training and testing."
    if settings.protocol == "paper":
        yield "The order of the steps was that of the published paper."
    for one in sweep.evaluations:
        if one.strictness.leaks:
            yield (
                f"The scores of the {sweep.scored_on(one)} are optimistic: "
                f"{'; '.join(one.strictness.leaks)}."
            )


def _on_steps(sweep: Sweep, cite: References) -> Iterator[str]:
    settings, where = sweep.settings, {step.name: step.fitted_on for step in reversed(sweep.steps)}
    if settings.heads:
        yield (
            "Each network's features were replaced by the outputs of a softmax layer, fitted on "
            f"{where['Heads']}."
        )
    if selector := settings.selector:
        if isinstance(selector, PsoSettings):
            measure = (
                "the accuracy of a decision tree"
                if selector.fitness == "tree"
                else "a correlation merit"
            )
            how = (
                f"{selector.particles} particles, {selector.iterations} iterations, judged by "
                f"{measure}"
            )
        else:
            limits = {
                f"at most {selector.top}": selector.top,
                f"scores above {selector.threshold or 0:g}": selector.threshold,
            }
            how = ", ".join(words for words, limit in limits.items() if limit is not None)
        yield (
            f"Features were selected by {_SELECTIONS[selector.NAME]}{cite(selector.NAME)} ({how}) "
            "on "
            f"{where[f'{selector.NAME.upper()} selection']}, which kept {sweep.cv.features:,.0f} "
            "on average."
        )
    if sweep.has_gaps:
        is_filled = settings.smote or settings.fills_gaps
        yield (
            "Missing values were replaced by the training rows' mean or commonest value."
            if is_filled
            else "Missing values were left to the classifier."
        )
    if settings.smote:
        yield (
            f"Classes were balanced by SMOTE{cite('smote')} with "
            f"{count(settings.neighbors, 'neighbour')}, on {where['SMOTE']}."
        )


def _on_classifiers(sweep: Sweep, cite: References) -> Iterator[str]:
    settings = sweep.settings
    maker = {"fast": "ecg2arff", "sklearn": "scikit-learn", "weka": "Weka"}[settings.engine]
    names = [*settings.classifiers] or ["rf"]
    names = list(
        dict.fromkeys(
            [*(n for n in names if n != "vote"), *((*VOTERS, "vote") if "vote" in names else ())]
        )
    )
    described = [_described(name, settings, cite) for name in names]
    verb = "compared" if len(settings.candidates) > 1 else "used"
    own = " (the discriminant's was ecg2arff's)" if "lda" in names and maker != "ecg2arff" else ""
    *others, last = described
    yield f"We {verb} {''.join(f'{one}; ' for one in others)}{'and ' if others else ''}{last}."
    yield f"The implementation was {maker}'s{own}."
    if len(settings.candidates) > 1:
        reasons = {
            "largest": "the largest, as decided beforehand",
            "smallest": "the smallest that was not significantly worse than the best",
            "best": "the most accurate in cross-validation",
        }
        yield (
            f"The main result is that of {candidate_title(sweep.chosen)}, "
            f"{reasons[str(settings.choose)]}."
        )
    if sweep.is_corrected:
        yield f"It is corrected for that choice by a bootstrap{cite('optimism')}."


def _described(name: str, settings: SweepSettings, cite: References) -> str:
    if name != "rf":
        return _CLASSIFIERS.get(name, name) + (cite("lda") if name == "lda" else "")
    sizes = listed(map(str, settings.trees))
    forests = "random forests" if len(settings.trees) > 1 else "a random forest"
    return f"{forests}{cite('forest')} of {sizes} unpruned trees with entropy splits"


def _on_statistics(sweep: Sweep, cite: References) -> Iterator[str]:
    settings = sweep.settings
    if len(sweep.headline.splits) > 1:
        yield (
            "Scores are those of all tested rows together."
            if settings.leave_out
            else "Scores are means over the folds."
        )
    yield "Balanced accuracy and the area under the ROC curve weigh all classes equally."
    yield methods.on_intervals(sweep.origins, cite)
    if len(settings.classifiers) > 2:
        yield "Differences between classifiers allow for the number of pairs by Bonferroni's rule."
    if settings.by:
        yield f"Scores are also given by {listed(settings.by)}."
    if sweep.importances:
        yield (
            "An attribute's importance is the fall in the true class's probability when test rows "
            f"are given each other's values, measured with {measured_on(sweep)}."
        )
    yield from methods.on_shortcuts(sweep.shortcuts)


def _on_model(sweep: Sweep) -> Iterator[str]:
    yield (
        "The final model was fitted in the same way on all "
        f"{'training ' if sweep.held_out else ''}rows."
    )
    if sweep.protocol == "strict":
        yield (
            "Its probabilities were calibrated to the classes' real shares by a logistic fit to "
            "the predictions for test rows."
        )


def commands_to_repeat(sweeps: list[Sweep], command: str | None) -> list[str]:
    """Return the commands that made each input, and then the one that was typed."""
    files = [file for s in sweeps for file in (s.flow.source, s.flow.test) if file]
    lines = [line for file in files for line in _making(file)]
    return [*dict.fromkeys(lines), *([command] if command else [])]


def _making(file: InputFile) -> Iterator[str]:
    if not (made := file.provenance):
        return
    recipe, path = made.recipe, file.path or f"{file.history.name}.arff"
    # A file of 0.2.0 has only its recipe and its classes.
    plans = (word for plan in made.classes[:1] for word in class_words(plan))
    commands = made.commands or [
        ("extract", made.source, "--net", recipe.net, "--view", recipe.view, *plans)
    ]
    if file.history.is_held_out:  # which comes with the file of the training rows
        path = path.replace(".test.arff", ".arff")
    if not made.commands and made.role == "derived":
        path = f"{made.source}.arff"
    names = [*(f"{Path(path).stem}-step{n}.arff" for n in range(1, len(commands))), path]
    for (name, *words), source, output in zip(commands, [None, *names], names, strict=False):
        yield shell_line([name, *([source] if source else []), *words, "-o", output])
