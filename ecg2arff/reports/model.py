"""Where a model may be written, and what `train` leaves: it, Weka's copy and its report."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ..files import OUTPUT_FOLDER, StrPath, atomic_path, file_digest, free_path
from ..modelfiles.container import SUFFIX, TRAINED, peek_record
from ..models.train import Training
from ..ownership import check_replaceable
from .kinds import SWEEP, TUNING
from .sweep import write_results

logger = logging.getLogger(__name__)

_WEKA_DIGEST = "weka_model_sha256"


def write_model(
    training: Training, path: StrPath | None = None, command: str | None = None
) -> list[Path]:
    """Write the model, any .model, and the report into NAME-report. Return the paths."""
    path = Path(path) if path else default_model_path(training, OUTPUT_FOLDER)
    model, weka_model, weka_path = training.model, training.weka_model, weka_model_path(path)
    check_trained_output(path, weka_model is not None)
    if weka_model is not None:
        with atomic_path(weka_path) as scratch:
            scratch.write_bytes(weka_model)
        model = replace(model, notes={**model.notes, _WEKA_DIGEST: file_digest(weka_path)})
    elif _has_weka_model(path):  # which would pass for this model's
        weka_path.unlink()
        logger.warning("Removed %s, Weka's copy of the model that is being replaced", weka_path)
    model.write(path)
    page, *_ = write_results(training.sweep, report_folder(path), command, is_model=True)
    return [path, *[weka_path] * (weka_model is not None), page]


def check_trained_output(path: Path, with_weka_model: bool, inputs: Iterable[Path] = ()) -> None:
    check_model_output(path, TRAINED, inputs)
    if with_weka_model:
        check_replaceable(weka_model_path(path), lambda _: _has_weka_model(path), inputs)


def default_model_path(training: Training, folder: Path) -> Path:
    """Return <name>-<classifier>.safetensors, numbered if that is another model."""
    sweep = training.sweep
    task = f"-{sweep.settings.classes.task}class" * (sweep.settings.classes.task in (2, 3))
    return free_model_path(
        folder,
        f"{sweep.dataset}{task}-{sweep.chosen}",
        training.model.notes["key"],
        weka_model_path,
    )


def weka_model_path(path: Path) -> Path:
    stem = path.name.removesuffix(SUFFIX)
    return path.with_name(
        f"{stem.removesuffix('.model')}.weka.model" if stem.endswith(".model") else f"{stem}.model"
    )


def _has_weka_model(path: Path) -> bool:
    """Tell whether the .model beside a model is the one that was written with it."""
    beside, recorded = weka_model_path(path), peek_record(path).get("notes", {}).get(_WEKA_DIGEST)
    return beside.is_file() and recorded == file_digest(beside)


def report_folder(model: Path) -> Path:
    return model.with_name(f"{model.name.removesuffix(SUFFIX)}-report")


def check_model_output(path: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    check_replaceable(path, lambda model: peek_record(model).get("kind") == kind, inputs)
    (SWEEP if kind == TRAINED else TUNING).check(report_folder(path), inputs)


def free_model_path(folder: Path, stem: str, key: str, *companions: Callable[[Path], Path]) -> Path:
    """Return <stem>.safetensors, numbered past other models and what they have left."""
    return free_path(
        folder,
        stem,
        SUFFIX,
        lambda path: peek_record(path).get("notes", {}).get("key") == key,
        lambda path: (beside(path) for beside in (report_folder, *companions)),
    )
