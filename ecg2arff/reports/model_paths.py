"""Where a model may be written."""

from collections.abc import Callable
from pathlib import Path

from ..errors import OptionError
from ..features.modelfiles import SUFFIX, peek_record
from ..files import check_writable, free_path


def report_folder(model: Path) -> Path:
    return model.with_name(f"{model.name.removesuffix(SUFFIX)}-report")


def check_model_output(path: Path, kind: str) -> None:
    """A model may replace only one of its kind: a slip must not cost someone their weights."""
    check_writable(report_folder(path))
    if path.exists() and peek_record(path).get("kind") != kind:
        raise OptionError(f"-o {path} would overwrite a file that is no model from {kind}")


def free_model_path(folder: Path, stem: str, key: str, *companions: Callable[[Path], Path]) -> Path:
    """Return <stem>.safetensors, numbered past other models and what they have left."""

    def is_free_or_same(path: Path) -> bool:
        if path.exists():
            return peek_record(path).get("notes", {}).get("key") == key
        return not any(beside(path).exists() for beside in (report_folder, *companions))

    return free_path(folder, stem, SUFFIX, is_free_or_same)
