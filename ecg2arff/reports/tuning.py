"""The files that fine-tuning leaves: the model, and a folder with its report."""

from pathlib import Path

from ..csvfiles import write_csv
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..modelfiles.container import FINE_TUNED
from ..models.finetune.results import Tuning
from . import tuning_tables
from .export import write_exhibits, write_page
from .kinds import TUNING
from .model_paths import check_model_output, free_model_path, report_folder
from .no_trace import no_trace_sentence
from .tables import confusion_table
from .tuning_plots import tuning_plots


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
    summary = tuning_tables.summary(tuning, command)
    write_json(summary_file, summary)
    tables, plots = [], tuning_plots(tuning)
    if tuning.scores:
        counts, context = tuning.scores.confusions[0], tuning_tables.context(tuning)
        confusion = confusion_table("Confusion matrix", tuning.classes, counts, 0, context)
        tables = [tuning_tables.class_table(tuning), confusion]
        _write_predictions(tuning, predictions)
    write_exhibits(tables, plots, folder)
    write_page(
        page,
        "tuning.html",
        tuning=tuning,
        headline=tuning_tables.headline(tuning),
        no_trace=no_trace_sentence(tuning.shortcuts) if tuning.shortcuts else "",
        method=tuning_tables.method(tuning),
        warnings=tuning_tables.warnings(tuning),
        tables=tables[:1],
        plots={plot.name: plot for plot in plots},
        **{key: summary[key] for key in ("command", "settings", "versions")},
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
            tuning_tables.FORMAT_VERSION,
        )
        for split, fit in zip(tuning.splits, tuning.fits, strict=True)
        for row, shares in zip(split.test, fit.probabilities, strict=True)
    )
    header = ["path", "label", "predicted", "fold", *(f"p_{label}" for label in classes), "format"]
    write_csv(path, header, rows)
