"""The extractor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...errors import OptionError
from ...recipe import Recipe
from ...sheets.views import TRACE
from ..columns import Column
from ..extractor import Cite
from ..nets.published import Net, weights_in_words
from .columns import by_region, columns

if TYPE_CHECKING:
    import torch

NAME = "leads"
_LAYER, _WITH_STEPS = "cells", "regions"  # the second is in files of 0.2.0


class Leads(Net):
    CLASSIFIER = "logistic"
    IS_WHOLE_NET = False

    @classmethod
    def _published(cls, name: str, view: str) -> Recipe:
        if view != TRACE:
            raise OptionError(f"--net {name} reads the trace; leave out --view")
        return Recipe(view, name, "resnet18.tv_in1k", _LAYER, 448, 768)

    @classmethod
    def declared(cls) -> Sequence[Column]:
        return columns(with_steps=True)

    @classmethod
    def methods(cls, recipe: Recipe, cite: Cite) -> Iterator[str]:
        yield (
            f"Features were the middle stages of ResNet-18{cite('resnet')} "
            f"({weights_in_words(recipe)}), "
            "averaged over regions of the sheet, and measures of the rhythm read from the ink."
        )

    def as_stored(self, recipe: Recipe) -> "Leads":
        return (
            Leads(replace(self.recipe, layer=_WITH_STEPS)) if recipe.layer == _WITH_STEPS else self
        )

    def module(self) -> "torch.nn.Module":
        from .net import LeadsNet

        return LeadsNet(self.recipe, self.recipe.layer == _WITH_STEPS)

    def names(self, width: int) -> list[str]:
        return [column.name for column in columns(self.recipe.layer == _WITH_STEPS)]

    def region_shares(self) -> dict[str, np.ndarray]:
        return {column.name: shares for column, shares in by_region()}
