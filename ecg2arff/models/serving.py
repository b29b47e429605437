"""Models whose nets stay loaded, answering for one sheet at a time, in memory alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..extractors.leads import COLUMNS, ROWS, lead_names
from ..extractors.nets.backbone import load_backbone
from ..extractors.nets.devices import with_device_chosen
from ..extractors.nets.published import LEADS
from ..inputs.sheets.decoding import image_digest
from ..inputs.sheets.sheet import Sheet
from ..inputs.sheets.views import TRACE
from ..runtime.run import FULL, Hardware
from ..tables.table import Origin
from .answers import Prediction, answers
from .model import LoadedModel, Model

_LEAD_REGION = re.compile(r"leads_(?:row(\d)_)?col(\d)_")


@dataclass(frozen=True, eq=False)
class Reading:
    """`picture` is the net's input, which shows a part of the sheet with this `aspect`.

    For a finding, `regions` has a (row, column) grid over it: how far the finding's probability
    falls when that region is made ordinary. Nets without feature maps have none.
    """

    prediction: Prediction
    picture: Image.Image
    aspect: float
    regions: np.ndarray | None


class ServedModels:
    """Models with the same net share it, and its pass over each sheet. For one thread at a time."""

    def __init__(self, models: Sequence[LoadedModel], device: str = "auto") -> None:
        hardware = with_device_chosen(Hardware(device, FULL))
        self.models = models
        recipes = dict.fromkeys(net for model in models for net in model.layout.backbones)
        self._nets = {recipe: load_backbone(recipe, hardware) for recipe in recipes}

    def read(self, data: bytes, name: str) -> list[Reading]:
        """Return each model's reading of an image file's bytes. Raises ImageError."""
        sheet = Sheet.find(data)
        origin = Origin(name, image_digest(data), facts=sheet.facts())
        pictures = {recipe: sheet.input_for(recipe) for recipe in self._nets}
        pooled = {
            recipe: net.with_each_region_evened(np.asarray(pictures[recipe]))
            for recipe, net in self._nets.items()
        }
        readings = []
        for loaded in self.models:
            nets, model = loaded.layout.backbones, loaded.model
            variants = min(len(pooled[net]) for net in nets)
            X = loaded.rows(loaded.layout.columns(pooled[net][:variants] for net in nets))
            (prediction,) = answers(model, X[:1], [origin])
            regions = None
            if prediction.label is not None and (len(X) > 1 or nets[0].net == LEADS):
                owned = _owned_by_effect(X, model) if len(X) > 1 else _owned_by_name(model)
                regions = _weights(X[0], owned, model, prediction.label)
            aspect = (
                sheet.area.aspect
                if nets[0].view == TRACE
                else sheet.image.width / sheet.image.height
            )
            readings.append(Reading(prediction, pictures[nets[0]], aspect, regions))
        return readings


def _weights(row: np.ndarray, owned: np.ndarray, model: Model, label: str) -> np.ndarray:
    """Move each region's share of the features to their means in training, and see what is lost."""
    ordinary = row + owned * (model.familiarity.mean - row)
    shares = model.probabilities(np.vstack([row, ordinary]))[:, model.classes.index(label)]
    return (shares[0] - shares[1:]).clip(min=0).reshape(ROWS, COLUMNS)


def _owned_by_effect(evened: np.ndarray, model: Model) -> np.ndarray:
    """A region owns a feature as far as evening the region out brings it nearer to its mean."""
    row = evened[0]
    effects = ((evened[1:] - row) * np.sign(model.familiarity.mean - row)).clip(min=0)
    return effects / np.maximum(effects.sum(axis=0), 1e-12)


def _owned_by_name(model: Model) -> np.ndarray:
    """The features of `leads` are named after their cell or column."""
    names = model.features or lead_names()
    owned = np.zeros((ROWS, COLUMNS, len(names)))
    for feature, name in enumerate(names):
        if found := _LEAD_REGION.match(name):
            rows, share = (int(found[1]) - 1, 1) if found[1] else (slice(None), 1 / ROWS)
            owned[rows, int(found[2]) - 1, feature] = share
    return owned.reshape(-1, len(names))
