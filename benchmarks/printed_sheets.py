"""Sheets drawn by matplotlib in many styles. The digitiser's net was trained on other code's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ecg2arff.signals.layout import MM_PER_SECOND, Layout, Segment
from ecg2arff.signals.signal import LEADS, RATE, Signal

LAYOUTS = ("3x4+1", "3x4+0", "3x4+3", "6x2", "6x2+1", "12x1")
_GRIDS = [
    ("#ff8080", "#ffd0d0"),
    ("red", "pink"),
    ("#e08040", "#f6d6b8"),
    ("#60b070", "#c8e8cc"),
    ("0.6", "0.85"),
    None,
]
_POINTS_A_MM = 72 / 25.4
_PULSE_SECONDS = np.array([0.2, 0.2, 0.2, 0.1, 0.1, 0, 0, 0])  # from each corner to its end


def printed_figure(
    signal: Signal,
    layout: Layout | Sequence[Segment],
    seed: int,
    chest_gain: float = 10,
    speed: float = MM_PER_SECOND,
) -> Figure:
    """The traces are always 250 mm long. `speed` sets the heading and the pulses' width."""
    segments = layout.segments if isinstance(layout, Layout) else layout
    random = np.random.default_rng(seed)
    rows = 1 + max(segment.row for segment in segments)
    pitch = min(random.uniform(27, 42), random.uniform(170, 250) / rows if rows > 7 else 190 / rows)
    left, top = random.uniform(18, 30), random.uniform(38, 55)
    width = left + 250 + random.uniform(6, 20)
    height = top + pitch * (rows - 1) + random.uniform(24, 34)
    figure = Figure((width / 25.4, height / 25.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    if colours := _GRIDS[random.integers(len(_GRIDS))]:
        thin, is_dotted = random.uniform(0.2, 0.45), random.integers(3) == 2
        style: Any = ":" if is_dotted else "-"
        for step, colour, wide in (
            (1, colours[1], thin),
            (5, colours[0], thin * random.uniform(1, 2)),
        ):
            axes.vlines(
                np.arange(4, width - 3, step), 18, height - 7, colour, style, lw=wide, zorder=0
            )
            axes.hlines(
                np.arange(18, height - 7, step), 4, width - 3, colour, style, lw=wide, zorder=0
            )
    pen: dict[str, Any] = {
        "color": ("k", "k", "#202060")[random.integers(3)],
        "lw": random.uniform(0.15, 0.45) * _POINTS_A_MM,
    }
    font = {
        "family": ("serif", "sans-serif", "monospace")[random.integers(3)],
        "size": random.uniform(7, 13),
    }
    axes.text(
        6, 13, f"Name: Example, A.   ID {seed:06d}   {speed:g} mm/s   10 mm/mV", fontdict=font
    )
    name_at, has_ticks, has_pulse = (
        (random.uniform(0.5, 4), random.uniform(-10, 8)),
        *(random.random(2) < (0.6, 0.85)),
    )
    for lead, row, samples in segments:
        mv, baseline = signal.mv[lead, samples], top + row * pitch
        x = left + np.arange(samples.start, samples.stop) * 25 / RATE
        axes.plot(x, baseline - (chest_gain if lead > 5 else 10) * (mv - np.median(mv)), **pen)
        axes.text(x[0] + name_at[0], baseline + name_at[1], LEADS[lead], fontdict=font)
        if samples.start and has_ticks:
            axes.plot([x[0]] * 2, [baseline - 4, baseline + 4], **pen)
        if not samples.start and (has_pulse or chest_gain != 10):
            heights = np.array([0, 0, 10, 10, chest_gain, chest_gain, 0, 0])
            before = 3 + np.array([1, 0, 0, 0, 0, 0, 0, -1]) + _PULSE_SECONDS * speed
            axes.plot(left - before, baseline - heights, **pen)
    return figure


def printed_sheet(
    signal: Signal,
    layout: Layout | Sequence[Segment],
    seed: int,
    dpi: int,
    chest_gain: float = 10,
    speed: float = MM_PER_SECOND,
) -> Image.Image:
    figure = printed_figure(signal, layout, seed, chest_gain, speed)
    figure.set_dpi(dpi)
    (canvas := FigureCanvasAgg(figure)).draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def snr_by_lead(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """In decibels, over each lead's printed samples, at the best shift of up to 0.1 s."""
    reach, decibels = RATE // 10, []
    for own, theirs in zip(true, found, strict=True):
        printed = np.flatnonzero(np.isfinite(own))
        shifted = np.pad(theirs, reach, constant_values=np.nan)[
            printed + np.arange(2 * reach + 1)[:, None]
        ]
        means = np.nansum(shifted, axis=1) / np.isfinite(shifted).sum(axis=1).clip(min=1)
        wanted = own[printed] - own[printed].mean()
        errors = ((np.nan_to_num(shifted - means[:, None]) - wanted) ** 2).sum(axis=1)
        decibels.append(10 * np.log10((wanted @ wanted + 1e-12) / (errors.min() + 1e-12)))
    return np.array(decibels)
