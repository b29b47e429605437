"""A picture of what was measured: each lead's median beat with its boundaries, and the beats."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...signals.signal import LEADS, runs
from ..columns import as_printed
from .columns import COLUMNS
from .measurements import Analysis
from .median import SPAN

# Drawn at twice the size, since Pillow does not smooth lines.
_CELL, _HEAD, _STRIP, _PIXELS_PER_MV = (600, 420), 90, 320, 130
_P, _QRS, _T, _OTHER = "#0072b2", "#d55e00", "#009e73", "#cc79a7"


def draw_analysis(analysis: Analysis) -> Image.Image:
    width, top = 4 * _CELL[0], _HEAD + 3 * _CELL[1]
    picture = Image.new("RGB", (width, top + _STRIP), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(34)

    def trace(x: np.ndarray, baseline: float, mv: np.ndarray) -> None:
        for run in runs(np.isfinite(mv)):
            y = baseline - _PIXELS_PER_MV * mv[run].clip(-9, 9)
            pen.line(np.column_stack([x[run], y]).ravel().tolist(), "black", 3)

    pen.text((20, 12), _headline(analysis.measurements()), "black", font)
    pen.text((20, 56), "; ".join(analysis.remarks()), _QRS, font)
    for lead, name in enumerate(LEADS):
        left, upper = lead // 3 * _CELL[0], _HEAD + lead % 3 * _CELL[1]
        ends, baseline = (left + 20, left + _CELL[0] - 20), upper + _CELL[1] / 2
        pen.text((left + 20, upper + 20), name, "black", font)
        if beat := analysis.beat:
            pen.line([ends[0], baseline, ends[1], baseline], "#cccccc", 2)
            marks = list(zip(beat.marks, (_P, _P, _QRS, _QRS, _T), strict=False))
            for place, colour in marks[0 if beat.has_p else 2 : 5 if beat.has_t else 4]:
                at = float(np.interp(place, (0, SPAN), ends))
                pen.line([at, upper + 60, at, upper + _CELL[1] - 60], colour, 2)
            mv = (beat.leads if beat.unfiltered is None else beat.unfiltered)[lead]
            trace(np.linspace(*ends, len(mv), endpoint=False), baseline, mv)
    beats = analysis.beats
    lead = int(np.argmax(np.isfinite(beats.level).sum(axis=1) + (np.array(LEADS) == "II")))
    x = np.linspace(20, width - 20, beats.level.shape[1])
    trace(x, top + 0.65 * _STRIP, beats.level[lead])
    legend = (
        f"{LEADS[lead]}, with the usual beats in orange, others in purple and spikes in blue. "
        "Above: each lead, with P in blue, QRS in orange and the end of T in green"
    )
    pen.text((20, top - 10), legend, "#555555", font)
    for at in x[beats.spikes].tolist():
        pen.line([at, top + 40, at, top + 80], _P, 4)
    if not beats.is_chaotic:
        for at, is_usual in zip(x[beats.times].tolist(), beats.is_usual, strict=True):
            pen.ellipse([at - 8, top + 45, at + 8, top + 61], _QRS if is_usual else _OTHER)
    return picture.reduce(2)


def _headline(found: dict[str, float]) -> str:
    printed = as_printed(COLUMNS, [found.get(column.name, np.nan) for column in COLUMNS])
    return "      ".join(f"{name} {text}" for name, text in printed.items())
