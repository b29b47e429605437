"""The kinds of report, and the files that each may put in its folder."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ..ownership import OutputFolder

PAGE, TABLES, PLOTS = "report.html", "tables", "plots"
WORD, CAPTIONS = "tables", "captions"  # the names of the files that hold all of them
METHODS, PREDICTIONS = "methods.md", "predictions.csv"


@dataclass(frozen=True)
class ReportKind:
    """The names that a report's own files, and its tables and plots, can have."""

    name: str
    files: tuple[str, ...]
    exhibits: tuple[str, ...]

    def check(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        """Raise now, not after an hour's work, if the report could not be written there."""
        each = rf"({'|'.join(self.exhibits)})(-\d+)?\.(csv|tex|png|pdf)"
        ours = re.compile(rf"{each}|{WORD}(-\d+)?\.docx|{CAPTIONS}(-\d+)?\.txt", re.IGNORECASE)
        present = [
            f"{kind}/{file.name}"
            for kind in (TABLES, PLOTS)
            for file in (folder / kind).glob("*")
            if ours.fullmatch(file.name)
        ]
        OutputFolder(folder, self.name, inputs).check([*self.files, *present])

    def claim(self, parent: Path, stem: str, key: str) -> Path:
        return OutputFolder.claim(parent, stem, self.name, key)

    def filling(
        self, folder: Path, key: str, inputs: Iterable[Path] = ()
    ) -> AbstractContextManager[Path]:
        return OutputFolder(folder, self.name, inputs).filling(key)


SWEEP = ReportKind(
    "sweep",
    (PAGE, "results.json", "folds.csv", "experimenter.arff", METHODS, PREDICTIONS),
    (
        "summary",
        "subgroups",
        "sizes",
        "classifiers",
        "pairs",
        "classes",
        "confusion",
        "comparison",
        "boxplot",
        "roc",
        "grid",
        "errors",
        "calibration",
        "importance",
        "importance_by_lead",
        "importance_by_kind",
    ),
)
AUDIT = ReportKind(
    "audit",
    (PAGE, "audit.json", "sheets.csv"),
    ("baselines", "shortcuts", "formats", "recall", "copies", "margins"),
)
TUNING = ReportKind(
    "finetune",
    (PAGE, "results.json", PREDICTIONS, METHODS),
    ("classes", "confusion", "errors", "calibration", "roc", "loss", "speed"),
)
REPRODUCTION = ReportKind(
    "reproduce", (PAGE, "reproduction.json"), ("accuracy", "holdout", "features", "rates", "speed")
)
