"""An explanation as a picture and in words."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageChops
from PIL.PngImagePlugin import PngInfo

from ..files import StrPath, atomic_path
from ..inputs.sheets.views import TRACE
from ..models.finetune.explain import Explanation
from ..ownership import HEATMAP_MARK, check_replaceable


def write_heatmap(explanation: Explanation, path: StrPath) -> Path:
    """Write the sheet as a grey PNG of its own size, tinted through yellow to red."""
    levels = np.linspace(0, 1, 256)
    opacity = 0.85 * np.minimum(1, 2.5 * levels)[:, None]
    tints = 1 - opacity * (1 - matplotlib.colormaps["YlOrRd"](0.8 * levels)[:, :3])
    heat = Image.fromarray(np.rint(255 * explanation.heat).astype(np.uint8))
    heat.putpalette(np.rint(255 * tints).astype(np.uint8).tobytes())
    # Multiplied, so that the ink stays readable under the hottest spot.
    tinted = ImageChops.multiply(explanation.sheet.convert("L").convert("RGB"), heat.convert("RGB"))
    check_heatmap_output(Path(path))
    mark = PngInfo()
    mark.add_text("Software", HEATMAP_MARK)
    with atomic_path(Path(path)) as scratch:
        tinted.save(scratch, "PNG", pnginfo=mark)
    return Path(path)


def check_heatmap_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_replaceable(path, _is_heatmap, inputs)


def _is_heatmap(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as picture:
        return picture.info.get("Software") == HEATMAP_MARK
    return False


def sentences(explanation: Explanation) -> list[str]:
    chances, predicted, label = explanation.probabilities, explanation.predicted, explanation.label
    lines = ["No ECG was found in this picture."] * (explanation.outside_area is None)
    lines.append(f"The net's largest output is {predicted} ({chances[predicted]:.1%}).")
    lines.append(
        f"{explanation.method} is for {label} ({chances[label]:.1%}). {_share(explanation)}"
    )
    lines += [
        f"In training, {name} was confounded with the page format: it says nothing about the heart."
        for name in dict.fromkeys((predicted, label))
        if name in explanation.confounded_classes
    ]
    return lines + ["The net was trained on this sheet."] * explanation.is_seen


def _share(explanation: Explanation) -> str:
    if not explanation.heat.any():
        return "No part of the sheet speaks for that class."
    if explanation.outside is None:
        return "Without a grid or trace, the heat outside it cannot be measured."
    edge = "the grid" if explanation.has_grid else "the traces (there is no grid)"
    if explanation.view == TRACE:
        return f"The net has the trace view, so no heat can lie outside {edge}."
    return (
        f"{explanation.outside:.0%} of the heat lies outside {edge}, "
        f"on {explanation.outside_area:.0%} of the sheet."
    )


def record(explanation: Explanation) -> dict[str, Any]:
    return {
        "method": explanation.method,
        "class": explanation.label,
        "predicted": explanation.predicted,
        "probabilities": explanation.probabilities,
        "grid": explanation.has_grid,
        "heat_outside_grid": explanation.outside,
        "area_outside_grid": explanation.outside_area,
        "seen_in_training": explanation.is_seen,
        "confounded_classes": list(explanation.confounded_classes),
    }
