"""The labelled recordings of a folder or zip."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from ..classes import ClassPlan, class_order, renamed
from ..errors import DataError, OptionError, count, some
from ..files import StrPath, fingerprint
from .labels import folders_beside_the_classes, labels_from_folders, labels_from_spreadsheet
from .listing import RecordingFile, may_be_a_recording, open_images
from .synthetic import is_synthetic

logger = logging.getLogger(__name__)

# ARFF wants at least one label, even when every row's class is missing.
_PLACEHOLDER_CLASS = "unlabelled"


@dataclass(frozen=True)
class Dataset:
    """The images that the class plans keep. `source_id` tells sources apart without a path."""

    path: Path
    source_id: str
    files: list[RecordingFile]
    labels: list[str | None]
    labels_before_plans: list[str | None]
    classes: list[str]
    plans: tuple[ClassPlan, ...]
    skip_bad: bool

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


@dataclass(frozen=True)
class DatasetOptions:
    """`labels` is a spreadsheet, for use instead of the folder names.

    `per_class` takes a seeded sample of each class.
    """

    labels: StrPath | None = None
    per_class: int | None = None
    seed: int = 1
    page: int | None = None
    skip_bad: bool = False


@contextmanager
def open_dataset(
    images: StrPath,
    options: DatasetOptions,
    plans: Sequence[ClassPlan],
    classes: Sequence[str] = (),
) -> Iterator[Dataset]:
    """`classes` are those of a training file, in place of the ones that are found."""
    labels, per_class, seed, page, skip_bad = astuple(options)
    source = Path(images)
    named = {name for plan in plans for name in plan.named()}
    named |= set(classes)
    with open_images(source, page) as (files, others):
        paths = [file.path for file in files]
        if labels:
            found = labels_from_spreadsheet(paths, Path(labels), named, others)
            found, of_others = found[: len(paths)], found[len(paths) :]
        else:
            found = labels_from_folders(paths, source, named)
            of_others = folders_beside_the_classes(others, paths, found)
        _check_unread_classes(dict(zip(others, of_others, strict=True)), found, skip_bad)
        new = [label and renamed(label, plans) for label in found]
        kept = {i: label for i, label in enumerate(new) if label is not None or found[i] is None}
        classes = classes or _classes_left(found, plans)
        if dropped := len(paths) - len(kept):
            logger.info("Leaving out %s of dropped classes", count(dropped, "image"))
        identity: list[object] = [str(source.resolve()), labels and str(Path(labels).resolve())]
        if per_class is not None:
            chosen = _sample([paths[i] for i in kept], list(kept.values()), per_class, seed)
            kept = dict(row for row, is_in in zip(kept.items(), chosen, strict=True) if is_in)
            identity += [per_class, seed]
        identity += [f"page {page}"] if page else []
        yield Dataset(
            source,
            fingerprint(*identity),
            [files[index] for index in kept],
            list(kept.values()),
            [found[index] for index in kept],
            list(classes),
            tuple(plans),
            skip_bad,
        )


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
