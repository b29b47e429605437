"""Auditing a folder of sheets."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..classes import Classes, plans_of
from ..datasets.dataset import open_dataset
from ..datasets.patients import NO_GROUPS, Groups, is_word
from ..datasets.study_spreadsheet import DatasetOptions, Labels
from ..errors import OptionError
from ..evaluation.no_trace import FOLDS, Shortcuts, find_shortcuts
from ..evaluation.preparing import blaming, load_study
from ..evaluation.settings import SweepSettings, check_step_options
from ..evaluation.statistics.metrics import Scores
from ..evaluation.sweep import Sweeper
from ..extraction.extracted import Extracted
from ..extractors.catalogue import extractors_named, is_model_file
from ..extractors.join import JOINER
from ..extractors.options import NetOptions
from ..files import StrPath, fingerprint
from ..recordings.listing import RecordingFile
from ..runtime.run import Hardware, Progress, Run, from_arguments, no_progress
from ..sheets.page_formats import Format, find_formats
from ..tables.copies import Copies, sets_of_copies
from ..tables.origins import Origin, Origins
from ..tables.table import Table
from ..version import __version__

DEFAULT_NET = "resnet18"
NO_NET = "none"
NO_TRACE = "no trace"
MAX_PICTURED, MAX_PICTURED_COPIES = 20, 4

_THUMBNAIL = (560, 420)


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """`predictions` has, by who made them, each sheet's out-of-fold class, or None.

    `shortcuts` is None without two classes and a sheet a fold. `thumbnails` are JPEGs, by path.
    """

    source: str
    synthetic_sheets: bool
    origins: Origins
    labels: list[str | None]
    classes: list[str]
    copies: list[Copies]
    formats: list[Format]
    shortcuts: Shortcuts | None
    predictions: dict[str, list[str | None]]
    thumbnails: dict[str, bytes]
    key: str
    inputs: tuple[Path, ...]

    def __repr__(self) -> str:
        return f"<Audit of {self.source}>"

    @property
    def duplicates(self) -> list[list[str]]:
        return [copies.paths for copies in self.copies]

    @property
    def label_conflicts(self) -> list[list[str]]:
        return [copies.paths for copies in self.copies if copies.has_conflict]

    @property
    def confounded_classes(self) -> list[str]:
        return list(self.shortcuts.confounded) if self.shortcuts else []

    @property
    def gridless(self) -> list[str]:
        return [o.path for o in self.origins if o.facts and o.facts.lacks_grid]


def audit_sheets(
    images: StrPath,
    *,
    net: str = DEFAULT_NET,
    weights: Mapping[str, StrPath] | None = None,
    labels: Labels = None,
    target: str | None = None,
    classes: Classes = None,
    groups: Groups = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    seed: int = 1,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """Find copies, page formats and confounded classes. `net` reads the trace, for comparison."""
    check_step_options(seed, 0)
    run = Run(jobs, progress, Hardware(device))
    if any(map(is_model_file, net.split(JOINER))):
        raise OptionError("audit needs a net that has seen no labels, not a fine-tuned one")
    extractors = [] if net == NO_NET else extractors_named([net], NetOptions(weights=weights or {}))
    with open_dataset(
        images, from_arguments(DatasetOptions, locals()), plans_of(classes)
    ) as sheets:
        extractors = extractors if _can_be_scored(sheets.labels) else []
        extracted = Extracted.of(sheets, extractors, run)
        judged = extracted.measured.with_verdicts(extractors, extracted.origins)
        extracted = replace(extracted, origins=judged)
        splitting = NO_GROUPS if is_word(groups, NO_GROUPS) else None  # the rows have the others
        origins, row_labels = extracted.origins, extracted.labels
        copies = sets_of_copies(origins, row_labels)
        formats = find_formats([origin.facts for origin in origins if origin.facts])
        pictured = {
            path for one in copies[:MAX_PICTURED] for path in one.paths[:MAX_PICTURED_COPIES]
        }
        pictured |= {origins[one.example].path for one in formats}
        thumbnails = {f.path: _thumbnail(f) for f in sheets.files if f.path in pictured}

    shortcuts, predictions = None, {}
    if _can_be_scored(row_labels):
        with blaming(sheets.name):
            study = load_study(
                extracted.table_of_twins([o.sha256 for o in origins]), groups=splitting
            )
        shortcuts = find_shortcuts(study, seed, run)
    if shortcuts:
        by_predictor = {NO_TRACE: _guesses(study.table.origins, shortcuts.scores)}
        for extractor in extractors:
            guesses = _cross_validated(extracted.table(extractor), splitting, seed, run)
            by_predictor[f"{extractor.recipe.net} on the trace"] = guesses
        for name, guesses in by_predictor.items():
            predictions[name] = [
                sheets.classes[guesses[origin.recording]] if label else None
                for origin, label in zip(origins, row_labels, strict=True)
            ]
    return Audit(
        source=sheets.name,
        synthetic_sheets=sheets.is_synthetic,
        origins=origins,
        labels=row_labels,
        classes=sheets.classes,
        copies=copies,
        formats=formats,
        shortcuts=shortcuts,
        predictions=predictions,
        thumbnails=thumbnails,
        inputs=tuple(
            Path(given) for given in (images, labels, groups) if isinstance(given, str | PathLike)
        ),
        key=fingerprint(
            [(o.path, o.sha256) for o in origins], row_labels, predictions, __version__
        ),
    )


def _can_be_scored(labels: list[str | None]) -> bool:
    return len(set(filter(None, labels))) > 1


def _cross_validated(table: Table, groups: StrPath | None, seed: int, run: Run) -> dict[str, int]:
    """Return each labelled recording's class by a logistic regression that did not see it."""
    settings = SweepSettings([100], ["logistic"], FOLDS, repeats=1, groups=groups, seed=seed)
    cv = Sweeper(settings, run).sweep_all([table])[0].cv
    tested = [cv.origins[row] for split in cv.splits for row in split.test]
    return _guesses(tested, cv.scores["logistic"])


def _guesses(tested: Sequence[Origin], scores: Scores) -> dict[str, int]:
    classes = np.concatenate(scores.probabilities).argmax(axis=1).tolist()
    return {origin.recording: guess for origin, guess in zip(tested, classes, strict=True)}


def _thumbnail(file: RecordingFile) -> bytes:
    picture, jpeg = file.open().picture().image, io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
