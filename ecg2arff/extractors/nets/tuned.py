"""A model from `finetune` as an extractor: its pooled features and its class outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ...errors import OptionError
from ...modelfiles.checkpoint import Checkpoint
from ...recipe import TUNED, Recipe
from ..extractor import CLASSES, POOL, Columns, Direct, Extractor
from .published import Net

if TYPE_CHECKING:
    from ..catalogue import NetOptions


@dataclass(frozen=True, eq=False)
class TunedNet(Extractor):
    """Under a tuned head, the `net` that runs is the frozen one, whose rows may be cached."""

    model: Checkpoint
    net: Direct

    @classmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        path = Path(name)
        model = Checkpoint.read(path)
        base, recipe = model.recipe, tuned_recipe(model, path)
        if options.view not in (None, base.view) or options.steps not in (None, base.preprocess):
            raise OptionError(f"{name} was tuned with {base.options}; leave those options out")
        if model.is_full:
            net: Direct = Net(recipe)
        else:
            (net,) = options.restored(base, [], path).sources
        layer = options.layers([POOL, CLASSES], [POOL, CLASSES], name)
        return cls(replace(recipe, layer=layer), model, net)

    @property
    def sources(self) -> list[Direct]:
        return [self.net]

    @property
    def learned(self) -> list[Checkpoint]:
        return [self.model] if self.model.is_full or CLASSES in self.recipe.layers else []

    def columns(self, rows: Mapping[Recipe, np.ndarray]) -> Columns:
        layers = {POOL: self.net.columns, CLASSES: self.class_outputs}
        return Columns.side_by_side([layers[layer](rows) for layer in self.recipe.layers])

    def class_outputs(self, rows: Mapping[Recipe, np.ndarray]) -> Columns:
        names = [f"{self.model.recipe.net}_class_{label}" for label in self.model.classes]
        return Columns(names, self.model.class_outputs(rows[self.net.recipe]))


def tuned_recipe(model: Checkpoint, path: Path) -> Recipe:
    return replace(model.recipe, net=model.recipe.net + TUNED).with_weights_from(path)
