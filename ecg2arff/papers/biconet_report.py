"""ECG-BiCoNet's published figures, and ours beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engines.classifiers import classifier_title
from ..evaluation.results import Sweep
from ..reports.tables import Cell, Number, ResultTable
from .base import Report, shortcut_warnings

# Features, then accuracy in percent for LDA, SVM, Random Forest and the vote. With 3 classes the
# paper's text swaps I and II and gives III's forest 91.2; these follow its Table 3.
PUBLISHED = {
    (2, "I"): (10, 97.6, 97.6, 97.6),
    (2, "II"): (300, 98.0, 98.6, 97.6),
    (2, "III"): (310, 98.4, 98.6, 97.6),
    (2, "IV"): (204, 98.0, 98.8, 97.6, 98.8),
    (3, "I"): (15, 89.6, 89.6, 91.1),
    (3, "II"): (300, 88.7, 88.7, 88.9),
    (3, "III"): (315, 90.0, 89.9, 90.3),
    (3, "IV"): (223, 91.47, 90.0, 90.8, 91.73),
}


@dataclass(frozen=True)
class Experiment:
    classes: int
    scenario: str
    paper: Sweep
    strict: Sweep

    @property
    def folder(self) -> str:
        return f"{self.classes}class/scenario-{self.scenario}"

    def records(self) -> Iterator[dict[str, Any]]:
        features, *accuracies = PUBLISHED[self.classes, self.scenario]
        for classifier, accuracy in zip(self.paper.settings.classifiers, accuracies, strict=True):
            yield {
                "classes": self.classes,
                "scenario": "V" if classifier == "vote" else self.scenario,
                "classifier": classifier,
                "published_percent": {"features": features, "cv": accuracy},
                **{
                    protocol: sweep.record(sweep.headline, classifier)
                    | {"features": sweep.headline.features}
                    for protocol, sweep in (("paper", self.paper), ("strict", self.strict))
                },
            }


def report(
    experiments: list[Experiment], nets: Sequence[str], tuning: str, per_class: int, example: Path
) -> Report:
    records = [record for experiment in experiments for record in experiment.records()]
    strict = experiments[0].strict
    settings = strict.settings
    scored = "cross-validated" if strict.headline is strict.cv else "scored on the held-out 25%"
    return Report(
        paper="ECG-BiCoNet",
        introduction=(
            "Scenario I has the nets' class outputs; II their pooled features as Haar "
            "coefficients; III both; IV what symmetrical uncertainty keeps of III; V a vote on IV."
        ),
        warnings=[
            "Only the strict column estimates the accuracy on new sheets of this dataset. The "
            "paper protocol trains the nets and selects features on all sheets, before the folds.",
            *shortcut_warnings({e.classes: e.paper.shortcuts for e in experiments}),
        ],
        method=(
            f"Up to {per_class} sheets a class; {', '.join(nets)}; tuning: {tuning}; "
            f"{settings.folds} folds x {settings.repeats}; {settings.engine} engine; "
            f"seed {settings.seed}."
        ),
        tables=[
            ResultTable(
                "accuracy",
                f"Accuracy and features. Strict is {scored}",
                [
                    *("Classes", "Scenario", "Classifier"),
                    *("Published %", "Paper protocol %", "Strict %"),
                    *("Published features", "Paper features", "Strict features"),
                ],
                list(map(_row, records)),
            )
        ],
        links={
            f"{e.classes} classes, scenario {e.scenario}": {
                "paper protocol": f"{e.folder}/paper",
                "strict": f"{e.folder}/strict",
            }
            for e in experiments
        },
        experiments=records,
        versions=strict.versions,
        next=["explorer", example],
    )


def _row(record: dict[str, Any]) -> list[Cell]:
    published, paper, strict = (record[key] for key in ("published_percent", "paper", "strict"))
    return [
        Number(record["classes"], 0),
        record["scenario"],
        classifier_title(record["classifier"]),
        Number(published["cv"], 1),
        *(Number(100 * ours["accuracy"], 1) for ours in (paper, strict)),
        *(Number(one["features"], 0) for one in (published, paper, strict)),
    ]
