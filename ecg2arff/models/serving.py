"""Models whose nets stay loaded, answering for one sheet at a time, in memory alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from ..errors import NotDigitisedError
from ..extractors.clinical.measurements import main_measurements
from ..extractors.extractor import distinct_sources
from ..extractors.nets.devices import with_device_chosen
from ..recordings.recording import Recording
from ..runtime.run import FULL, Hardware
from ..sheets.views import TRACE
from ..signals.drawing import draw_sheet, on_baselines
from ..signals.layout import Layout
from ..signals.signal import Signal
from ..tables.origins import Origin
from .answers import Prediction, answers, covariates_of, undigitised
from .model import LoadedModel
from .regions import columns_of, region_weights

_PICTURE = (1024, 1024)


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
    measurements: dict[str, str] | None


class ServedModels:
    """Models with the same net share it, and its pass over each sheet. For one thread at a time."""

    def __init__(self, models: Sequence[LoadedModel], device: str = "auto") -> None:
        hardware = with_device_chosen(Hardware(device, FULL))
        self.models = models
        self._sources = distinct_sources(model.extractor for model in models)
        self._loaded = {source.recipe: source.loaded(hardware) for source in self._sources}

    def read(self, recording: Recording, name: str, fields: Mapping[str, str]) -> list[Reading]:
        """Return each model's reading. `fields` has the covariates. Raises RecordingError."""
        origin = Origin(name, recording.digest, facts=recording.facts(), columns=fields)
        inputs, failure = {}, None
        for source in self._sources:
            try:
                inputs[source.recipe] = source.prepare(recording)
            except NotDigitisedError as error:
                failure = undigitised(name, error)
        evened = {r: self._loaded[r].with_each_region_evened(one) for r, one in inputs.items()}
        readings = []
        for loaded in self.models:
            recipes, model = [source.recipe for source in loaded.extractor.sources], loaded.model
            if failure and not inputs.keys() >= set(recipes):
                picture = ImageOps.contain(recording.picture().view(TRACE), _PICTURE)
                readings.append(
                    Reading(failure, picture, picture.width / picture.height, None, None)
                )
                continue
            columns = columns_of(loaded, evened)
            (prediction,) = answers(model, loaded.rows(columns)[:1], [origin])
            regions = None
            if prediction.label is not None:
                regions = region_weights(
                    loaded, columns, prediction.label, covariates_of(model, origin)[0]
                )
            first = loaded.extractor.sources[0]
            if first.READS_SIGNAL:
                picture, regions = _drawn(recording.signal()), None
                aspect = picture.width / picture.height
            else:
                picture = Image.fromarray(inputs[first.recipe])
                aspect = _aspect(recording, first.recipe.view)
            shown = (
                main_measurements(dict(zip(columns.names, columns.X[0], strict=True)))
                if "qrs_ms" in columns.names
                else None
            )
            readings.append(Reading(prediction, picture, aspect, regions, shown))
        return readings


def _drawn(signal: Signal) -> Image.Image:
    """In the layout that shows most of what is known."""
    layouts = map(Layout.parse, ("3x4", "6x2"))
    layout = max(layouts, key=lambda one: np.isfinite(one.printed(signal).mv).sum())
    return draw_sheet(on_baselines(signal.mv), layout=layout, pixels_per_mm=4)


def _aspect(recording: Recording, view: str) -> float:
    sheet = recording.picture()
    return sheet.area.aspect if view == TRACE else sheet.image.width / sheet.image.height
