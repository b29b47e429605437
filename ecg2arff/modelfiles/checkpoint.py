"""The file of a fine-tuned net."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import ClassPlan
from ..inputs.sheets.page_formats import TelltaleFormats
from ..recipe import Recipe
from ..tables.overlap import KnownSheets
from ..tables.rows import Origin
from .container import FINE_TUNED, TELLTALE, ModelFile, named_arrays, open_model, write_model_file
from .familiarity import FAMILIAR, Familiarity

BACKBONE, HEAD_WEIGHT, HEAD_BIAS = "backbone.", "head.weight", "head.bias"
_SKETCHES, _SKETCH_ENDS = "seen.sketches", "seen.sketch_ends"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`recipe` is that of the net before tuning. What it has seen includes the validation part.

    Of a group, only a digest of the name is kept. It has sketches, since scoring its features on
    an altered copy would leak.

    `weights` has the head, and for a fully tuned net the backbone, which `read` leaves on disk.
    """

    recipe: Recipe
    is_full: bool
    classes: tuple[str, ...]
    plans: tuple[ClassPlan, ...]
    weights: Mapping[str, np.ndarray]
    seen: KnownSheets
    seen_groups: Sequence[str]
    familiarity: Familiarity
    confounded_classes: tuple[str, ...] = ()
    telltales: TelltaleFormats = field(default_factory=TelltaleFormats.none)
    notes: Mapping[str, Any] = field(default_factory=dict)

    def class_outputs(self, pooled: np.ndarray) -> np.ndarray:
        # In double precision, so that a row's result does not depend on the others.
        logits = pooled @ self.weights[HEAD_WEIGHT].T.astype(float) + self.weights[HEAD_BIAS]
        return logits.astype(np.float32)

    def has_seen(self, origins: Sequence[Origin]) -> np.ndarray:
        """Mark the sheets that it trained on, other pictures of them, and their group-mates."""
        known = set(self.seen_groups)
        return self.seen.includes(origins) | [not known.isdisjoint(o.patients) for o in origins]

    def write(self, path: Path) -> None:
        record = {
            "tune": "full" if self.is_full else "head",
            "confounded_classes": self.confounded_classes,
            "seen_groups": self.seen_groups,
            "notes": self.notes,
        }
        familiar = named_arrays(self.familiarity, FAMILIAR)
        tensors = {**self.weights, **familiar, **named_arrays(self.telltales, TELLTALE)}
        tensors[_SKETCHES] = np.frombuffer(b"".join(self.seen.sketches), np.uint8)
        tensors[_SKETCH_ENDS] = np.cumsum(list(map(len, self.seen.sketches)), dtype=np.int64)
        write_model_file(
            path, FINE_TUNED, self.recipe, self.classes, self.plans, self.seen, record, tensors
        )

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with open_model(path, FINE_TUNED) as file:
            return cls(
                file.recipe,
                file.record["tune"] == "full",
                file.classes,
                file.plans,
                {name: file.tensor(name) for name in (HEAD_WEIGHT, HEAD_BIAS)},
                replace(file.seen, sketches=_sketches(file)),
                tuple(file.record["seen_groups"]),
                file.arrays(Familiarity, FAMILIAR),
                tuple(file.record["confounded_classes"]),
                file.telltales,
                file.record["notes"],
            )


def _sketches(file: ModelFile) -> list[bytes]:
    if not file.has(_SKETCHES):
        return []
    parts = np.split(file.tensor(_SKETCHES), file.tensor(_SKETCH_ENDS))
    return [part.tobytes() for part in parts[:-1]]
