"""The folder that a sweep leaves."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..csvfiles import write_csv
from ..evaluation.metrics import CLASS_METRICS, METRICS
from ..evaluation.results import Sweep
from ..files import OUTPUT_FOLDER, StrPath, atomic_path, fingerprint, free_path
from . import plots

FORMAT_VERSION = 1
_SUMMARY = "results.json"


def summary(sweeps: list[Sweep]) -> dict[str, Any]:
    """Return the content of results.json. The run is strict only if every sweep is."""
    protocols = {sweep.protocol for sweep in sweeps}
    return {
        "format": FORMAT_VERSION,
        "protocol": protocols.pop() if len(protocols) == 1 else "mixed",
        "synthetic_sheets": any(sweep.synthetic_sheets for sweep in sweeps),
        "results": [record for sweep in sweeps for record in sweep.results],
        "datasets": [
            {
                "dataset": sweep.dataset,
                "protocol": sweep.protocol,
                "caveat": sweep.caveat,
                "classes": sweep.class_counts,
                "features": sweep.features,
            }
            for sweep in sweeps
        ],
        "settings": json.loads(json.dumps(asdict(sweeps[0].settings), default=os.fspath)),
        "versions": sweeps[0].versions,
        "key": _key(sweeps),
    }


def write_results(sweeps: Sweep | list[Sweep], folder: StrPath | None = None) -> list[Path]:
    """Write the summary, per-fold scores and plots of one call's sweeps. Return the files."""
    sweeps = [sweeps] if isinstance(sweeps, Sweep) else sweeps
    folder = Path(folder) if folder else default_folder(sweeps, OUTPUT_FOLDER)
    summary_path, folds_path, plot_path = (
        folder / name for name in (_SUMMARY, "folds.csv", "boxplot.png")
    )
    with atomic_path(summary_path) as scratch:
        scratch.write_text(json.dumps(summary(sweeps), indent=2) + "\n", encoding="utf-8")
    records = [record for sweep in sweeps for record in _fold_records(sweep)]
    columns = list(dict.fromkeys(column for record in records for column in record))
    write_csv(folds_path, columns, ([_cell(record.get(c)) for c in columns] for record in records))
    plots.save(plots.box_plot(sweeps), plot_path)
    return [summary_path, folds_path, plot_path]


def _key(sweeps: list[Sweep]) -> str:
    return fingerprint([sweep.key for sweep in sweeps])


def default_folder(sweeps: list[Sweep], parent: Path) -> Path:
    """Return <dataset>-sweep in `parent`, numbered if that holds another sweep."""

    def is_free_or_same_sweep(folder: Path) -> bool:
        try:
            return json.loads((folder / _SUMMARY).read_bytes())["key"] == _key(sweeps)
        except (OSError, ValueError, KeyError, TypeError):
            return not folder.exists()

    stem = sweeps[0].dataset + (f"-and-{len(sweeps) - 1}-more" if len(sweeps) > 1 else "")
    if any(sweep.synthetic_sheets for sweep in sweeps) and "synthetic" not in stem:
        stem = f"synthetic-{stem}"
    return free_path(parent, f"{stem}-sweep", "", is_free_or_same_sweep)


def _fold_records(sweep: Sweep) -> Iterator[dict[str, object]]:
    for trees, scores in sweep.scores.items():
        for index, split in enumerate(sweep.splits):
            yield {
                "dataset": sweep.title,
                "protocol": sweep.protocol,
                "engine": sweep.settings.engine,
                "trees": trees,
                "run": split.run,
                "fold": split.fold,
                "train_rows": len(split.train),
                "test_rows": len(split.test),
                **{metric: float(scores.by_fold[metric][index]) for metric in METRICS},
                **{
                    f"{metric}_{label}": float(scores.by_class[metric][index, class_index])
                    for class_index, label in sweep.tested_classes.items()
                    for metric in CLASS_METRICS
                },
                "format": FORMAT_VERSION,
            }


def _cell(value: object) -> object:
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else value
