"""Models whose nets stay loaded, answering for one sheet at a time, in memory alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..extractors.extractor import COLUMNS, ROWS, distinct_sources
from ..extractors.nets.devices import with_device_chosen
from ..inputs.recording import Recording
from ..inputs.sheets.views import TRACE
from ..runtime.run import FULL, Hardware
from ..tables.rows import Origin
from .answers import Prediction, answers, covariates_of
from .model import LoadedModel, Model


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
        self._sources = distinct_sources(model.extractor for model in models)
        self._loaded = {source.recipe: source.loaded(hardware) for source in self._sources}

    def read(self, recording: Recording, name: str, fields: Mapping[str, str]) -> list[Reading]:
        """Return each model's reading. `fields` has the covariates. Raises ImageError."""
        sheet, origin = (
            recording.picture(),
            Origin(name, recording.digest, facts=recording.facts(), columns=fields),
        )
        inputs = {source.recipe: source.prepare(recording) for source in self._sources}
        evened = {r: one.with_each_region_evened(inputs[r]) for r, one in self._loaded.items()}
        readings = []
        for loaded in self.models:
            recipes, model = [source.recipe for source in loaded.extractor.sources], loaded.model
            variants = max(len(evened[recipe]) for recipe in recipes)
            rows = {r: np.broadcast_to(evened[r], (variants, evened[r].shape[1])) for r in recipes}
            columns = loaded.extractor.columns(rows)
            X = loaded.rows(columns)
            (prediction,) = answers(model, X[:1], [origin])
            owned, regions = _owned(X, loaded, model.features or columns.names), None
            if prediction.label is not None and owned is not None:
                regions = _weights(X[0], owned, model, prediction.label, origin)
            width, height = sheet.image.size
            aspect = sheet.area.aspect if recipes[0].view == TRACE else width / height
            readings.append(
                Reading(prediction, Image.fromarray(inputs[recipes[0]]), aspect, regions)
            )
        return readings


def _weights(
    row: np.ndarray, owned: np.ndarray, model: Model, label: str, origin: Origin
) -> np.ndarray:
    """Move each region's share of the features to their means in training, and see what is lost."""
    ordinary = row + owned * (model.familiarity.mean - row)
    by_class = model.probabilities(np.vstack([row, ordinary]), covariates_of(model, origin)[0])
    shares = by_class[:, model.classes.index(label)]
    return (shares[0] - shares[1:]).clip(min=0).reshape(ROWS, COLUMNS)


def _owned(evened: np.ndarray, loaded: LoadedModel, names: Sequence[str]) -> np.ndarray | None:
    """Return each region's share of each feature, or None if that cannot be told.

    Unless its extractor knows, a region owns a feature as far as evening the region out brings
    the feature nearer to its mean.
    """
    known = {n: s for one in loaded.extractor.sources for n, s in one.region_shares().items()}
    if len(evened) == 1 and not known:
        return None
    owned = np.array([known.get(name, np.zeros(ROWS * COLUMNS)) for name in names]).T
    if len(evened) > 1:
        towards_mean = np.sign(loaded.model.familiarity.mean - evened[0])
        effects = ((evened[1:] - evened[0]) * towards_mean).clip(min=0)
        owned += effects / np.maximum(effects.sum(axis=0), 1e-12)
    return owned
