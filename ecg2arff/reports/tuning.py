"""What fine-tuning leaves: the model, and its report in tables, plots and records."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..csvfiles import write_csv
from ..evaluation.statistics.intervals import RATES, Interval
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..modelfiles.container import FINE_TUNED
from ..models.finetune.results import Tuning
from .export import write_exhibits, write_page
from .kinds import TUNING
from .model import check_model_output, free_model_path, report_folder
from .no_trace import (
    confounded_column,
    confounded_sentences,
    headline_record,
    no_trace_sentence,
    shortcut_record,
    without_confounds_sentence,
)
from .plots import BLUE, ORANGE, Plot, confusion_plot, render, roc_plot
from .tables import Cell, Number, ResultTable, confusion_table, heading, percent


def write_tuning(
    tuning: Tuning, path: StrPath | None = None, command: str | None = None
) -> list[Path]:
    """Write the model, and its report into NAME-report beside it. Return the paths."""
    path = Path(path) if path else default_model_path(tuning, OUTPUT_FOLDER)
    check_model_output(path, FINE_TUNED)
    tuning.model.write(path)
    with TUNING.filling(report_folder(path), tuning.key) as scratch:
        _write_report(tuning, scratch, command)
    files = (report_folder(path) / name for name in TUNING.files)
    return [path, *filter(Path.exists, files)]


def _write_report(tuning: Tuning, folder: Path, command: str | None) -> None:
    page, summary_file, predictions = (folder / name for name in TUNING.files)
    content = summary(tuning, command)
    write_json(summary_file, content)
    tables, plots = [], tuning_plots(tuning)
    if tuning.scores:
        counts = tuning.scores.confusions[0]
        confusion = confusion_table("Confusion matrix", tuning.classes, counts, 0, context(tuning))
        tables = [class_table(tuning), confusion]
        _write_predictions(tuning, predictions)
    write_exhibits(tables, plots, folder)
    write_page(
        page,
        "tuning.html",
        tuning=tuning,
        headline=headline_sentence(tuning),
        no_trace=no_trace_sentence(tuning.shortcuts.scores, tuning.shortcuts.title)
        if tuning.shortcuts
        else "",
        method=method_sentence(tuning),
        warnings=warnings(tuning),
        tables=tables[:1],
        plots={plot.name: plot for plot in plots},
        **{key: content[key] for key in ("command", "settings", "versions")},
    )


def default_model_path(tuning: Tuning, folder: Path) -> Path:
    """Return <source>-<net>-<view>.safetensors, numbered if that is another model."""
    head = "" if tuning.settings.is_full else "-head"
    return free_model_path(folder, tuning.sheets.name + head, tuning.key)


def _write_predictions(tuning: Tuning, path: Path) -> None:
    origins, labels, classes = tuning.sheets.origins, tuning.sheets.labels, tuning.classes
    rows = (
        (
            origins[row].path,
            labels[row],
            classes[shares.argmax()],
            split.fold,
            *shares.round(6).tolist(),
            FORMAT_VERSION,
        )
        for split, fit in zip(tuning.splits, tuning.fits, strict=True)
        for row, shares in zip(split.test, fit.probabilities, strict=True)
    )
    header = ["path", "label", "predicted", "fold", *(f"p_{label}" for label in classes), "format"]
    write_csv(path, header, rows)


FORMAT_VERSION = 1


def headline_sentence(tuning: Tuning) -> str:
    if not tuning.scores:
        return "No sheet was held out, so this net has no score."
    found = tuning.figures
    accuracy, balanced = (percent(one) for one in (found.accuracy, found.equal["sensitivity"]))
    return (
        f"{accuracy.value:.1f}% accuracy (95% interval {accuracy.low:.1f} to {accuracy.high:.1f}), "
        f"{balanced.value:.1f}% balanced. {tuning.scoring}. "
        + without_confounds_sentence(tuning.shortcuts, tuning.figures_without_confounds)
    ).rstrip()


def method_sentence(tuning: Tuning) -> str:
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


def tuning_plots(tuning: Tuning) -> list[Plot]:
    plots = [_loss_plot(tuning)]
    if scores := tuning.scores:

        def title(what: str) -> list[str]:
            return [f"{what}, {tuning.recipe.net}: {tuning.title}", tuning.scoring]

        plots += [
            confusion_plot(title("Confusion matrix"), tuning.classes, scores.confusions[0]),
            roc_plot(title("ROC curves"), tuning.classes, scores),
            speed_plot([tuning]),
        ]
    return plots


def _loss_plot(tuning: Tuning) -> Plot:
    runs = tuning.curves
    columns = min(len(runs), 3)
    rows = -(-len(runs) // columns)

    def draw(figure: Figure) -> None:
        for position, (name, curves) in enumerate(runs.items(), start=1):
            axes = figure.add_subplot(rows, columns, position)
            epochs = np.arange(len(curves.train_loss)) + 1
            axes.plot(epochs, curves.train_loss, ".-", color=BLUE, label="Training")
            if curves.validation_loss:
                axes.plot(epochs, curves.validation_loss, ".-", color=ORANGE, label="Validation")
            axes.axvline(curves.kept_epoch, linestyle=":", color="0.5", label="Kept")
            axes.set(title=name, xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, None))
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        figure.axes[0].legend()

    title = [f"Loss curves, {tuning.recipe.net}: {tuning.title}"]
    return render("loss", title, (max(6.5, 3.5 * columns), 1 + 3 * rows), draw)


def speed_plot(tunings: Sequence[Tuning]) -> Plot:
    """One panel for each number of classes."""
    tasks = list(dict.fromkeys(len(tuning.classes) for tuning in tunings))
    slowest = 1000 * max(tuning.seconds_an_image for tuning in tunings)
    nets = list(dict.fromkeys(tuning.recipe.net for tuning in tunings))

    def draw(figure: Figure) -> None:
        panels = dict(zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True))
        for tuning in tunings:
            accuracy, net = percent(tuning.figures.accuracy), tuning.recipe.net
            spread = [[accuracy.value - accuracy.low], [accuracy.high - accuracy.value]]
            panels[len(tuning.classes)].errorbar(
                1000 * tuning.seconds_an_image,
                accuracy.value,
                spread,
                fmt="o",
                capsize=3,
                color=f"C{nets.index(net)}",
                label=net,
            )
        for classes, axes in panels.items():
            axes.set(title=f"{classes} classes", xlim=(0, 1.15 * slowest))
            axes.set(xlabel="Milliseconds an image", ylabel="Accuracy %, with 95% interval")
            axes.legend(fontsize=8)

    first = tunings[0]
    title = [
        f"Accuracy against time on {first.final.device}: {first.title}",
        first.strictness.label,
    ]
    return render("speed", title, (max(6.5, 3.8 * len(tasks)), 4), draw)
