"""A model from `finetune` as an extractor: its pooled features and its class outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ...errors import OptionError
from ...modelfiles.checkpoint import Checkpoint
from ...recipe import TUNED, Recipe
from ..columns import Features
from ..extractor import Extractor, SingleExtractor
from ..options import CLASSES, POOL, NetOptions
from .published import Net


@dataclass(frozen=True, eq=False)
class TunedNet(Extractor):
    """Under a tuned head, the `net` that runs is the frozen one, whose rows may be cached."""

    model: Checkpoint
    net: SingleExtractor

    @classmethod
    def of(
        cls, path: Path, model: Checkpoint, frozen: SingleExtractor | None, options: NetOptions
    ) -> Self:
        """`frozen` is the net under its head, unless all layers were tuned."""
        base, recipe, name = model.recipe, tuned_recipe(model, path), str(path)
        steps = base.preprocess if options.preprocess is None else options.steps_among(Net.STEPS)
        if options.view not in (None, base.view) or steps != base.preprocess:
            raise OptionError(f"{name} was tuned with {base.options}; leave those options out")
        layer = options.layers([POOL, CLASSES], [POOL, CLASSES], name)
        return cls(replace(recipe, layer=layer), model, frozen or Net(recipe))

    @property
    def sources(self) -> list[SingleExtractor]:
        return [self.net]

    @property
    def learned(self) -> list[Checkpoint]:
        return [self.model] if self.model.is_full or CLASSES in self.recipe.layers else []

    def features(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        layers = {POOL: self.net.features, CLASSES: self.class_outputs}
        return Features.side_by_side([layers[layer](rows) for layer in self.recipe.layers])

    def class_outputs(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        names = [f"{self.model.recipe.net}_class_{label}" for label in self.model.classes]
        return Features(names, self.model.class_outputs(rows[self.net.recipe]))


def tuned_recipe(model: Checkpoint, path: Path) -> Recipe:
    return replace(model.recipe, net=model.recipe.net + TUNED).with_weights_from(path)
