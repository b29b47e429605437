"""Parts of sheets in many pens, grids, fonts and states of wear, with the truth about each."""

import io
import string
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter1d

from ecg2arff.digitiser.maps import CELL, Maps, two_darknesses
from ecg2arff.signals.signal import LEADS, SAMPLES

HEIGHT, WIDTH = 352, 640
_GRID_COLOURS = [
    (255, 0, 0), (240, 110, 110), (250, 150, 160), (255, 60, 170), (235, 130, 60), (190, 70, 60),
    (70, 180, 100), (90, 150, 220), (150, 150, 150), (90, 90, 90), (30, 30, 30),
]  # fmt: skip
_PENS = [(0, 0, 0)] * 7 + [(50, 45, 50), (70, 70, 80), (20, 20, 130), (0, 60, 220), (0, 90, 40)]
_FONTS = sorted(
    path
    for pattern in ("DejaVu*", "STIXGeneral*", "cmr10*", "cmss10*", "cmtt10*", "cmb10*")
    for path in Path(matplotlib.get_data_path(), "fonts/ttf").glob(f"{pattern}.ttf")
    if "Display" not in path.name
)


@cache
def _font(index: int, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS[index], size)


class Part:
    """Everything is placed in millimetres, and drawn finer than the picture will be."""

    def __init__(self, mv: np.ndarray, random: np.random.Generator) -> None:
        self.random, self.mv = random, mv
        self.scale = random.uniform(6.3, 9.7)  # of the net's input
        self.size = np.array([WIDTH, HEIGHT]) / self.scale
        self.zoom = 3 if self.chance(0.85) else 1
        shape = (HEIGHT * self.zoom, WIDTH * self.zoom)
        self.ink, self.print = np.zeros((2, *shape), np.uint8)
        self.lines, self.pulses, self.borders = np.zeros((3, HEIGHT, WIDTH), np.uint8)
        self.points = np.zeros((HEIGHT, WIDTH), np.float32)
        self.pen = np.exp(random.uniform(np.log(0.11), np.log(0.55)))
        self.words: list[tuple[str, float, float, float]] = []

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def stroke(
        self, on: np.ndarray, mm: np.ndarray | list, width_mm: float, grey: int = 255
    ) -> None:
        fine = self.scale * len(on) / HEIGHT
        points = np.rint((np.asarray(mm) * fine - 0.5) * 16).astype(np.int32)
        cv2.polylines(
            on, [points], False, grey, max(1, round(width_mm * fine - 0.5)), cv2.LINE_8, 4
        )

    def trace(self, x: np.ndarray, y: np.ndarray, step: int) -> None:
        is_seen = (x > -1) & (x < self.size[0] + 1)
        if is_seen.sum() < 3 * step:
            return
        x, y = x[is_seen], y[is_seen]
        self.stroke(self.ink, np.column_stack([x, y])[::step], self.pen)
        x, y = x[::step], y[::step]
        centre = np.rint((np.column_stack([x, y]) * self.scale - 0.5) * 16).astype(np.int32)
        cv2.polylines(self.lines, [centre], False, 255, 2, cv2.LINE_8, 4)
        columns = np.arange(max(0, round(x[0] * self.scale)), min(WIDTH, round(x[-1] * self.scale)))
        within = (
            np.interp((columns[:, None] + np.linspace(0.1, 0.9, 5)) / self.scale, x, y) * self.scale
            - 0.5
        )
        middle, spread = within.mean(axis=1), 1 + 0.22 * np.ptp(within, axis=1).clip(max=25)
        rows = np.rint(middle).astype(int) + np.arange(-16, 17)[:, None]
        heat = np.exp(-0.5 * ((rows - middle) / spread) ** 2)
        is_inside = (rows >= 0) & (rows < HEIGHT)
        at = rows[is_inside], np.broadcast_to(columns, rows.shape)[is_inside]
        self.points[at] = np.maximum(self.points[at], heat[is_inside])

    def lead(self) -> np.ndarray:
        random = self.random
        mv = self.mv[random.integers(len(LEADS))]
        mv = mv - np.median(mv)
        if self.chance(0.4):
            mv = gaussian_filter1d(mv, random.uniform(1, 3.5))
        if self.chance(0.08):  # as a simulator makes them, dead flat between the waves
            return gaussian_filter1d(mv - mv.clip(-0.06, 0.06), 2)
        if self.chance(0.2):
            mv = mv + gaussian_filter1d(
                random.normal(0, random.exponential(0.05), SAMPLES), random.uniform(0.7, 3)
            )
        if self.chance(0.06):
            mv = mv + random.exponential(0.04) * np.sin(
                np.arange(SAMPLES) * random.uniform(0.6, 0.8)
            )
        if self.chance(0.3):
            mv = mv + gaussian_filter1d(random.normal(0, random.exponential(2), SAMPLES), 120)
        return mv * (0.03 if self.chance(0.02) else 1)

    def rows(self) -> None:
        """A trace's start, its end or a border between columns falls in most parts."""
        random, (width, height) = self.random, self.size
        pitch, gain = random.uniform(11, 40), 10 * random.lognormal(0.1, 0.35)
        x = np.arange(SAMPLES) / 20 * (2 if self.chance(0.06) else 1)
        place = random.uniform(0.12, 0.88) * width
        kind = random.choice(["start", "end", "border"], p=[0.24, 0.16, 0.6])
        cut = {"start": 0, "end": SAMPLES - 1, "border": int(random.integers(1250, 3750))}[kind]
        x, step = x - x[cut] + place, int(random.choice([1, 1, 2, 5]))
        gap = int(random.choice([0, 0, 0, 2, 6, 20, 40]))
        is_joined, separator = not gap and self.chance(0.6), int(random.integers(7))
        name_at, letters = (random.uniform(-1, 5), random.uniform(-13, 9)), random.uniform(2.4, 5.5)
        if self.chance(0.35):
            name_at = (random.uniform(0, 1), -letters * random.uniform(0.7, 1.4))
        pulse = self.pulse_shape() if kind != "border" or self.chance(0.05) else None
        pulse_gap, tick = random.choice([0, 0, 1, random.uniform(0, 8)]), random.uniform(1.5, 4)
        for baseline in np.arange(random.uniform(-0.3, 0.8) * pitch, height + 8, pitch):
            y, is_strip = baseline - gain * self.lead(), self.chance(0.15)
            if kind == "border" and not is_strip:
                y[cut:] = (baseline - gain * self.lead())[cut:]
                pieces = [slice(None)] if is_joined else [slice(cut - gap), slice(cut, None)]
                self.stroke(self.borders, [(place, baseline - 4), (place, baseline + 4)], 0.4)
                self.separator(separator, place, baseline, y[cut], tick, pitch)
            else:
                pieces = [slice(None)]
            for piece in pieces:
                self.trace(x[piece], y[piece], step)
            if kind != "end" and (kind == "start" or not is_strip):
                self.words.append(
                    (str(random.choice(LEADS)), place + name_at[0], baseline + name_at[1], letters)
                )
            if pulse is not None and kind != "border":
                left = place + pulse_gap if kind == "end" else place - pulse_gap - pulse[-1, 0]
                outline = pulse + np.array([left, baseline])
                if not pulse_gap and is_joined:
                    ends = [(place, baseline), (place, y[cut])]
                    self.stroke(self.ink, ends, self.pen)
                self.stroke(self.ink, outline, self.pen)
                self.stroke(self.pulses, outline[1:-1], 0.5)

    def pulse_shape(self) -> np.ndarray | None:
        random = self.random
        wide = random.choice([2, 2.5, 4, 5, 5, 5, 10])
        before, after = random.choice([0, 0.5, 1, 1, 2], 2)
        tall = random.choice([10, 10, 10, 10, 5, 20])
        second = tall / 2 if self.chance(0.15) else tall
        x = before + wide * np.array([0, 0, 0.5, 0.5, 1, 1])
        outline = np.column_stack(
            [[0, *x, x[-1] + after], [0, 0, -tall, -tall, -second, -second, 0, 0]]
        )
        return outline if self.chance(0.8) else None

    def separator(
        self, kind: int, x: float, baseline: float, y: float, tick: float, pitch: float
    ) -> None:
        spans = {
            0: [(baseline - pitch * tick / 4, baseline + pitch * tick / 4)],
            1: [(baseline - 3 * tick, baseline + pitch)],
            2: [(y - tick - 1.5, y - 1.5), (y + 1.5, y + 1.5 + tick)],
            3: [(baseline - tick, baseline + tick)],
            4: [(baseline - 3 * tick, baseline - 2 * tick)],
        }.get(kind, [])
        for top, bottom in spans:
            self.stroke(self.print, [(x, top), (x, bottom)], self.pen * (tick if kind == 3 else 1))

    def clutter(self, has_traces: bool) -> None:
        random, (width, height) = self.random, self.size
        for _ in range(random.integers(2, 14) if not has_traces else random.poisson(0.5)):
            text = "".join(
                random.choice(
                    list(string.ascii_letters + string.digits * 2 + " " * 12 + "/:.-_"),
                    random.integers(4, 60),
                )
            )
            self.words.append(
                (text, random.uniform(-10, width), random.uniform(0, height), random.uniform(2, 6))
            )
        for _ in range(random.poisson(0.45 if has_traces else 1.5)):
            x = random.uniform(0, width)
            y = random.uniform(0, height)
            slant = random.normal(0, 0.3) * self.chance(0.5)
            rule = (
                [(x, -1), (x + slant, height + 1)]
                if self.chance(0.5)
                else [(-1, y), (width + 1, y + slant)]
            )
            self.stroke(self.print, rule, random.uniform(0.1, 0.8))
        for _ in range(random.poisson(random.choice([0, 0, 0, 5, 60]))):
            speck = random.uniform(0, self.size) + random.normal(0, 0.15, (2, 2))
            self.stroke(self.print, speck, random.uniform(0.1, 0.4))

    def ruling(self) -> np.ndarray:
        """Return how much of each fine pixel the grid covers."""
        random, kind = self.random, self.random.choice(5, p=[0.1, 0.52, 0.14, 0.14, 0.1])
        thin, faint = random.uniform(0.05, 0.22), random.uniform(0.15, 1) * (kind != 4)
        bold, pitch = thin * random.uniform(1, 2.4), random.uniform(0.96, 1.04)
        dash = random.choice([0.33, 0.5, 1])

        def lines(size: int) -> list[np.ndarray]:
            fine = self.scale * self.zoom
            mm = (np.arange(size) / fine + random.uniform(0, 5)) / pitch
            return [
                ((wide / 2 - np.abs((mm + step / 2) % step - step / 2)) * fine + 0.5)
                .clip(0, 1)
                .astype(np.float32)
                for step, wide in ((1, thin), (5, bold), (dash, 0.5 * dash))
            ]

        (thin_y, bold_y, dash_y), (thin_x, bold_x, dash_x) = map(lines, self.ink.shape)
        if kind in (2, 3):
            ruled = np.outer(thin_y, thin_x)
            dash_y, dash_x = (dash_y, dash_x) if kind == 2 else (1 + 0 * dash_y, 1 + 0 * dash_x)
            ruled = np.maximum(
                ruled, np.maximum(np.outer(bold_y, dash_x), np.outer(dash_y, bold_x))
            )
        else:
            ruled = np.maximum.outer(
                np.maximum(faint * thin_y, bold_y), np.maximum(faint * thin_x, bold_x)
            )
        if self.chance(0.3):  # printers and scanners make some lines far darker than others
            uneven = [
                gaussian_filter1d(random.normal(0, 1, size), 1.5 * self.zoom)
                for size in ruled.shape
            ]
            down, across = (
                np.exp(random.uniform(0.1, 0.7) * one / one.std()).astype(np.float32)
                for one in uneven
            )
            blotches = cv2.resize(
                random.lognormal(0, random.uniform(0, 0.5), (5, 9)).astype(np.float32),
                ruled.shape[::-1],
            )
            ruled = np.maximum(
                0.7 * ruled, np.maximum.outer(bold_y * down, bold_x * across) * blotches
            )
        turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, 0.7) * self.chance(0.4), 1)
        ruled = cv2.warpAffine(ruled, turn, ruled.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        if self.chance(0.15):
            ruled[: random.integers(len(ruled))] = 0
        return ruled * (kind != 0)

    def picture(self) -> np.ndarray:
        random, lettering = self.random, Image.fromarray(self.print)
        font, fine = int(random.integers(len(_FONTS))), self.scale * self.zoom
        for text, x, y, size in self.words:
            ImageDraw.Draw(lettering).text(
                (x * fine, y * fine), text, 255, _font(font, 2 * round(size * fine / 2))
            )

        def small(cover: np.ndarray) -> np.ndarray:
            return cv2.resize(cover, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)[
                ..., None
            ].astype(np.float32)

        ink, printed = small(self.ink) / 255, small(np.asarray(lettering)) / 255
        if self.chance(0.25):  # a thermal head leaves steep strokes faint
            steep = cv2.blur(ink, (1, 9)) > cv2.blur(ink, (9, 1)) + 0.15
            ink *= (
                1
                - random.uniform(0.2, 0.65) * cv2.blur(steep.astype(np.float32), (3, 3))[..., None]
            )
        colour, pen = (
            np.array(options[random.integers(len(options))], np.float32)
            for options in (_GRID_COLOURS, _PENS)
        )
        strength = random.uniform(0.3, 1) * (0.65 if colour.max() < 100 else 1)
        paper = (255 - random.uniform(0, 50) * self.chance(0.5) * (1 - colour / 400)).astype(
            np.float32
        )
        ruled = strength * small(self.ruling().astype(np.float32))
        if self.chance(0.2):  # halftone
            ruled *= random.lognormal(0, random.uniform(0.1, 0.5), ruled.shape).astype(np.float32)
        pixels = paper + (colour - paper) * ruled.clip(max=1 if colour.max() > 100 else 0.9)
        pixels += (pen - pixels) * ink * random.choice([1, 1, random.uniform(0.55, 1)])
        return self.worn(pixels * (1 - printed * random.uniform(0.7, 1)))

    def table(self, pixels: np.ndarray) -> None:
        """Cover one side with what the sheet lies on, or with the rim of a scan."""
        random, (y, x) = self.random, np.ogrid[:HEIGHT, :WIDTH]
        depth, along = [(y, x), (HEIGHT - y, x), (x, y), (WIDTH - x, y)][random.integers(4)]
        is_covered = (
            depth < random.uniform(2, 70) + random.normal(0, 0.08) * self.chance(0.6) * along
        )
        pixels[is_covered] = random.uniform(0, 200) + random.uniform(0, 50, 3)
        for truth in (self.lines, self.points, self.pulses, self.borders):
            truth[is_covered] = 0

    def worn(self, pixels: np.ndarray) -> np.ndarray:
        random = self.random
        if self.chance(0.45):
            light = cv2.resize(
                random.uniform(0.5, 1, random.integers(2, 5, 2)),
                (WIDTH, HEIGHT),
                interpolation=cv2.INTER_CUBIC,
            )
            pixels = pixels * (light.clip(0, 1)[..., None] * random.uniform(0.85, 1, 3)).astype(
                np.float32
            )
            pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.3, 1.2))
        if self.chance(0.14):
            self.table(pixels)
        native = min(
            1, random.choice([9, 9, random.uniform(4, 8), random.uniform(2.4, 5.5)]) / self.scale
        )
        pixels = cv2.resize(
            pixels, (round(WIDTH * native), round(HEIGHT * native)), interpolation=cv2.INTER_AREA
        )
        if self.chance(0.25):
            pixels += random.uniform(0.3, 1.5) * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.2))
        if self.chance(0.5):
            pixels += random.exponential(4) * random.standard_normal(
                (*pixels.shape[:2], 1), np.float32
            )
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        if self.chance(0.25):
            picture = picture.convert("L")
            if self.chance(0.25) and native > 0.6:  # a photocopy
                limit = np.quantile(np.asarray(picture), 0.03) * 0.6 + 0.4 * np.median(
                    np.asarray(picture)
                )
                hard = (np.asarray(picture) > limit).astype(np.uint8) * 255
                is_kept = (
                    cv2.resize(hard, (WIDTH, HEIGHT))[self.points > 0.7] < 200
                ).sum() > 0.9 * (self.points > 0.7).sum()
                picture = Image.fromarray(hard) if is_kept else picture
        if self.chance(0.6):
            picture.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(35, 96)))
            picture = Image.open(file)
        return cv2.resize(np.asarray(picture), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def drawn_part(mv: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, Maps]:
    """Return the net's input, and its true maps as bytes."""
    part = Part(mv, random)
    if has_traces := part.chance(0.9):
        part.rows()
    part.clutter(has_traces)
    shown = two_darknesses(part.picture())
    borders = cv2.resize(part.borders, (WIDTH, HEIGHT // CELL), interpolation=cv2.INTER_AREA)
    pulses = cv2.resize(part.pulses, (WIDTH // CELL, HEIGHT // CELL), interpolation=cv2.INTER_AREA)
    return shown, Maps(part.lines, np.rint(255 * part.points).astype(np.uint8), borders, pulses)
