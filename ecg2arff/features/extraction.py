"""From a folder of sheets to Tables."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import ClassPlan, class_order
from ..errors import DataError, count, some
from ..files import StrPath, cache_folder, fingerprint
from ..images.finding import open_images
from ..images.labelling import labels_from_csv, labels_from_folders
from ..images.synthetic import is_synthetic
from ..progress import Progress, no_progress
from ..recipe import Recipe
from ..tables.history import SYNTHETIC_SHEETS
from ..tables.table import (
    Attribute,
    Origin,
    Provenance,
    Table,
    encode_labels,
)
from .nets import DEFAULT_NET, DEFAULT_VIEW, recipe_for
from .pipeline import Pipeline, feature_cache
from .template import Template

logger = logging.getLogger(__name__)

# ARFF wants at least one label, even when every row's class is missing.
_PLACEHOLDER_CLASS = "unlabelled"


def extract(images: StrPath, net: str | None = None, **options: Any) -> Table:
    """Return one net's features of the sheets in `images`. Takes the options of `extract_nets`."""
    return extract_nets(images, [net] if net else [], **options)[0]


def extract_nets(
    images: StrPath,
    nets: Sequence[str] = (),
    *,
    view: str | None = None,
    labels: StrPath | None = None,
    like: StrPath | None = None,
    classes: ClassPlan | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    batch_size: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Table]:
    """Return a Table for each net, decoding each image of the folder or zip once.

    `labels` is a CSV of paths and labels, for use instead of the folder names. `like` is a
    training ARFF whose recipe, attributes and classes the result takes on.
    """
    source = Path(images)
    template = Template.read(Path(like)) if like else None
    if template:
        recipes, plans = [template.recipe(nets, view)], template.plans(classes or ClassPlan())
    else:
        plans = (classes,) if classes else ()
        asked = (recipe_for(net, view or DEFAULT_VIEW) for net in nets or [DEFAULT_NET])
        recipes = list(dict.fromkeys(asked))
    pipeline = Pipeline(recipes, device, batch_size, jobs, progress)

    with open_images(source) as files:
        paths = [file.path for file in files]
        found = (
            labels_from_csv(paths, Path(labels))
            if labels
            else labels_from_folders(paths, source, template.classes if template else ())
        )
        class_names, sheets = _apply_plans(found, plans, template)
        digests = pipeline.run([files[index] for index, _ in sheets], skip_bad)

    rows = [
        (Origin(paths[index], sha256), label)
        for (index, label), sha256 in zip(sheets, digests, strict=True)
        if sha256
    ]
    if not rows:
        raise DataError(f"no image in {source} is both readable and of a class that is kept")
    origins, row_labels = tuple(origin for origin, _ in rows), [label for _, label in rows]
    _remark_on_labels(rows)

    synthetic = is_synthetic(source)
    name = _source_name(source, synthetic)
    source_id = fingerprint(str(source.resolve()), labels and str(Path(labels).resolve()))
    is_training_set = template is None and any(row_labels)
    tables = []
    for recipe in recipes:
        X = _cached_rows(recipe, origins)
        table = Table(
            f"{name}-{recipe.net}-{recipe.view}{SYNTHETIC_SHEETS if synthetic else ''}",
            tuple(map(Attribute, recipe.attribute_names(X.shape[1]))),
            X,
            Attribute("class", "nominal", tuple(class_names)),
            encode_labels(row_labels, class_names),
            origins=origins,
            provenance=Provenance(
                recipe, name, source_id, "train" if is_training_set else "test", plans
            ),
        )
        tables.append(template.conform(table) if template else table)
    return tables


def _apply_plans(
    labels: list[str | None], plans: Sequence[ClassPlan], template: Template | None
) -> tuple[list[str], list[tuple[int, str | None]]]:
    """Return the classes, and the index and new label of each image that is kept."""
    renamed = labels
    for plan in plans:
        renamed = [label and plan.rename(label) for label in renamed]
    kept = [(i, new) for i, new in enumerate(renamed) if new is not None or labels[i] is None]
    if template:
        template.check_labels(renamed)
        classes = template.classes
    else:
        classes = class_order(filter(None, labels))
        for plan in plans:
            classes = plan.classes(classes)
    if len(kept) < len(labels):
        logger.info("Leaving out %s of dropped classes", count(len(labels) - len(kept), "image"))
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


def _source_name(source: Path, synthetic: bool) -> str:
    path = source.resolve() if source.name in ("", "..") else source
    name = path.name if source.is_dir() else path.stem
    return f"synthetic-{name}" if synthetic and "synthetic" not in name else name


def _cached_rows(recipe: Recipe, origins: Sequence[Origin]) -> np.ndarray:
    """Gather the rows in a mapped file, which the system can page out however long it is."""
    cache = feature_cache(recipe)
    with tempfile.TemporaryFile(dir=cache_folder("scratch")) as file:
        for origin in origins:
            row = cache.get(origin.sha256)
            if row is None:
                raise DataError("the feature cache was emptied during the run; run it again")
            file.write(row.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+")).reshape(len(origins), -1)
