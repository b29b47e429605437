"""The kinds of report, and the files that each may put in its folder."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ..ownership import OutputFolder

PAGE, TABLES, PLOTS = "report.html", "tables", "plots"


@dataclass(frozen=True)
class ReportKind:
    """The names that a report's own files, and its tables and plots, can have."""

    name: str
    files: tuple[str, ...]
    exhibits: tuple[str, ...]

    def check(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        """Raise now, not after an hour's work, if the report could not be written there."""
        ours = re.compile(rf"({'|'.join(self.exhibits)})(-\d+)?\.(csv|tex|png|pdf)", re.IGNORECASE)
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
    (PAGE, "results.json", "folds.csv", "experimenter.arff"),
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
    ),
)
AUDIT = ReportKind(
    "audit",
    (PAGE, "audit.json", "sheets.csv"),
    ("baselines", "shortcuts", "formats", "recall", "copies", "margins"),
)
TUNING = ReportKind(
    "finetune",
    (PAGE, "results.json", "predictions.csv"),
    ("classes", "confusion", "roc", "loss", "speed"),
)
REPRODUCTION = ReportKind(
    "reproduce", (PAGE, "reproduction.json"), ("accuracy", "holdout", "features", "rates", "speed")
)
