"""What a sweep found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .folds import Split
from .metrics import CLASS_METRICS, METRICS, Estimate, Scores
from .settings import SweepSettings


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The scores of each forest size on one table.

    `protocol` is "strict" only if nothing leaked from test rows; otherwise `caveat` says what did.
    """

    dataset: str
    synthetic_sheets: bool
    class_counts: dict[str, int]
    features: int
    settings: SweepSettings
    protocol: str
    caveat: str | None
    splits: Sequence[Split]
    scores: dict[int, Scores]
    versions: dict[str, str]
    key: str

    def __repr__(self) -> str:
        return f"<Sweep of {self.title}>"

    @property
    def title(self) -> str:
        return f"{self.dataset}{' (SYNTHETIC sheets)' if self.synthetic_sheets else ''}"

    @property
    def method(self) -> str:
        settings = self.settings
        protocol = self.protocol if self.caveat is None else f"{self.protocol}, NOT strict"
        smote = "SMOTE in each training fold" if settings.smote else "no SMOTE"
        design = f"{settings.folds} folds x {settings.repeats}"
        return f"Protocol {protocol}; {design}; {smote}; {settings.engine} engine"

    @property
    def tested_classes(self) -> dict[int, str]:
        """The classes that have rows, by their index in the scores."""
        return {i: label for i, (label, rows) in enumerate(self.class_counts.items()) if rows}

    @property
    def results(self) -> list[dict[str, Any]]:
        """One JSON-ready record a forest size, with scores as fractions."""
        about = {
            "dataset": self.dataset,
            "protocol": self.protocol,
            "synthetic_sheets": self.synthetic_sheets,
        }
        return [
            {"trees": trees, **self._record(scores), **about}
            for trees, scores in self.scores.items()
        ]

    def _record(self, scores: Scores) -> dict[str, Any]:
        per_class = {
            label: _flattened({m: scores.class_estimate(m, index) for m in CLASS_METRICS})
            for index, label in self.tested_classes.items()
        }
        return _flattened({m: scores.estimate(m) for m in METRICS}) | {"per_class": per_class}


def _flattened(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {
        key: None if math.isnan(value) else value
        for name, (mean, std) in estimates.items()
        for key, value in ((name, mean), (f"{name}_std", std))
    }
