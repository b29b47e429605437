"""What every reproduction takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..classes import ClassPlan
from ..datasets.dataset import open_dataset, source_name
from ..datasets.study_spreadsheet import DatasetOptions
from ..evaluation.no_trace import Shortcuts
from ..evaluation.settings import check_step_options
from ..files import OUTPUT_FOLDER, fingerprint, write_json
from ..reports.export import write_exhibits, write_page
from ..reports.kinds import REPRODUCTION, TABLES
from ..reports.no_trace import confounded_sentences, no_trace_sentence
from ..reports.plots import Plot
from ..reports.tables import ResultTable
from ..runtime.run import Hardware, Progress, worker_count

FORMAT_VERSION = 1
VIEW = "page"  # that of all three papers
# Core-seconds a full-size Khan sheet: to decode it and find its grid, and to run each net.
READING_COST = 0.13
NET_COSTS = {
    "lenet": 0.002,
    "resnet50": 0.06,
    "vgg16": 0.2,
    "densenet201": 0.2,
    "inception_v3": 0.2,
    "xception": 0.3,
    "inception_resnet_v2": 0.45,
}


@dataclass(frozen=True)
class Report:
    """`links` has each experiment's report folders by link text. `next` is a command to try."""

    paper: str
    introduction: str
    warnings: Sequence[str]
    method: str
    tables: Sequence[ResultTable]
    links: dict[str, dict[str, str]]
    experiments: list[dict[str, Any]]
    versions: dict[str, str]
    next: Sequence[str | Path]
    plots: Sequence[Plot] = ()

    def summary(self, command: str | None) -> dict[str, Any]:
        record = {"format": FORMAT_VERSION, "command": command, "method": self.method}
        return record | {"experiments": self.experiments}

    def write(self, folder: Path, command: str | None) -> list[Path]:
        with REPRODUCTION.filling(folder, "") as scratch:
            page, summary = (scratch / name for name in REPRODUCTION.files)
            write_json(summary, self.summary(command))
            write_exhibits(self.tables, self.plots, scratch)
            values = {"report": self, "command": command, "versions": self.versions}
            write_page(page, "reproduction.html", **values)
        return [folder / name for name in (*REPRODUCTION.files, TABLES)]


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    """Making one checks its options, so that nothing is refused after hours of work."""

    NAME: ClassVar[str]
    CHEAPER: ClassVar[str]

    images: Path
    nets: Sequence[str]
    tasks: Sequence[int]
    seed: int = 1
    jobs: int | None = None
    device: str = "auto"
    skip_bad: bool = False

    def __post_init__(self) -> None:
        check_step_options(self.seed, 0)
        Hardware(self.device)
        worker_count(self.jobs)

    def estimate(self) -> tuple[int, dict[str, float]]:
        """Check the classes. Return the number of sheets, and each stage's seconds from scratch."""
        raise NotImplementedError

    def run(self, folder: Path, command: str | None, progress: Progress) -> Report:
        """Run everything, leaving each experiment's files in a subfolder."""
        raise NotImplementedError

    def default_folder(self) -> Path:
        """Return <source>-<paper> in the output folder, numbered if that holds another run."""
        stem = f"{source_name(self.images)}-{self.NAME}"
        return REPRODUCTION.claim(OUTPUT_FOLDER, stem, self._key())

    def _chosen_device(self) -> str:
        from ..extractors.nets.devices import with_device_chosen

        return with_device_chosen(Hardware(self.device)).device

    def _key(self) -> str:
        ignored = ("images", "jobs", "device", "skip_bad")
        settings = {name: repr(value) for name, value in vars(self).items() if name not in ignored}
        return fingerprint(str(self.images.resolve()), settings)

    def _class_sizes(self, per_class: int | None = None) -> list[np.ndarray]:
        """Count each task's sheets. Raises if the images are not the Khan dataset's classes."""
        options, sizes = (
            DatasetOptions(per_class=per_class, seed=self.seed, skip_bad=self.skip_bad),
            [],
        )
        for task in self.tasks:
            with open_dataset(self.images, options, [ClassPlan(task)]) as sheets:
                sizes.append(np.array([sheets.labels.count(label) for label in sheets.classes]))
        return sizes

    def _reading(self, progress: Progress) -> dict[str, Any]:
        """The options of everything that reads the images."""
        return {
            "skip_bad": self.skip_bad,
            "device": self.device,
            "jobs": self.jobs,
            "progress": progress,
        }


def shortcut_warnings(by_task: dict[int, Shortcuts | None]) -> list[str]:
    return [
        " ".join(
            [
                f"{task} classes.",
                no_trace_sentence(found.intervals, found.title),
                *confounded_sentences(found),
            ]
        )
        for task, found in by_task.items()
        if found
    ]
