"""The labelled sheets of a folder or zip."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..classes import ClassPlan, class_order, renamed
from ..errors import DataError, OptionError, count, some
from ..files import StrPath, fingerprint
from ..inputs.labels import folders_beside_the_classes, labels_from_folders, labels_from_spreadsheet
from ..inputs.listing import ImageFile, may_be_a_recording, open_images
from ..inputs.synthetic import is_synthetic
from ..recipe import Recipe
from ..tables.copies import label_conflicts, with_copies_marked
from ..tables.history import DISTINCT, SYNTHETIC_SHEETS
from ..tables.table import Attribute, Origin, Provenance, Role, Table, encode_labels
from .like import TrainingFile

logger = logging.getLogger(__name__)

# ARFF wants at least one label, even when every row's class is missing.
_PLACEHOLDER_CLASS = "unlabelled"


@dataclass(frozen=True)
class Sheets:
    """The images that the class plans keep. `source_id` tells sources apart without a path."""

    path: Path
    source_id: str
    files: list[ImageFile]
    labels: list[str | None]
    labels_before_plans: list[str | None]
    classes: list[str]
    plans: tuple[ClassPlan, ...]
    dropped: int

    @property
    def is_synthetic(self) -> bool:
        return is_synthetic(self.path)

    @property
    def name(self) -> str:
        return source_name(self.path)

    def table(
        self,
        recipe: Recipe | None,
        names: Sequence[str],
        X: np.ndarray,
        origins: Sequence[Origin],
        labels: list[str | None],
        is_test: bool = False,
    ) -> Table:
        name, made = self.name, None
        if recipe:
            role: Role = "train" if any(labels) and not is_test else "test"
            made = Provenance(recipe, name, self.source_id, role, self.plans)
            name += f"-{recipe.net}-{recipe.view}"
        if self.is_synthetic:
            name += SYNTHETIC_SHEETS
        if len({origin.alike for origin in origins}) == len(origins):
            name += DISTINCT
        return Table(
            name,
            tuple(map(Attribute, names)),
            X,
            Attribute("class", "nominal", tuple(self.classes)),
            encode_labels(labels, self.classes),
            origins=tuple(origins),
            provenance=made,
        )

    def readable(self, origins: Sequence[Origin | None]) -> tuple[list[Origin], list[str | None]]:
        """Return the origins, with copies marked, and the labels of the files that were read."""
        labels = [label for o, label in zip(origins, self.labels, strict=True) if o]
        if not labels:
            raise DataError(f"no image in {self.path} is both readable and of a class that is kept")
        if self.dropped:
            logger.info("Leaving out %s of dropped classes", count(self.dropped, "image"))
        rows = zip(origins, self.labels_before_plans, self.labels, strict=True)
        marked = with_copies_marked([o.relabelled(old, new) for o, old, new in rows if o])
        _remark_on_labels(marked, labels)
        return marked, labels


def source_name(source: Path) -> str:
    path = source.resolve() if source.name in ("", "..") else source
    name = path.name if source.is_dir() else path.stem
    return f"synthetic-{name}" if is_synthetic(source) and "synthetic" not in name else name


@contextmanager
def open_sheets(
    images: StrPath,
    labels: StrPath | None = None,
    plans: Sequence[ClassPlan] = (),
    template: TrainingFile | None = None,
    per_class: int | None = None,
    seed: int = 1,
    *,
    page: int | None = None,
    skip_bad: bool = False,
) -> Iterator[Sheets]:
    """Label the images by folder or spreadsheet. `per_class` takes a seeded sample of a class."""
    source = Path(images)
    named = {name for plan in plans for name in plan.named()}
    named |= set(template.classes if template else ())
    with open_images(source, page) as (files, others):
        paths = [file.path for file in files]
        if labels:
            found = labels_from_spreadsheet(paths, Path(labels), named, others)
            found, of_others = found[: len(paths)], found[len(paths) :]
        else:
            found = labels_from_folders(paths, source, named)
            of_others = folders_beside_the_classes(others, paths, found)
        _check_unread_classes(dict(zip(others, of_others, strict=True)), found, skip_bad)
        classes, kept = _apply_plans(found, plans, template)
        dropped = len(paths) - len(kept)
        identity: list[object] = [str(source.resolve()), labels and str(Path(labels).resolve())]
        if per_class is not None:
            chosen = sample([paths[i] for i in kept], list(kept.values()), per_class, seed)
            kept = dict(row for row, is_in in zip(kept.items(), chosen, strict=True) if is_in)
            identity += [per_class, seed]
        identity += [f"page {page}"] if page else []
        yield Sheets(
            source,
            fingerprint(*identity),
            [files[index] for index in kept],
            list(kept.values()),
            [found[index] for index in kept],
            classes,
            tuple(plans),
            dropped,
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


def _apply_plans(
    labels: list[str | None], plans: Sequence[ClassPlan], template: TrainingFile | None
) -> tuple[list[str], dict[int, str | None]]:
    """Return the classes, and the new label of each image that is kept, by its index."""
    new_labels = [label and renamed(label, plans) for label in labels]
    kept = {i: new for i, new in enumerate(new_labels) if new is not None or labels[i] is None}
    if template:
        template.check_labels(new_labels)
        classes = template.classes
    else:
        classes = class_order(filter(None, labels))
        for plan in plans:
            classes = plan.classes(classes)
    return classes or [_PLACEHOLDER_CLASS], kept


def _remark_on_labels(origins: list[Origin], labels: list[str | None]) -> None:
    unlabelled = [o.path for o, label in zip(origins, labels, strict=True) if label is None]
    if len(unlabelled) == len(labels):
        logger.info("No class folders and no --labels, so every class is ?")
    elif unlabelled:
        logger.warning(
            "No label for %s, whose class is ?: %s",
            count(len(unlabelled), "image"),
            some(unlabelled, 3),
        )
    for paths in label_conflicts(origins, labels):
        logger.warning("One recording has several labels: %s", some(paths))


def sample(paths: Sequence[str], labels: Sequence[str | None], size: int, seed: int) -> list[bool]:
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
