"""What a sweep found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .comparison import SIGNIFICANCE, corrected_t_test
from .folds import Split
from .metrics import CLASS_METRICS, METRICS, Estimate, Scores
from .settings import SweepSettings


class Standing(NamedTuple):
    """What scores are worth: "strict", or else "paper", "ungrouped" or "leaky", with the leaks."""

    protocol: str
    leaks: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return "strict" if self.protocol == "strict" else f"{self.protocol}, NOT strict"


class Step(NamedTuple):
    name: str
    fitted_on: str
    run_by: str


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each forest size's scores on the same splits. `baseline` always says the largest class."""

    name: str
    standing: Standing
    splits: Sequence[Split]
    scores: dict[int, Scores]
    baseline: Scores
    features: float

    @property
    def title(self) -> str:
        return f"{self.name} ({self.standing.label})"

    @cached_property
    def best(self) -> int:
        """The size with the highest mean accuracy."""
        return max(self.scores, key=lambda trees: self.scores[trees].estimate("accuracy").mean)

    @cached_property
    def p_values(self) -> dict[int, float]:
        """Each size's accuracy against the best's, by the corrected resampled t-test."""
        best = self.scores[self.best].by_fold["accuracy"]
        return {
            trees: corrected_t_test(scores.by_fold["accuracy"], best, self.splits)
            for trees, scores in self.scores.items()
        }

    @property
    def recommended(self) -> int:
        """The smallest size that is not significantly worse than the best."""
        return min(trees for trees, p in self.p_values.items() if p > SIGNIFICANCE)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Cross-validation of every forest size, and the `chosen` one's score on held-out rows."""

    dataset: str
    synthetic_sheets: bool
    class_counts: dict[str, int]
    features: int
    settings: SweepSettings
    steps: Sequence[Step]
    cv: Evaluation
    chosen: int
    held_out: Evaluation | None
    versions: dict[str, str]
    folds_key: str  # equal for sweeps that test the same rows in the same folds
    key: str

    def __repr__(self) -> str:
        return f"<Sweep of {self.title}, {self.headline.standing.label}>"

    @property
    def title(self) -> str:
        return dataset_title(self.dataset, self.synthetic_sheets)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.class_counts)

    @property
    def headline(self) -> Evaluation:
        """The cross-validation, unless that leaks and there are held-out rows."""
        return self.held_out if self.held_out and self.cv.standing.protocol == "leaky" else self.cv

    @property
    def protocol(self) -> str:
        return self.headline.standing.protocol

    @property
    def evaluations(self) -> list[Evaluation]:
        """The headline first."""
        return list(dict.fromkeys(filter(None, (self.headline, self.cv, self.held_out))))

    @property
    def results(self) -> list[dict[str, Any]]:
        """The headline's records."""
        return self.records(self.headline)

    def records(self, evaluation: Evaluation) -> list[dict[str, Any]]:
        """Return one JSON-ready record a forest size, with scores as fractions."""
        is_cv = evaluation is self.cv
        return [
            {
                "trees": trees,
                **_flattened({metric: scores.estimate(metric) for metric in METRICS}),
                "per_class": self._per_class(scores),
                "p_against_best": evaluation.p_values[trees] if is_cv else None,
                "dataset": self.dataset,
                "scored_on": "cross-validation" if is_cv else "holdout",
                "protocol": evaluation.standing.protocol,
                "synthetic_sheets": self.synthetic_sheets,
            }
            for trees, scores in evaluation.scores.items()
        ]

    def _per_class(self, scores: Scores) -> dict[str, Any]:
        return {
            self.classes[index]: _flattened(
                {metric: scores.class_estimate(metric, index) for metric in CLASS_METRICS}
            )
            for index in scores.tested_classes
        }


def dataset_title(name: str, synthetic_sheets: bool) -> str:
    return f"{name} (SYNTHETIC sheets)" if synthetic_sheets else name


def _flattened(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {
        key: None if math.isnan(value) else value
        for name, (mean, std) in estimates.items()
        for key, value in ((name, mean), (f"{name}_std", std))
    }
