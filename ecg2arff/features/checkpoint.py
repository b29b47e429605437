"""The file of a fine-tuned net: safetensors, with its recipe and the sheets that it saw."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ..classes import ClassPlan
from ..errors import FormatError
from ..files import atomic_path, fingerprint
from ..images.inkprint import PRINT_BYTES
from ..recipe import Recipe
from ..tables.overlap import is_among
from ..tables.table import Origin

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
BACKBONE, HEAD_WEIGHT, HEAD_BIAS = "backbone.", "head.weight", "head.bias"

_KEY = "ecg2arff"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`recipe` is that of the net before tuning. What it has seen includes the validation part.
    Of a group, only a digest of the name is kept.

    `weights` has the head, and for a fully tuned net the backbone, which `read` leaves on disk.
    """

    recipe: Recipe
    is_full: bool
    classes: tuple[str, ...]
    plans: tuple[ClassPlan, ...]
    weights: Mapping[str, np.ndarray]
    seen_images: Sequence[str]
    seen_prints: Sequence[bytes]
    seen_groups: Sequence[str]
    confounded_classes: tuple[str, ...] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)

    def class_outputs(self, pooled: np.ndarray) -> np.ndarray:
        # In double precision, so that a row's result does not depend on the others.
        logits = pooled @ self.weights[HEAD_WEIGHT].T.astype(float) + self.weights[HEAD_BIAS]
        return logits.astype(np.float32)

    def has_seen(self, origins: Sequence[Origin], groups: Sequence[str | None] = ()) -> np.ndarray:
        """Mark the sheets that it trained on, other pictures of them, and their group-mates."""
        is_seen = is_among(origins, self.seen_images, self.seen_prints)
        known = set(self.seen_groups)
        is_seen[[row for row, name in enumerate(groups) if name and fingerprint(name) in known]] = (
            True
        )
        return is_seen

    def write(self, path: Path) -> None:
        record = {
            "format": FORMAT_VERSION,
            "kind": "finetune",
            "tune": "full" if self.is_full else "head",
            "recipe": self.recipe.record(),
            "classes": self.classes,
            "class_plans": list(map(asdict, self.plans)),
            "confounded_classes": self.confounded_classes,
            "seen_groups": self.seen_groups,
            "notes": self.notes,
        }
        tensors = {
            **self.weights,
            "seen.sha256": _packed(list(map(bytes.fromhex, self.seen_images)), 32),
            "seen.inkprint": _packed(self.seen_prints, PRINT_BYTES),
        }
        write_tensors(path, tensors, {_KEY: json.dumps(record)})

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise FormatError(f"there is no model file {path}")
        try:
            with safe_open(path, "numpy") as file:
                record = json.loads((file.metadata() or {})[_KEY])
                if record["format"] > FORMAT_VERSION:
                    raise FormatError(f"a newer ecg2arff wrote {path}; upgrade to read it")
                return cls(
                    Recipe.from_record(record["recipe"]),
                    record["tune"] == "full",
                    tuple(record["classes"]),
                    tuple(ClassPlan(**plan) for plan in record["class_plans"]),
                    {name: file.get_tensor(name) for name in (HEAD_WEIGHT, HEAD_BIAS)},
                    [row.tobytes().hex() for row in file.get_tensor("seen.sha256")],
                    [row.tobytes() for row in file.get_tensor("seen.inkprint")],
                    tuple(record["seen_groups"]),
                    tuple(record["confounded_classes"]),
                    record["notes"],
                )
        except (SafetensorError, KeyError, TypeError, ValueError, AttributeError):
            raise FormatError(f"{path} is not a whole model from ecg2arff finetune") from None


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], metadata: dict[str, str]) -> None:
    # safetensors stores an array's memory as it lies, whatever its strides.
    in_order = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(in_order, metadata))


def _packed(items: Sequence[bytes], size: int) -> np.ndarray:
    return np.frombuffer(b"".join(items), np.uint8).reshape(-1, size)
