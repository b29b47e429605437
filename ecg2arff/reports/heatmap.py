"""An explanation as a picture and in words."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from ..files import StrPath, atomic_path
from ..models.effects import Effect
from ..models.explain import MEASUREMENTS, MOST_EFFECTS, REGIONS, Explanation
from ..ownership import HEATMAP_MARK, check_replaceable
from ..sheets.views import TRACE
from .plots import BLUE
from .tables import Cell, Number, ResultTable

_MARK_TINT, _MOST_LINES = 0.35, 3


def write_heatmap(explanation: Explanation, path: StrPath) -> Path:
    """Write the sheet as a grey PNG of its own size, tinted through yellow to red."""
    levels = np.linspace(0, 1, 256)
    opacity = 0.85 * np.minimum(1, 2.5 * levels)[:, None]
    tints = 1 - opacity * (1 - matplotlib.colormaps["YlOrRd"](0.8 * levels)[:, :3])
    strength = _MARK_TINT if explanation.method == MEASUREMENTS else 1
    heat = Image.fromarray(np.rint(255 * strength * explanation.heat).astype(np.uint8))
    heat.putpalette(np.rint(255 * tints).astype(np.uint8).tobytes())
    # Multiplied, so that the ink stays readable under the hottest spot.
    tinted = ImageChops.multiply(explanation.sheet.convert("L").convert("RGB"), heat.convert("RGB"))
    _label_leads(tinted, explanation)
    check_heatmap_output(Path(path))
    mark = PngInfo()
    mark.add_text("Software", HEATMAP_MARK)
    with atomic_path(Path(path)) as scratch:
        tinted.save(scratch, "PNG", pnginfo=mark)
    return Path(path)


def _label_leads(picture: Image.Image, explanation: Explanation) -> None:
    pen, size = ImageDraw.Draw(picture), max(10, max(picture.size) // 90)
    for box, effects in explanation.marks:
        pen.polygon(box.corners.ravel().tolist(), outline=BLUE, width=max(1, size // 8))
        text = "\n".join(f"{one.name} {_with_unit(one.value, '')}" for one in effects[:_MOST_LINES])
        corner = (box.corners[1] + size * np.array([-0.4, 0.3])).tolist()
        pen.text(
            corner,
            text,
            BLUE,
            ImageFont.load_default(size),
            "ra",
            align="right",
            stroke_width=max(1, size // 8),
            stroke_fill="white",
        )


def _with_unit(value: float | None, unit: str) -> str:
    return (
        "missing" if value is None else f"{value:z.{0 if abs(value) >= 10 else 2}f} {unit}".strip()
    )


def effect_table(explanation: Explanation) -> ResultTable:
    def row(one: Effect) -> list[Cell]:
        effect = Number(100 * one.effect, 1)
        if one.usual is None:
            return [one.name, effect, "", "", ""]
        span = f"{_with_unit(one.low, '')} to {_with_unit(one.high, '')}"
        return [one.name, effect, _with_unit(one.value, one.unit), _with_unit(one.usual, ""), span]

    header = ["Measurement", "Points", "This ECG", "Training median", "Training range"]
    rows = list(map(row, explanation.measurements[:MOST_EFFECTS]))
    return ResultTable("effects", "What moved the probability most", header, rows)


def check_heatmap_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_replaceable(path, _is_heatmap, inputs)


def _is_heatmap(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as picture:
        return picture.info.get("Software") == HEATMAP_MARK
    return False


def sentences(explanation: Explanation) -> list[str]:
    chances, predicted, label = explanation.probabilities, explanation.predicted, explanation.label
    is_measured, lines = explanation.method == MEASUREMENTS, []
    if explanation.outside_area is None and not is_measured:
        lines.append("No ECG was found in this picture.")
    if explanation.declined:
        lines.append(
            f"predict gives no answer here, so what follows is no finding. {explanation.declined}"
        )
    lines.append(f"The model's choice is {predicted} ({chances[predicted]:.1%}).")
    if is_measured:
        lines.append(
            f"An ECG with the training set's median measurements gets {explanation.typical:.1%} "
            "for "
            f"{label}, and this one {chances[label]:.1%}."
        )
    else:
        what = "The map of regions" if explanation.method == REGIONS else explanation.method
        lines.append(f"{what} is for {label} ({chances[label]:.1%}). {_share(explanation)}")
    lines += [
        f"In training, {name} was confounded with the page format: it says nothing about the heart."
        for name in dict.fromkeys((predicted, label))
        if name in explanation.confounded_classes
    ]
    if verdict := explanation.verdict:
        phrases = {
            "The reading is doubtful": verdict.reason,
            "Note": "; ".join(verdict.remarks),
            "Assumed": "; ".join(verdict.assumed),
        }
        lines += [f"{heading}: {text}." for heading, text in phrases.items() if text]
    return lines + ["The model was trained on this ECG."] * explanation.is_seen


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
    verdict = explanation.verdict
    return {
        "reading": verdict and verdict.status,
        "doubts": verdict and verdict.reason,
        "assumed": verdict and list(verdict.assumed),
        "remarks": verdict and list(verdict.remarks),
        "method": explanation.method,
        "class": explanation.label,
        "predicted": explanation.predicted,
        "probabilities": explanation.probabilities,
        "grid": explanation.has_grid,
        "heat_outside_grid": explanation.outside,
        "area_outside_grid": explanation.outside_area,
        "declined": explanation.declined,
        "typical_probability": explanation.typical,
        "measurements": [one._asdict() for one in explanation.measurements],
        "seen_in_training": explanation.is_seen,
        "confounded_classes": list(explanation.confounded_classes),
    }
