"""From nets' pooled rows to a recipe's named columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..modelfiles.checkpoint import Checkpoint
from ..recipe import Recipe
from ..runtime.cache import ArrayCache
from ..tables.table import Origin
from .cache import cached_rows
from .catalogue import CLASSES, DWT, POOL, TUNED, NetOptions, is_tuned, model_of
from .fusion import approximation
from .leads import lead_names
from .nets.published import LEADS


@dataclass(frozen=True, eq=False)
class Columns:
    names: list[str]
    X: np.ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    """For each of a recipe's nets, the `backbone` that must run, and its tuned model if any."""

    recipe: Recipe
    backbones: list[Recipe]
    models: list[Checkpoint | None]

    @classmethod
    def of(cls, recipe: Recipe, options: NetOptions) -> "Layout":
        models = [model_of(part) if is_tuned(part) else None for part in recipe.parts]
        return cls(recipe, list(map(options.backbone, recipe.parts)), models)

    @property
    def learned(self) -> list[Checkpoint]:
        """The fine-tuned nets whose knowledge of labels is in the features."""
        return [m for m in self.models if m and (m.is_full or CLASSES in self.recipe.layers)]

    def cached_columns(
        self, origins: Sequence[Origin], caches: Mapping[Recipe, ArrayCache]
    ) -> Columns:
        digests = [origin.sha256 for origin in origins]
        return self.columns(cached_rows(caches[net], digests) for net in self.backbones)

    def columns(self, pooled_rows: Iterable[np.ndarray]) -> Columns:
        """`pooled_rows` follow `backbones`."""
        recipe = self.recipe
        layers = recipe.layers if recipe.members or is_tuned(recipe) else [POOL]
        blocks: dict[str, list[Columns]] = {layer: [] for layer in layers}
        for backbone, model, pooled in zip(self.backbones, self.models, pooled_rows, strict=True):
            prefix = f"{backbone.net}_{backbone.layer}"
            if POOL in layers:
                is_leads = backbone.net == LEADS
                blocks[POOL].append(
                    Columns(lead_names(), pooled) if is_leads else _numbered(prefix, pooled)
                )
            if DWT in layers:
                reduced = approximation(pooled, recipe.wavelet, recipe.level)
                blocks[DWT].append(_numbered(f"{prefix}_{recipe.wavelet}{recipe.level}", reduced))
            if model and CLASSES in layers:
                net = backbone.net.removesuffix(TUNED)
                names = [f"{net}_class_{label}" for label in model.classes]
                blocks[CLASSES].append(Columns(names, model.class_outputs(pooled)))
        ordered = [block for layer in layers for block in blocks[layer]]
        X = ordered[0].X if len(ordered) == 1 else np.hstack([block.X for block in ordered])
        return Columns([name for block in ordered for name in block.names], X)


def _numbered(prefix: str, X: np.ndarray) -> Columns:
    return Columns([f"{prefix}_{index}" for index in range(X.shape[1])], X)
