"""The file of a fine-tuned net."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..datasets.patients import keyed
from ..tables.origins import Origin
from .container import FINE_TUNED, ModelContent, ModelFile, open_model

BACKBONE, HEAD_WEIGHT, HEAD_BIAS = "backbone.", "head.weight", "head.bias"
_SKETCHES, _SKETCH_ENDS = "seen.sketches", "seen.sketch_ends"


@dataclass(frozen=True, eq=False, repr=False)
class Checkpoint(ModelContent):
    """`recipe` is that of the net before tuning. What it has seen includes the validation part.

    Of a patient, only the pseudonym is kept. It has sketches, since scoring its features on
    an altered copy would leak.

    `weights` has the head, and for a fully tuned net the backbone, which `read` leaves on disk.
    """

    is_full: bool
    weights: Mapping[str, np.ndarray]
    seen_groups: Sequence[str]

    def class_outputs(self, pooled: np.ndarray) -> np.ndarray:
        # In double precision, so that a row's result does not depend on the others.
        logits = pooled @ self.weights[HEAD_WEIGHT].T.astype(float) + self.weights[HEAD_BIAS]
        return logits.astype(np.float32)

    @property
    def seen_patients(self) -> set[str]:
        """Format 1 has plain digests, from which pseudonyms follow."""
        return {one if one.startswith("p") else keyed(one) for one in self.seen_groups}

    def has_seen(self, origins: Sequence[Origin]) -> np.ndarray:
        """Mark the sheets that it trained on, other pictures of them, and their group-mates."""
        known = self.seen_patients if any(origin.patients for origin in origins) else set()
        return self.seen.includes(origins) | [not known.isdisjoint(o.patients) for o in origins]

    def write(self, path: Path) -> None:
        record = {"tune": "full" if self.is_full else "head", "seen_groups": self.seen_groups}
        tensors = {**self.weights, _SKETCHES: np.frombuffer(b"".join(self.seen.sketches), np.uint8)}
        tensors[_SKETCH_ENDS] = np.cumsum(list(map(len, self.seen.sketches)), dtype=np.int64)
        self._write(path, FINE_TUNED, record, tensors)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        with open_model(path, FINE_TUNED) as file:
            head = {name: file.tensor(name) for name in (HEAD_WEIGHT, HEAD_BIAS)}
            is_full, groups = file.record["tune"] == "full", tuple(file.record["seen_groups"])
            return cls(is_full, head, groups, **file.content(_sketches(file)))


def _sketches(file: ModelFile) -> list[bytes]:
    if not file.has(_SKETCHES):
        return []
    parts = np.split(file.tensor(_SKETCHES), file.tensor(_SKETCH_ENDS))
    return [part.tobytes() for part in parts[:-1]]
