"""Where on a sheet a fine-tuned net finds a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ...errors import DataError, ImageError, NetError, OptionError, some
from ...evaluation.settings import check_choice
from ...extractors.catalogue import NetOptions
from ...extractors.nets.published import Net
from ...extractors.nets.tuned import TunedNet
from ...files import StrPath
from ...inputs.listing import open_images
from ...inputs.recording import Recording
from ...inputs.sheets.sheet import Sheet
from ...inputs.sheets.views import TRACE
from ...runtime.run import Hardware, Progress, no_progress
from ...tables.rows import Origin

METHODS = {"score-cam": "Score-CAM", "grad-cam": "Grad-CAM"}
_MEASURING_SIZE = 512


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """`heat` has a value from 0 to 1 for each pixel of `sheet`, or is all 0 if nothing counts.

    `outside` and `outside_area` are the shares of the heat and of the sheet that lie outside the
    grid, or on a sheet without one outside the traces. They are None if there is neither.
    """

    sheet: Image.Image
    heat: np.ndarray
    method: str
    label: str
    probabilities: dict[str, float]
    has_grid: bool
    outside: float | None
    outside_area: float | None
    view: str
    is_seen: bool
    confounded_classes: tuple[str, ...]

    @property
    def predicted(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


def explain(
    model: StrPath,
    image: StrPath,
    *,
    label: str | None = None,
    page: int | None = None,
    method: str = "score-cam",
    weights: Mapping[str, StrPath] | None = None,
    device: str = "auto",
    batch_size: int = 16,
    progress: Progress = no_progress,
) -> Explanation:
    """Map the evidence for `label`, by default the predicted class, of a model from `finetune`."""
    check_choice("method", method, *METHODS)
    hardware = Hardware(device, batch_size=batch_size)
    tuned = TunedNet.named(str(model), NetOptions(weights=weights or {}))
    checkpoint = tuned.model
    recipe, classes = checkpoint.recipe, checkpoint.classes
    if label is not None and label not in classes:
        raise OptionError(f"{model} has no class '{label}'; its classes are {some(classes, 30)}")
    if not (isinstance(tuned.net, Net) and tuned.net.IS_WHOLE_NET):
        raise NetError(f"explain needs a net that pools the whole picture, unlike {recipe.net}")
    recording = _read(Path(image), page)
    sheet, origin = recording.picture(), Origin("", recording.digest, facts=recording.facts())

    import torch

    from ...extractors.nets.devices import if_out_of_memory, moved, with_device_chosen
    from .cam import grad_cam, score_cam
    from .network import load_network

    chosen = torch.device(with_device_chosen(hardware).device)
    with if_out_of_memory(chosen, "use a smaller --batch-size, or another --device"):
        network = load_network(tuned)
        moved(network, chosen)
        picture = torch.tensor(tuned.net.prepare(recording), device=chosen)
        with torch.no_grad():
            probabilities = network(picture[None])[0].softmax(dim=0).tolist()
        target = classes.index(label) if label is not None else int(np.argmax(probabilities))
        if method == "grad-cam":
            cells = grad_cam(network, picture, target)
        else:
            cells = score_cam(network, picture, target, batch_size, progress)
            cells -= cells.min()  # every map glows a little everywhere
    heat = _on_sheet(cells.numpy(force=True), sheet, recipe.view)

    area, is_unknown = sheet.area, sheet.area.is_whole_picture
    small = cv2.resize(heat, (_MEASURING_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    is_outside = ~area.mask(*small.shape)
    return Explanation(
        sheet=sheet.image,
        heat=heat,
        method=METHODS[method],
        label=classes[target],
        probabilities=dict(zip(classes, probabilities, strict=True)),
        has_grid=area.is_grid,
        outside=None
        if is_unknown or not small.any()
        else float(small[is_outside].sum() / small.sum()),
        outside_area=None if is_unknown else float(is_outside.mean()),
        view=recipe.view,
        is_seen=bool(checkpoint.has_seen([origin])[0]),
        confounded_classes=checkpoint.confounded_classes,
    )


def _read(path: Path, page: int | None) -> Recording:
    with open_images(path, page) as (files, *_):
        if len(files) > 1:
            raise DataError(f"{path} holds {len(files):,} images, and explain takes one")
        try:
            (recording := files[0].open()).picture()
            return recording
        except ImageError as error:
            raise ImageError(f"cannot read {path}: {error}") from None


def _on_sheet(cells: np.ndarray, sheet: Sheet, view: str) -> np.ndarray:
    """Enlarge the map, and for the trace view undo the cutting and straightening."""
    size = sheet.image.size
    if view == TRACE:
        smooth = cv2.resize(cells, (_MEASURING_SIZE,) * 2, interpolation=cv2.INTER_CUBIC)
        heat = cv2.warpPerspective(smooth, sheet.area.to_pixels(smooth.shape, size[::-1]), size)
    else:
        heat = cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)
    return heat.clip(min=0) / max(heat.max(), 1e-12)
