"""Copies of a sheet, as augmentation tools and careless exports make them."""

from collections.abc import Callable

import numpy as np
from PIL import Image

Alteration = Callable[[Image.Image, np.random.Generator], Image.Image]


def cropped(sheet: Image.Image, random: np.random.Generator) -> Image.Image:
    """Take 10 to 20% off the width and off the height, shared at random between the sides."""
    lost = random.uniform(0.1, 0.2, 2) * sheet.size
    left, top = random.uniform(0, lost)
    return sheet.crop((left, top, left + sheet.width - lost[0], top + sheet.height - lost[1]))


def mirrored(sheet: Image.Image, random: np.random.Generator) -> Image.Image:
    ways = (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM)
    return sheet.transpose(ways[random.integers(2)])


def turned(sheet: Image.Image, random: np.random.Generator, most: float = 180) -> Image.Image:
    """Half of the copies keep their frame, and so lose their corners."""
    angle, expand = random.uniform(-most, most), random.random() < 0.5
    return sheet.rotate(angle, Image.Resampling.BILINEAR, expand, fillcolor=_fill(random))


def sheared(sheet: Image.Image, random: np.random.Generator) -> Image.Image:
    across, down = np.tan(np.radians(random.uniform(-15, 15, 2)))
    matrix = (1, across, -across * sheet.height / 2, down, 1, -down * sheet.width / 2)
    return sheet.transform(
        sheet.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, 1, _fill(random)
    )


def shrunk(sheet: Image.Image, random: np.random.Generator) -> Image.Image:
    """To 128 pixels: half of the copies square, and half on their longer side."""
    scale = 128 / (np.array(sheet.size) if random.random() < 0.5 else max(sheet.size))
    return sheet.resize(np.rint(np.multiply(scale, sheet.size)).astype(int).tolist())


def augmented(sheet: Image.Image, random: np.random.Generator) -> Image.Image:
    """Squeeze to 640 x 640, then crop, mirror, turn a little and shear, as Roboflow can."""
    square = cropped(sheet, random).resize((640, 640))
    return sheared(turned(mirrored(square, random), random, 15), random)


def _fill(random: np.random.Generator) -> str:
    return "black" if random.random() < 0.5 else "white"


ALTERATIONS: dict[str, Alteration] = {
    one.__name__: one for one in (cropped, mirrored, turned, sheared, shrunk, augmented)
}
