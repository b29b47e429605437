"""Fine-tuning's results as tables, sentences and records."""

import math
from dataclasses import asdict
from typing import Any

from ..evaluation.statistics.intervals import RATES, Interval
from ..models.finetune.results import Tuning
from .no_trace import (
    confounded_column,
    confounded_sentences,
    headline_record,
    shortcut_record,
    without_confounds_sentence,
)
from .tables import Cell, Number, ResultTable, heading, percent

FORMAT_VERSION = 1


def headline(tuning: Tuning) -> str:
    if not tuning.scores:
        return "No sheet was held out, so this net has no score."
    found = tuning.figures
    accuracy, balanced = (percent(one) for one in (found.accuracy, found.equal["sensitivity"]))
    return (
        f"{accuracy.value:.1f}% accuracy (95% interval {accuracy.low:.1f} to {accuracy.high:.1f}), "
        f"{balanced.value:.1f}% balanced. {tuning.scoring}. "
        + without_confounds_sentence(tuning.shortcuts, tuning.figures_without_confounds)
    ).rstrip()


def method(tuning: Tuning) -> str:
    recipe, curves = tuning.recipe, tuning.final.curves
    steps = "".join(f", {step}" for step in recipe.preprocess)
    return (
        f"{recipe.net} on the {recipe.view} view{steps}: {tuning.settings.describe()}. "
        f"The model has epoch {curves.kept_epoch} of {len(curves.train_loss)}, and saw "
        f"{len(tuning.model.seen.images):,} distinct sheets. One picture takes it "
        f"{1000 * tuning.seconds_an_image:.0f} ms on {tuning.final.device}."
    )


def warnings(tuning: Tuning) -> list[str]:
    leaks = [f"{tuning.scoring}: {leak}." for leak in tuning.strictness.leaks]
    return leaks + confounded_sentences(tuning.shortcuts)


def context(tuning: Tuning) -> dict[str, str]:
    return {"Dataset": tuning.title, "Scored by": tuning.scoring}


def class_table(tuning: Tuning, narrow: bool = False) -> ResultTable:
    """For a `narrow` medium, only sensitivity and F1 are given."""
    assert tuning.scores
    shown = ("sensitivity", "f1") if narrow else RATES
    found, sizes = tuning.figures, tuning.scores.confusions[0].sum(axis=1)
    named = [(tuning.classes[c], sizes[c], rates) for c, rates in found.by_class.items()]
    extra_header, extra_cells = confounded_column(tuning.shortcuts, [name for name, _, _ in named])
    named += [("Mean of the classes", sizes.sum(), found.equal)]
    named += [("Mean by class size", sizes.sum(), found.weighted)]
    blank: list[Cell] = [""] * len(extra_header)
    rows: list[list[Cell]] = [
        [name, Number(size, 0), *(percent(rates[rate]) for rate in shown), *extra]
        for (name, size, rates), extra in zip(named, [*extra_cells, blank, blank], strict=True)
    ]
    header = ["Class", "Sheets", *map(heading, shown), *extra_header]
    return ResultTable("classes", "By class, with 95% intervals", header, rows, context(tuning))


def record(tuning: Tuning) -> dict[str, Any]:
    """Return the scores as fractions. The overall rates weigh all classes equally."""
    assert tuning.scores
    found = tuning.figures
    overall = {"accuracy": found.accuracy, "balanced_accuracy": found.equal["sensitivity"]}
    return {
        "net": tuning.recipe.net,
        **_flattened(overall | found.equal),
        "kappa": tuning.scores.estimate("kappa").mean,
        "weighted": _flattened(found.weighted),
        "per_class": {tuning.classes[c]: _flattened(rates) for c, rates in found.by_class.items()},
        "confusion": tuning.scores.confusions[0].tolist(),
        "test_sheets": len(tuning.test_rows),
        "scored_by": tuning.scored_by,
        "protocol": tuning.strictness.protocol,
        "seconds_an_image": tuning.seconds_an_image,
    }


def summary(tuning: Tuning, command: str | None) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "protocol": tuning.strictness.protocol,
        "synthetic_sheets": tuning.sheets.from_synthetic_sheets,
        "results": [record(tuning)] if tuning.scores else [],
        "classes": tuning.sheets.class_counts,
        "without_confounds": headline_record(tuning.figures_without_confounds),
        **shortcut_record(tuning.shortcuts),
        "curves": {name: asdict(curves) for name, curves in tuning.curves.items()},
        "device": tuning.final.device,
        "recipe": tuning.recipe.record(),
        "settings": asdict(tuning.settings),
        "command": command,
        "versions": tuning.versions,
        "key": tuning.key,
    }


def _flattened(found: dict[str, Interval]) -> dict[str, Any]:
    known = {name: one for name, one in found.items() if not math.isnan(one.value)}
    values = {name: known[name].value if name in known else None for name in found}
    return values | {f"{name}_interval": [one.low, one.high] for name, one in known.items()}
