"""What all model files share: safetensors, a JSON record, and the sheets that were learned from.

Neither holds code, so reading a stranger's file runs none.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open

from ..classes import ClassPlan
from ..datasets.covariates import LearnedCovariate
from ..errors import FormatError
from ..recipe import Recipe
from ..sheets.inkprint import PRINT_BYTES
from ..sheets.page_formats import RevealingFormats
from ..tables.overlap import KnownSheets
from .familiarity import Familiarity
from .tensors import RECORD, SEAL, seal_of, write_tensors

FORMAT_VERSION = 3
SUFFIX = ".safetensors"
TRAINED, FINE_TUNED = "train", "finetune"
_FAMILIAR, _REVEALING = "familiar", "telltale"  # their tensors' prefixes
_Arrays = TypeVar("_Arrays")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelContent:
    """What a model of either kind knows of its features, its classes and its training sheets."""

    recipe: Recipe
    classes: tuple[str, ...]
    plans: tuple[ClassPlan, ...]
    seen: KnownSheets
    familiarity: Familiarity
    confounded_classes: tuple[str, ...]
    revealing_formats: RevealingFormats
    target: str = ""
    covariates: tuple[LearnedCovariate, ...] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def content(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(ModelContent)}

    def _write(
        self, path: Path, kind: str, record: Mapping[str, Any], tensors: Mapping[str, np.ndarray]
    ) -> None:
        shared_record = {
            "format": FORMAT_VERSION,
            "kind": kind,
            "recipe": self.recipe.record(),
            "classes": self.classes,
            "class_plans": list(map(asdict, self.plans)),
            "confounded_classes": self.confounded_classes,
            "target": self.target,
            "covariates": list(map(asdict, self.covariates)),
            "notes": self.notes,
        }
        shared = named_arrays(self.familiarity, _FAMILIAR) | named_arrays(
            self.revealing_formats, _REVEALING
        )
        shared["seen.sha256"] = _packed(list(map(bytes.fromhex, self.seen.images)), 32)
        shared["seen.inkprint"] = _packed(self.seen.prints, PRINT_BYTES)
        write_tensors(path, {**tensors, **shared}, {**shared_record, **record})


@dataclass(frozen=True, eq=False)
class ModelFile:
    """An open file."""

    record: dict[str, Any]
    _tensors: Any

    def tensor(self, name: str) -> np.ndarray:
        return self._tensors.get_tensor(name)

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._tensors.keys())  # noqa: SIM118

    def arrays(self, kind: type[_Arrays], prefix: str) -> _Arrays:
        """Undo `named_arrays`. A field that an earlier format lacks keeps its default."""
        names = {one.name: f"{prefix}.{one.name}" for one in fields(kind)}  # type: ignore[arg-type]
        return kind(**{own: self.tensor(name) for own, name in names.items() if self.has(name)})

    def content(self, sketches: Sequence[bytes] = ()) -> dict[str, Any]:
        """Return the fields of a ModelContent."""
        record, none = self.record, RevealingFormats.none()
        images = [row.tobytes().hex() for row in self.tensor("seen.sha256").reshape(-1, 32)]
        prints = [row.tobytes() for row in self.tensor("seen.inkprint").reshape(-1, PRINT_BYTES)]
        return {
            "recipe": Recipe.from_record(record["recipe"]),
            "classes": tuple(map(str, record["classes"])),
            "plans": tuple(ClassPlan(**plan) for plan in record["class_plans"]),
            "seen": KnownSheets(images, prints, sketches),
            "familiarity": self.arrays(Familiarity, _FAMILIAR),
            "confounded_classes": tuple(record["confounded_classes"]),
            "revealing_formats": self.arrays(RevealingFormats, _REVEALING)
            if self.has(_REVEALING)
            else none,
            "target": str(record.get("target", "")),
            "covariates": tuple(map(LearnedCovariate.from_record, record.get("covariates", ()))),
            "notes": record["notes"],
        }


@contextmanager
def open_model(path: Path, kind: str | None = None) -> Iterator[ModelFile]:
    """Whatever the block finds missing or misshapen becomes a FormatError."""
    if not path.is_file():
        raise FormatError(f"there is no model file {path}")
    try:
        with safe_open(path, "numpy") as tensors:
            record = json.loads((tensors.metadata() or {})[RECORD])
            if record["format"] > FORMAT_VERSION:
                raise FormatError(f"a newer ecg2arff wrote {path}; upgrade to read it")
            if kind not in (None, record["kind"]):
                raise FormatError(f"{path} is a model from {record['kind']}, not from {kind}")
            stored = ((name, tensors.get_tensor(name)) for name in tensors.keys())  # noqa: SIM118
            if record["format"] != 1 and record[SEAL] != seal_of(record, stored):
                raise FormatError(f"{path} is damaged; restore it from a copy, or train it again")
            yield ModelFile(record, tensors)
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError):
        if path.suffix == ".model":
            raise FormatError(
                f"{path} is for Weka; give the model beside it, in {SUFFIX}"
            ) from None
        makers = kind or f"{TRAINED} or {FINE_TUNED}"
        raise FormatError(f"{path} is not a whole model from ecg2arff {makers}") from None


def peek_record(path: Path) -> dict[str, Any]:
    """Return a model's record, or an empty one if the file is absent or no model."""
    with (
        suppress(OSError, SafetensorError, LookupError, ValueError),
        safe_open(path, "numpy") as file,
    ):
        record = json.loads((file.metadata() or {})[RECORD])
        if isinstance(record, dict) and record.get("format") in range(1, FORMAT_VERSION + 1):
            return record
    return {}


def named_arrays(arrays: Any, prefix: str) -> dict[str, np.ndarray]:
    """Return the tensors of a dataclass whose fields are all arrays."""
    return {f"{prefix}.{field.name}": getattr(arrays, field.name) for field in fields(arrays)}


def _packed(items: Sequence[bytes], size: int) -> np.ndarray:
    return np.frombuffer(b"".join(items), np.uint8).reshape(-1, size)
