"""From cached rows to a recipe's named columns."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import DataError
from ..files import cache_folder
from ..recipe import Recipe
from ..tables.table import Origin
from .checkpoint import Checkpoint
from .choice import CLASSES, DWT, POOL, TUNED, NetOptions, is_tuned, model_of
from .fusion import approximation
from .nets import LEADS
from .regions import lead_names
from .store import feature_cache


@dataclass(frozen=True, eq=False)
class Columns:
    names: list[str]
    X: np.ndarray


def backbones(recipe: Recipe, options: NetOptions) -> list[Recipe]:
    return [options.backbone(part) for part in recipe.members or [recipe]]


def models_behind(recipe: Recipe) -> list[Checkpoint]:
    """Return the fine-tuned nets whose knowledge of labels is in the recipe's features."""
    models = [model_of(part) for part in recipe.members or [recipe] if is_tuned(part)]
    return [model for model in models if model.is_full or CLASSES in recipe.layers]


def columns(recipe: Recipe, options: NetOptions, origins: Sequence[Origin]) -> Columns:
    parts = recipe.members or (recipe,)
    layers = recipe.layers if recipe.members or is_tuned(recipe) else [POOL]
    blocks: dict[str, list[tuple[list[str], np.ndarray]]] = {layer: [] for layer in layers}
    for part, backbone in zip(parts, backbones(recipe, options), strict=True):
        pooled, prefix = cached_rows(backbone, origins), f"{backbone.net}_{backbone.layer}"
        if POOL in layers:
            names = lead_names() if backbone.net == LEADS else _numbered(prefix, pooled)
            blocks[POOL].append((names, pooled))
        if DWT in layers:
            reduced = approximation(pooled, recipe.wavelet, recipe.level)
            blocks[DWT].append(
                (_numbered(f"{prefix}_{recipe.wavelet}{recipe.level}", reduced), reduced)
            )
        if CLASSES in layers:
            model = model_of(part)
            names = [f"{part.net.removesuffix(TUNED)}_class_{label}" for label in model.classes]
            blocks[CLASSES].append((names, model.class_outputs(pooled)))
    ordered = [block for layer in layers for block in blocks[layer]]
    X = ordered[0][1] if len(ordered) == 1 else np.hstack([values for _, values in ordered])
    return Columns([name for names, _ in ordered for name in names], X)


def _numbered(prefix: str, values: np.ndarray) -> list[str]:
    return [f"{prefix}_{index}" for index in range(values.shape[1])]


def cached_rows(backbone: Recipe, origins: Sequence[Origin]) -> np.ndarray:
    """Gather the rows in a mapped file, which the system can page out however long it is."""
    cache = feature_cache(backbone)
    with tempfile.TemporaryFile(dir=cache_folder("scratch")) as file:
        for origin in origins:
            row = cache.get(origin.sha256)
            if row is None:
                raise DataError("the feature cache was emptied during the run; run it again")
            file.write(row.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+")).reshape(len(origins), -1)
