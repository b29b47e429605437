"""Models whose nets stay loaded, answering for one sheet at a time, in memory alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from ..errors import NotDigitisedError, RecordingError
from ..extraction.reader import origin_of
from ..extractors.catalogue import columns_named
from ..extractors.columns import Features, as_printed
from ..extractors.extractor import Input, SignalExtractor, distinct_sources
from ..extractors.nets.devices import with_device_chosen
from ..recordings.memory import or_its_error
from ..recordings.recording import Recording
from ..runtime.run import FULL, Hardware
from ..sheets.views import TRACE
from ..signals.drawing import draw_what_is_known
from ..tables.origins import Origin
from .answers import Prediction, answers, covariates_of, undigitised
from .model import LoadedModel
from .regions import columns_of, region_weights

_PICTURE = (1024, 1024)


@dataclass(frozen=True, eq=False)
class Served:
    """`picture` is the net's input, which shows a part of the sheet with this `aspect`.

    For a finding, `regions` has a (row, column) grid over it: how far the finding's probability
    falls when that region is made ordinary. Nets without feature maps have none.
    """

    prediction: Prediction
    picture: Image.Image
    aspect: float
    regions: np.ndarray | None
    measurements: dict[str, str] | None


class ServedModels:
    """Models with the same net share it, and its pass over each sheet. For one thread at a time."""

    def __init__(self, models: Sequence[LoadedModel], device: str = "auto") -> None:
        hardware = with_device_chosen(Hardware(device, FULL))
        self.models = models
        self._sources = distinct_sources(model.extractor for model in models)
        self._loaded = {source.recipe.key: source.loaded(hardware) for source in self._sources}

    def read(self, recording: Recording, name: str, fields: Mapping[str, str]) -> list[Served]:
        """Return each model's answer. `fields` has the covariates. Raises RecordingError."""
        recording.facts()  # so that a file which cannot be read at all is refused
        inputs = {one.recipe.key: or_its_error(one.input, recording) for one in self._sources}
        evened = {
            key: self._loaded[key].with_each_region_evened(given.values)
            for key, given in inputs.items()
            if isinstance(given, Input)
        }

        def served(loaded: LoadedModel) -> Served:
            sources, own = loaded.extractor.sources, []
            for given in (inputs[source.recipe.key] for source in sources):
                if isinstance(given, NotDigitisedError):
                    return _declined(recording, undigitised(name, given))
                if isinstance(given, RecordingError):
                    raise given
                own.append(given)
            columns = columns_of(loaded, {one.recipe: evened[one.recipe.key] for one in sources})
            origin = origin_of(recording, name, own, fields)
            return _answered(loaded, recording, origin, own[0], columns)

        return list(map(served, self.models))


def _declined(recording: Recording, prediction: Prediction) -> Served:
    picture = ImageOps.contain(recording.picture().view(TRACE), _PICTURE)
    return Served(prediction, picture, picture.width / picture.height, None, None)


def _answered(
    loaded: LoadedModel, recording: Recording, origin: Origin, shown: Input, columns: Features
) -> Served:
    model, first, regions = loaded.model, loaded.extractor.sources[0], None
    (prediction,) = answers(model, loaded.rows(columns)[:1], [origin])
    if isinstance(first, SignalExtractor):
        picture = draw_what_is_known(recording.reading(first.stated).signal)
        aspect = picture.width / picture.height
    else:
        picture, aspect = Image.fromarray(shown.values), _aspect(recording, first.recipe.view)
        if prediction.label is not None:
            covariates, _ = covariates_of(model, origin)
            regions = region_weights(loaded, columns, prediction.label, covariates)
    printed = as_printed(columns_named(columns.names), columns.X[0].tolist())
    return Served(prediction, picture, aspect, regions, printed or None)


def _aspect(recording: Recording, view: str) -> float:
    sheet = recording.picture()
    return sheet.area.aspect if view == TRACE else sheet.image.width / sheet.image.height
