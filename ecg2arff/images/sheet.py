"""One decoded sheet: its views and its facts, each worked out when first wanted."""

import cv2
import numpy as np
from PIL import Image

from ..recipe import Recipe
from .facts import MARGINS_SHAPE, PAPER_FACTS, Facts
from .inkprint import inkprint
from .loading import file_facts, load_image
from .trace import Area, cut_out, find_area, lift_ink
from .trace.shading import darkness, resized
from .views import GAMMA, TRACE, net_input

_MARGINS_SEARCH_SIZE = 768
_BLANK = 192


class Sheet:
    # Not cached_property, whose one lock for all instances would let only one thread work.
    _area: Area | None = None
    _lifted: tuple[np.ndarray, np.ndarray] | None = None

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.image = load_image(data)
        self.page = self.image.convert("L")

    @property
    def area(self) -> Area:
        if self._area is None:
            self._area = find_area(np.asarray(self.page))
        return self._area

    def view(self, name: str) -> Image.Image:
        """A picture with neither grid nor traces has no ink to lift, and is shown as it is."""
        if name == TRACE and not self.area.is_whole_picture:
            return Image.fromarray(self._upright_and_ink()[1])
        return self.page

    def input_for(self, recipe: Recipe) -> Image.Image:
        gamma = GAMMA in recipe.preprocess
        return net_input(self.view(recipe.view), recipe.height, recipe.width, gamma)

    def facts(self) -> Facts:
        area = self.area
        margins, margin_grey = _margins(np.asarray(self.page), area)
        paper, ink = (0,) * (len(PAPER_FACTS) - 1), b""
        if not area.is_whole_picture:
            upright, trace = self._upright_and_ink()
            paper, ink = (area.is_grid, *_box(area), *_colours(upright, trace)), inkprint(trace)
        return Facts(
            (*self.image.size, *file_facts(self._data, self.image)),
            (*map(int, paper), margin_grey),
            margins.tobytes(),
            ink,
        )

    def _upright_and_ink(self) -> tuple[np.ndarray, np.ndarray]:
        if self._lifted is None:
            upright = cut_out(np.asarray(self.image), self.area)
            self._lifted = upright, lift_ink(upright, self.area)
        return self._lifted


def _box(area: Area) -> np.ndarray:
    """Return the grid's sides, in hundredths of the page. Without one they would tell the trace."""
    corners = 100 * area.corners().clip(0, 1) * area.is_grid
    return np.rint([*corners.min(axis=0), *corners.max(axis=0)])


def _colours(upright: np.ndarray, trace: np.ndarray) -> np.ndarray:
    """Return the colour of the paper and of its ruling, well away from the ink."""
    is_clear = cv2.erode(trace, np.ones((15, 15), np.uint8))[::3, ::3] == 255
    if not is_clear.any():
        return np.zeros(6)
    channels = np.array([channel[::3, ::3][is_clear] for channel in cv2.split(upright)])
    order = np.argsort(channels.sum(axis=0, dtype=np.uint16), kind="stable")
    paper, ruling = order[len(order) // 2 :], order[: len(order) // 10 + 1]
    means = [channels.take(pixels, axis=1).mean(axis=1) * np.ones(3) for pixels in (paper, ruling)]
    # In steps of four, since finer ones would still follow the amount of ink.
    return 4 * (np.concatenate(means) // 4)


def _margins(page: np.ndarray, area: Area) -> tuple[np.ndarray, int]:
    """Return a thumbnail without the area or any trace that runs out of it, and its usual grey.

    The thumbnail is relative to that grey, or a tint would drown every printed word.
    """
    if area.is_whole_picture:
        return np.full(MARGINS_SHAPE, _BLANK, np.uint8), 255
    small = resized(page, min(1, _MARGINS_SEARCH_SIZE / max(page.shape)))
    inside = cv2.dilate(area.mask(*small.shape).view(np.uint8), np.ones((5, 5), np.uint8))
    parts, part_of_pixel = cv2.connectedComponents(inside | (darkness(small) > 40))
    is_joined = np.zeros(parts, np.uint8)
    is_joined[part_of_pixel[inside > 0]] = 1
    is_hidden = cv2.dilate(is_joined.take(part_of_pixel), np.ones((3, 3), np.uint8)) > 0
    grey = 255 if is_hidden.all() else int(np.median(small[~is_hidden]))
    relative = np.where(is_hidden, 0, small.astype(np.float32) - grey)
    thumbnail = cv2.resize(relative, MARGINS_SHAPE[::-1], interpolation=cv2.INTER_AREA)
    return np.rint(thumbnail + _BLANK).clip(0, 255).astype(np.uint8), grey
