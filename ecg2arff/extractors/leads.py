"""`--net leads`: features of each region of the trace, and of the rhythm."""

import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import OptionError
from ..recipe import Recipe
from ..sheets.views import TRACE
from .extractor import COLUMNS, ROWS, numbered
from .nets.published import Net

if TYPE_CHECKING:
    import torch

_CHANNELS = {"stage2": 128, "stage3": 256}
_LAYER, _WITH_STEPS = "cells", "regions"  # the second is in files of 0.2.0


class Leads(Net):
    CLASSIFIER = "logistic"
    IS_WHOLE_NET = False

    @classmethod
    def _published(cls, name: str, view: str) -> Recipe:
        if view != TRACE:
            raise OptionError(f"--net {name} reads the trace; leave out --view")
        return Recipe(view, name, "resnet18.tv_in1k", _LAYER, 448, 768)

    def as_stored(self, recipe: Recipe) -> "Leads":
        return (
            Leads(replace(self.recipe, layer=_WITH_STEPS)) if recipe.layer == _WITH_STEPS else self
        )

    def module(self) -> "torch.nn.Module":
        from .nets.leads_net import LeadsNet

        return LeadsNet(self.recipe, self.recipe.layer == _WITH_STEPS)

    def names(self, width: int) -> list[str]:
        """Follow the order in which LeadsNet pools."""
        from .rhythm import rhythm_names

        whole = (
            numbered(f"leads_sheet_{figure}_{stage}", channels)
            for stage, channels in _CHANNELS.items()
            for figure in ("mean", "spread")
        )
        rhythm = (f"leads_{name}" for name in rhythm_names(self.recipe.layer == _WITH_STEPS))
        return [*self.region_shares(), *itertools.chain(*whole), *rhythm]

    def region_shares(self) -> dict[str, np.ndarray]:
        cells = np.eye(ROWS * COLUMNS).reshape(ROWS, COLUMNS, -1)
        regions = [
            *(
                (f"row{r + 1}_col{c + 1}", "stage2", cells[r, c])
                for r, c in np.ndindex(ROWS, COLUMNS)
            ),
            *((f"col{c + 1}", "stage3", cells[:, c].mean(axis=0)) for c in range(COLUMNS)),
        ]
        return {
            name: shares
            for where, stage, shares in regions
            for name in numbered(f"leads_{where}_{stage}", _CHANNELS[stage])
        }
