"""The recordings of a folder, a zip or a list, with what the study spreadsheet says of each."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import ClassPlan, class_order, renamed
from ..errors import DataError, OptionError, count, some
from ..files import fingerprint
from ..recordings.listing import (
    Images,
    RecordingFile,
    may_be_a_recording,
    open_recordings,
    source_paths,
)
from .covariates import Covariate
from .labels import folders_beside_the_classes, labels_from_cells, labels_from_folders
from .patients import (
    BY_FILE,
    BY_FOLDER,
    NO_GROUPS,
    Groups,
    announce_patients,
    is_word,
    patients_by_folder,
    patients_in_array,
    patients_in_spreadsheet,
    pseudonym,
    read_groups,
    values_by_path,
)
from .spreadsheets import Entry
from .study_spreadsheet import DatasetOptions, StudySpreadsheet
from .synthetic import is_synthetic

logger = logging.getLogger(__name__)

# ARFF wants at least one label, even when every row's class is missing.
_PLACEHOLDER_CLASS = "unlabelled"


@dataclass(frozen=True)
class Dataset:
    """The images that the class plans keep. `source_id` tells sources apart without a path.

    `patients` are pseudonyms. `columns` has the text of the study spreadsheet's named columns, and
    `covariates` the values of those that are to be attributes.
    """

    path: Path
    source_id: str
    files: list[RecordingFile]
    labels: list[str | None]
    labels_before_plans: list[str | None]
    classes: list[str]
    plans: tuple[ClassPlan, ...]
    options: DatasetOptions
    patients: list[str | None]
    columns: dict[str, list[str]]
    covariates: dict[Covariate, np.ndarray]

    @property
    def is_synthetic(self) -> bool:
        return is_synthetic(self.path)

    @property
    def name(self) -> str:
        return source_name(self.path)


def source_name(source: Path) -> str:
    path = source.resolve() if source.name in ("", "..") else source
    name = path.name if source.is_dir() else path.stem
    return f"synthetic-{name}" if is_synthetic(source) and "synthetic" not in name else name


@contextmanager
def open_dataset(
    images: Images, options: DatasetOptions, plans: Sequence[ClassPlan]
) -> Iterator[Dataset]:
    named = {*options.like_classes, *(name for plan in plans for name in plan.named())}
    # A Series may be indexed by the paths as they were given.
    given = None if isinstance(images, str | PathLike) else [os.fspath(path) for path in images]
    with open_recordings(images if given is None else given, options.page) as listing:
        files, others, source = listing
        paths = [file.path for file in files]
        spreadsheet = (
            StudySpreadsheet.read(options, paths, others, source_paths(files))
            if options.has_spreadsheet
            else None
        )
        found = spreadsheet and spreadsheet.labels(named)
        if options.labels is not None and not spreadsheet:
            found = _listed_labels(options.labels, given, named)
        elif not found:
            found = labels_from_folders(paths, source, named)
            found += folders_beside_the_classes(others, paths, found)
        found, of_others = found[: len(paths)], found[len(paths) :]
        _check_unread_classes(dict(zip(others, of_others, strict=True)), found, options.skip_bad)
        classes = list(options.like_classes) or _classes_left(found, plans)
        patients = _patients(options.groups, spreadsheet, files, given, others, found)
        kept = _kept(paths, found, plans, options)
        labels = isinstance(options.labels, str | PathLike) and str(Path(options.labels).resolve())
        identity: list[object] = [str(source.resolve()), labels or None, *(paths if given else ())]
        identity += [options.per_class, options.seed] if options.per_class else []
        identity += [f"page {options.page}"] if options.page else []
        columns, covariates = spreadsheet.columns(list(kept)) if spreadsheet else ({}, {})
        yield Dataset(
            source,
            fingerprint(*identity),
            [files[index] for index in kept],
            list(kept.values()),
            [found[index] for index in kept],
            classes,
            tuple(plans),
            options,
            [(name := patients[index]) and pseudonym(name) for index in kept],
            columns,
            covariates,
        )


def _listed_labels(labels: Any, given: list[str] | None, named: set[str]) -> list[str | None]:
    if given is None:
        raise OptionError(
            "a list of labels goes with a list of images; else give a study spreadsheet"
        )
    texts = values_by_path(labels, given, "labels")
    return labels_from_cells([Entry(n, t or "") for n, t in enumerate(texts, 1)], "labels", named)


def _patients(
    groups: Groups,
    spreadsheet: StudySpreadsheet | None,
    files: list[RecordingFile],
    given: list[str] | None,
    others: list[str],
    labels: list[str | None],
) -> list[str | None]:
    """Unless told, go by a patient column, or else by subfolders that look like patients."""
    found, source, paths = None, "the subfolders", [file.path for file in files]
    if is_word(groups, NO_GROUPS, BY_FILE):
        return [None] * len(paths)
    if groups is None or is_word(groups, BY_FOLDER):
        if spreadsheet and groups is None:
            found, source = spreadsheet.patients(len(set(labels) - {None})) or (None, source)
        if found is None:
            found = patients_by_folder(paths, labels, is_asked=groups is not None)
    elif not isinstance(groups, str | PathLike):
        if given is None:
            raise OptionError(
                "a list of groups goes with a list of images; else give a spreadsheet"
            )
        found, source = patients_in_array(groups, given), "groups"
    elif (
        spreadsheet
        and not Path(groups).exists()
        and (named := spreadsheet.patients(0, str(groups)))
    ):
        found, source = named
    else:
        of_groups, column = read_groups(groups)
        found, source = (
            patients_in_spreadsheet(
                of_groups.matched(paths, others, sources=source_paths(files)), column
            ),
            str(groups),
        )
    if found is None:
        return [None] * len(paths)
    announce_patients(found[: len(paths)], source, groups is None and source == "the subfolders")
    return found


def _kept(
    paths: list[str], labels: list[str | None], plans: Sequence[ClassPlan], options: DatasetOptions
) -> dict[int, str | None]:
    """Return the new label of each image that is kept, by its index."""
    new = [label and renamed(label, plans) for label in labels]
    kept = {i: label for i, label in enumerate(new) if label is not None or labels[i] is None}
    if dropped := len(paths) - len(kept):
        logger.info("Leaving out %s of dropped classes", count(dropped, "image"))
    if options.per_class is None:
        return kept
    chosen = _sample([paths[i] for i in kept], list(kept.values()), options.per_class, options.seed)
    return dict(itertools.compress(kept.items(), chosen))


def _check_unread_classes(
    unread: dict[str, str | None],
    labels: list[str | None],
    skip_bad: bool,
) -> None:
    """A class must not vanish because all its files are of a type that we do not read."""
    kept = {*labels, None}
    lost = {
        path: label
        for path, label in unread.items()
        if label not in kept and may_be_a_recording(path)
    }
    if not lost:
        return
    classes = some(sorted(set(map(str, lost.values()))))
    cause = f"{classes} has only files of types that are not read, such as {next(iter(lost))}"
    if not skip_bad:
        raise DataError(
            f"{cause}; save them as pictures, or if that is no class move it or give --skip-bad"
        )
    logger.warning("Skipped: %s", cause)


def _classes_left(labels: list[str | None], plans: Sequence[ClassPlan]) -> list[str]:
    classes = class_order(filter(None, labels))
    for plan in plans:
        classes = plan.classes(classes)
    return classes or [_PLACEHOLDER_CLASS]


def _sample(paths: Sequence[str], labels: Sequence[str | None], size: int, seed: int) -> list[bool]:
    """Mark up to `size` images a class, chosen by file name so that folder names do not matter."""
    if size < 1:
        raise OptionError(f"--per-class must be at least 1, not {size}")
    lots = [fingerprint(seed, path.rpartition("/")[2]) for path in paths]
    taken: Counter[str | None] = Counter()
    chosen = [False] * len(paths)
    for index in sorted(range(len(paths)), key=lots.__getitem__):
        taken[labels[index]] += 1
        chosen[index] = taken[labels[index]] <= size
    return chosen
