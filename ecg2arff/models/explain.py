"""Why a model gave its answer: the measurements that moved it, or the places on the sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..datasets.spreadsheets import SpreadsheetSource
from ..errors import DataError, OptionError, RecordingError, some
from ..evaluation.settings import check_choice
from ..extraction.reader import inputs_of, origin_of
from ..extractors.catalogue import extractor_named
from ..extractors.columns import RHYTHM
from ..extractors.extractor import REGION_COLUMNS, REGION_ROWS, SingleExtractor, stated_by
from ..extractors.nets.published import Net
from ..extractors.nets.tuned import TunedNet
from ..extractors.options import NetOptions
from ..files import StrPath
from ..recordings.listing import open_one
from ..recordings.memory import Memory
from ..recordings.recording import Recording
from ..recordings.showing import Box, with_leads, without_print
from ..runtime.run import FULL, Hardware, Progress, from_arguments, no_progress
from ..sheets.sheet import Sheet
from ..sheets.views import TRACE
from ..signals.verdict import Verdict
from .answers import answers, covariates_of
from .effects import Effect, effects
from .model import LoadedModel, load_models
from .predict import covariate_texts
from .regions import columns_of, region_weights

CAMS = {"score-cam": "Score-CAM", "grad-cam": "Grad-CAM"}
MEASUREMENTS, REGIONS = "Measurements", "Regions"
MOST_EFFECTS = 8  # are listed and marked
_MEASURING_SIZE = 512


class LeadMark(NamedTuple):
    box: Box
    effects: list[Effect]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """`heat` has a value from 0 to 1 for each pixel of `sheet`, or is all 0 if nothing counts.

    `outside` and `outside_area` are the shares of the heat and of the sheet that lie outside the
    grid, or on a sheet without one outside the traces. They are None if there is neither.
    `measurements` add up from the probability of a `typical` ECG. `declined` is why `predict` would
    give no answer. `verdict` is that on the signal, if one was read.
    """

    sheet: Image.Image
    heat: np.ndarray
    method: str
    label: str
    predicted: str
    probabilities: dict[str, float]
    view: str
    is_seen: bool
    confounded_classes: tuple[str, ...]
    declined: str | None
    verdict: Verdict | None = None
    has_grid: bool = False
    outside: float | None = None
    outside_area: float | None = None
    typical: float | None = None
    measurements: Sequence[Effect] = ()
    marks: Sequence[LeadMark] = ()


def explain(
    model: StrPath,
    image: StrPath,
    *,
    label: str | None = None,
    labels: SpreadsheetSource | None = None,
    speed: float | str | None = None,
    gain: str | float | None = None,
    layout: str | None = None,
    order: str | None = None,
    page: int | None = None,
    method: str | None = None,
    whole_page: bool = False,
    nets: Sequence[StrPath] = (),
    weights: Mapping[str, StrPath] | None = None,
    device: str = "auto",
    batch_size: int = 16,
    progress: Progress = no_progress,
) -> Explanation:
    """Show the evidence for `label`, by default the predicted class, of any model.

    `labels` is the study spreadsheet that has the model's covariates, if it has any. `speed`,
    `gain`, `layout` and `order` are as for `predict`.
    """
    if method is not None:
        check_choice("method", method, *CAMS)
    (loaded,) = load_models([model], nets, from_arguments(NetOptions, locals()))
    hardware = Hardware(device, FULL, batch_size)
    known, classes = loaded.model, loaded.model.classes
    if label is not None and label not in classes:
        raise OptionError(f"{model} has no class '{label}'; its classes are {some(classes, 30)}")
    sources, stated = loaded.extractor.sources, stated_by([loaded.extractor])
    try:
        with open_one(image, page) as file:
            (texts,) = covariate_texts(loaded, labels, [replace(file, path=str(image))])
            inputs = Memory(stated).apply(partial(inputs_of, sources), recording := file.open())
    except RecordingError as error:
        raise RecordingError(f"cannot read {image}: {error}") from None
    origin = origin_of(recording, "", inputs.values(), texts)
    covariates, fault = covariates_of(known, origin)
    if fault:
        raise DataError(f"{image}: {fault.reason} {fault.advice}")
    if any(source.USES_DEVICE for source in sources):
        from ..extractors.nets.devices import with_device_chosen

        hardware = with_device_chosen(hardware)
    evened = {one.recipe: _evened(one, inputs[one.input_key].values, hardware) for one in sources}
    columns = columns_of(loaded, evened)
    row = loaded.rows(columns)[:1]
    (answer,), (shares,) = answers(known, row, [origin]), known.probabilities(row, covariates)
    predicted, sheet = classes[shares.argmax()], recording.picture()
    found = Explanation(
        sheet=sheet.image,
        heat=np.zeros(sheet.image.size[::-1], np.float32),
        method=REGIONS,
        label=predicted if label is None else label,
        predicted=predicted,
        probabilities=dict(zip(classes, known.card.calibrated(shares).tolist(), strict=True)),
        view=known.recipe.view,
        is_seen=bool(answer.seen_in_training),
        confounded_classes=known.confounded_classes,
        declined=answer.reason,
        verdict=origin.verdict,
    )
    cells = _activation_map(loaded, recording, found.label, method, weights, hardware, progress)
    if cells is not None:
        found = replace(found, method=CAMS[method or "score-cam"])
    elif method:
        raise OptionError(
            f"--method is for convolutional nets from finetune; leave it out for {model}"
        )
    elif known.ranges is not None:
        shown = with_leads(recording, recording.reading(*stated), whole_page)
        return _by_measurements(found, *shown, *effects(known, row[0], covariates, found.label))
    else:
        cells = region_weights(loaded, columns, found.label, covariates)
    assert cells is not None
    return replace(
        _with_heat(found, cells, sheet), sheet=sheet.image if whole_page else without_print(sheet)
    )


def _evened(source: SingleExtractor, prepared: np.ndarray, hardware: Hardware) -> np.ndarray:
    """A net without feature maps is shown the sheet with each region blank in turn."""
    ready = source.loaded(hardware)
    rows = ready.with_each_region_evened(prepared)
    if len(rows) > 1 or source.region_shares() or prepared.ndim != 2:
        return rows
    down, across = (
        np.arange(size) * parts // size
        for size, parts in zip(prepared.shape, (REGION_ROWS, REGION_COLUMNS), strict=True)
    )
    regions = down[:, None] * REGION_COLUMNS + across
    blanked = np.where(
        regions == np.arange(REGION_ROWS * REGION_COLUMNS)[:, None, None], np.uint8(255), prepared
    )
    return np.vstack([rows, ready.rows(blanked)])


def _activation_map(
    loaded: LoadedModel,
    recording: Recording,
    label: str,
    method: str | None,
    weights: Mapping[str, StrPath] | None,
    hardware: Hardware,
    progress: Progress,
) -> np.ndarray | None:
    """Return None unless the model is a convolutional net from `finetune`."""
    if loaded.model.features is not None:
        return None
    tuned = extractor_named(str(loaded.path), NetOptions(weights=weights or {}))
    assert isinstance(tuned, TunedNet)
    if not (isinstance(tuned.net, Net) and tuned.net.IS_WHOLE_NET):
        return None
    from .finetune.cam import activation_map

    picture, target = tuned.net.prepare(recording.picture()), loaded.model.classes.index(label)
    return activation_map(tuned, picture, target, method == "grad-cam", hardware, progress)


def _with_heat(found: Explanation, cells: np.ndarray, sheet: Sheet) -> Explanation:
    heat, area = _on_sheet(cells.astype(np.float32), sheet, found.view), sheet.area
    found = replace(found, heat=heat, has_grid=area.is_grid)
    if area.is_whole_picture:
        return found
    small = cv2.resize(heat, (_MEASURING_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    is_outside = ~area.mask(*small.shape)
    outside = float(small[is_outside].sum() / small.sum()) if small.any() else None
    return replace(found, outside=outside, outside_area=float(is_outside.mean()))


def _by_measurements(
    found: Explanation, image: Image.Image, boxes: list[Box], typical: float, moved: list[Effect]
) -> Explanation:
    """The rhythm is marked on the strip. What speaks against the class is listed, not marked."""
    heat, marks = np.zeros(image.size[::-1], np.float32), []
    speaking_for = [one for one in moved[:MOST_EFFECTS] if one.effect > 0]
    for box in boxes:
        if own := [
            e for e in speaking_for if (e.kind == RHYTHM if box.is_strip else box.lead in e.leads)
        ]:
            weight = sum(one.effect / (len(one.leads) or 1) for one in own)
            cv2.fillConvexPoly(heat, np.rint(box.corners).astype(np.int32), (weight,))
            marks.append(LeadMark(box, own))
    heat /= heat.max() or 1
    return replace(
        found,
        sheet=image,
        heat=heat,
        method=MEASUREMENTS,
        typical=typical,
        measurements=moved,
        marks=marks,
    )


def _on_sheet(cells: np.ndarray, sheet: Sheet, view: str) -> np.ndarray:
    """Enlarge the map, and for the trace view undo the cutting and straightening."""
    size = sheet.image.size
    if view == TRACE:
        smooth = cv2.resize(cells, (_MEASURING_SIZE,) * 2, interpolation=cv2.INTER_CUBIC)
        heat = cv2.warpPerspective(smooth, sheet.area.to_pixels(smooth.shape, size[::-1]), size)
    else:
        heat = cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)
    return heat.clip(min=0) / max(heat.max(), 1e-12)
