"""The labelled sheets of a folder or zip."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..classes import ClassPlan, class_order
from ..errors import DataError, count, some
from ..files import StrPath, fingerprint
from ..images.finding import ImageFile, open_images
from ..images.labelling import labels_from_csv, labels_from_folders
from ..images.sampling import sample
from ..images.synthetic import is_synthetic
from ..recipe import Recipe
from ..tables.history import SYNTHETIC_SHEETS
from ..tables.table import Attribute, Origin, Provenance, Role, Table, encode_labels
from .template import Template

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
        return Table(
            name + SYNTHETIC_SHEETS * self.is_synthetic,
            tuple(map(Attribute, names)),
            X,
            Attribute("class", "nominal", tuple(self.classes)),
            encode_labels(labels, self.classes),
            origins=tuple(origins),
            provenance=made,
        )

    def readable(self, origins: Sequence[Origin | None]) -> tuple[list[Origin], list[str | None]]:
        """Return the origins and labels of the files that were read, and remark on the labels."""
        rows = [(o, label) for o, label in zip(origins, self.labels, strict=True) if o]
        if not rows:
            raise DataError(f"no image in {self.path} is both readable and of a class that is kept")
        if self.dropped:
            logger.info("Leaving out %s of dropped classes", count(self.dropped, "image"))
        _remark_on_labels(rows)
        return [origin for origin, _ in rows], [label for _, label in rows]


def source_name(source: Path) -> str:
    path = source.resolve() if source.name in ("", "..") else source
    name = path.name if source.is_dir() else path.stem
    return f"synthetic-{name}" if is_synthetic(source) and "synthetic" not in name else name


@contextmanager
def open_sheets(
    images: StrPath,
    labels: StrPath | None = None,
    plans: Sequence[ClassPlan] = (),
    template: Template | None = None,
    per_class: int | None = None,
    seed: int = 1,
) -> Iterator[Sheets]:
    """Label the images by folder or by a CSV. `per_class` takes a seeded sample of each class."""
    source = Path(images)
    with open_images(source) as files:
        paths = [file.path for file in files]
        found = (
            labels_from_csv(paths, Path(labels))
            if labels
            else labels_from_folders(paths, source, template.classes if template else ())
        )
        classes, kept = _apply_plans(found, plans, template)
        dropped = len(paths) - len(kept)
        identity: list[object] = [str(source.resolve()), labels and str(Path(labels).resolve())]
        if per_class is not None:
            chosen = sample([paths[i] for i in kept], list(kept.values()), per_class, seed)
            kept = dict(row for row, is_in in zip(kept.items(), chosen, strict=True) if is_in)
            identity += [per_class, seed]
        yield Sheets(
            source,
            fingerprint(*identity),
            [files[index] for index in kept],
            list(kept.values()),
            classes,
            tuple(plans),
            dropped,
        )


def _apply_plans(
    labels: list[str | None], plans: Sequence[ClassPlan], template: Template | None
) -> tuple[list[str], dict[int, str | None]]:
    """Return the classes, and the new label of each image that is kept, by its index."""
    renamed = labels
    for plan in plans:
        renamed = [label and plan.rename(label) for label in renamed]
    kept = {i: new for i, new in enumerate(renamed) if new is not None or labels[i] is None}
    if template:
        template.check_labels(renamed)
        classes = template.classes
    else:
        classes = class_order(filter(None, labels))
        for plan in plans:
            classes = plan.classes(classes)
    return classes or [_PLACEHOLDER_CLASS], kept


def _remark_on_labels(rows: list[tuple[Origin, str | None]]) -> None:
    unlabelled = [origin.path for origin, label in rows if label is None]
    if len(unlabelled) == len(rows):
        logger.info("No class folders and no --labels, so every class is ?")
    elif unlabelled:
        logger.warning(
            "No label for %s, whose class is ?: %s",
            count(len(unlabelled), "image"),
            some(unlabelled, 3),
        )
    paths_by_label: dict[str, dict[str, str]] = defaultdict(dict)
    for origin, label in rows:
        if label:
            paths_by_label[origin.sha256][label] = origin.path
    for paths in paths_by_label.values():
        if len(paths) > 1:
            logger.warning("One image has several labels: %s", some(paths.values()))
