"""What fine-tuning leaves: the model, and its report in tables, plots and records."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..csvfiles import write_records
from ..evaluation.statistics.intervals import RATES, Interval
from ..evaluation.statistics.metrics import Scores
from ..extractors.nets.published import weights_in_words
from ..files import OUTPUT_FOLDER, StrPath, write_json, write_text
from ..modelfiles.container import FINE_TUNED
from ..models.finetune.results import Tuning
from .calibration import calibration_plot, calibration_record, calibration_table
from .export import write_exhibits, write_page
from .kinds import TUNING
from .methods import (
    Methods,
    markdown,
    on_data,
    on_intervals,
    on_pictures,
    on_shortcuts,
    on_software,
)
from .model import check_model_output, free_model_path, report_folder
from .no_trace import (
    confounded_column,
    confounded_sentences,
    headline_record,
    no_trace_sentence,
    shortcut_record,
    without_confounds_sentence,
)
from .plots import BLUE, NARROW, ORANGE, WIDE, Plot, confusion_plot, render, roc_plot
from .references import References
from .tables import (
    Cell,
    Number,
    ResultTable,
    accuracies_in_words,
    confusion_table,
    heading,
    percent,
)
from .tested_rows import TestedRows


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
    page, summary_file, predictions, methods_file = (folder / name for name in TUNING.files)
    content = summary(tuning, command)
    write_json(summary_file, content)
    tables, plots = [], tuning_plots(tuning)
    if tuning.scores and tuning.calibration:
        counts = tuning.scores.confusions[0]
        confusion = confusion_table("Confusion matrix", tuning.classes, counts, 0, context(tuning))
        folds = Scores(
            [tuning.sheets.y[s.test] for s in tuning.splits],
            [fit.probabilities for fit in tuning.fits],
        )
        tested = TestedRows.of(tuning.sheets.origins, tuning.classes, tuning.splits, folds)
        calibration = calibration_table(tuning.calibration, context(tuning))
        tables = [
            class_table(tuning),
            confusion,
            calibration,
            *tested.error_tables(context(tuning)),
        ]
        write_records(predictions, list(tested.records()))
    methods, commands = _methods(tuning), [command] if command else []
    write_text(methods_file, markdown([methods], commands))
    write_exhibits(tables, plots, folder)
    write_page(
        page,
        "tuning.html",
        tuning=tuning,
        headline=headline_sentence(tuning),
        no_trace=no_trace_sentence(tuning.shortcuts.intervals, tuning.shortcuts.title)
        if tuning.shortcuts
        else "",
        method=method_sentence(tuning),
        warnings=warnings(tuning),
        tables={table.name: table for table in tables},
        methods=[methods],
        commands=commands,
        plots={plot.name: plot for plot in plots},
        **{key: content[key] for key in ("settings", "versions")},
    )


def default_model_path(tuning: Tuning, folder: Path) -> Path:
    """Return <source>-<net>-<view>.safetensors, numbered if that is another model."""
    head = "" if tuning.settings.is_full else "-head"
    return free_model_path(folder, tuning.sheets.name + head, tuning.key)


def _methods(tuning: Tuning) -> Methods:
    cite, sheets, settings, recipe = References(), tuning.sheets, tuning.settings, tuning.recipe
    data = [
        *on_data(tuning.flow, sheets.origins, sheets.class_counts, "class"),
        *on_pictures(recipe, tuning.flow.source.signal_files > 0),
    ]
    training = [
        f"We trained the network {recipe.net}{cite(recipe.architecture)}, starting from "
        f"{weights_in_words(recipe)}: "
        f"{settings.describe()}.",
        f"Training ran on the {tuning.final.device}, and epoch {tuning.final.curves.kept_epoch} "
        "was kept.",
    ]
    if tuning.final.curves.validation_loss:
        training.append(
            f"{settings.validation:.0%} of the training sheets served only to watch the loss."
        )
    testing = (
        [f"It was tested as follows: {tuning.scoring}.", on_intervals(sheets.origins, cite)]
        if tuning.scores
        else ["It was not tested."]
    )
    software = on_software(tuning.versions, settings.seed)
    return Methods.of(
        tuning.title, [data, [*training, *testing, *on_shortcuts(tuning.shortcuts), software]], cite
    )


FORMAT_VERSION = 1


def headline_sentence(tuning: Tuning) -> str:
    if not tuning.scores:
        return "No sheet was held out, so this net has no score."
    found = tuning.figures
    return (
        f"{accuracies_in_words(found.accuracy, found.overall['balanced_accuracy'])}. "
        f"{tuning.scoring}. "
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
    named += [("Mean of the classes", sizes.sum(), found.overall)]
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
    return {
        "net": tuning.recipe.net,
        **_flattened(found.overall),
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
        "calibration": tuning.calibration and calibration_record(tuning.calibration),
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
    if (scores := tuning.scores) and tuning.calibration:

        def title(what: str) -> list[str]:
            return [f"{what}, {tuning.recipe.net}: {tuning.title}", tuning.scoring]

        plots += [
            confusion_plot(title("Confusion matrix"), tuning.classes, scores.confusions[0]),
            roc_plot(title("ROC curves"), tuning.classes, scores),
            calibration_plot(tuning.calibration, tuning.classes, [tuning.title, tuning.scoring]),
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
                axes.plot(
                    epochs,
                    curves.validation_loss,
                    "s--",
                    markersize=3,
                    color=ORANGE,
                    label="Validation",
                )
            axes.axvline(curves.kept_epoch, linestyle=":", color="0.5", label="Kept")
            axes.set(
                title=name if len(runs) > 1 else "",
                xlabel="Epoch",
                ylabel="Cross-entropy",
                ylim=(0, None),
            )
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        figure.axes[0].legend()

    title = [f"Loss curves, {tuning.recipe.net}: {tuning.title}"]
    return render("loss", title, (WIDE if columns > 1 else 1.2 * NARROW, 2.6 * rows), draw)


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
                fmt="osD^vPX"[nets.index(net) % 7],
                capsize=3,
                color=f"C{nets.index(net)}",
                label=net,
            )
        for classes, axes in panels.items():
            axes.set(title=f"{classes} classes" if len(tasks) > 1 else "", xlim=(0, 1.15 * slowest))
            axes.set(xlabel="Milliseconds an image", ylabel="Accuracy %, with 95% interval")
            axes.legend()

    first = tunings[0]
    title = [
        f"Accuracy against time on {first.final.device}: {first.title}",
        first.strictness.label,
    ]
    return render("speed", title, (WIDE if len(tasks) > 1 else 1.2 * NARROW, 2.6), draw)
