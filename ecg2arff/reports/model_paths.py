"""Where a model may be written."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..files import free_path
from ..modelfiles.container import SUFFIX, TRAINED, peek_record
from ..ownership import check_replaceable
from .kinds import SWEEP, TUNING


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
