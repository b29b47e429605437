"""One decoded sheet: its views and its facts, each worked out when first wanted."""

import cv2
import numpy as np
from PIL import Image

from ..runtime.cache import digest
from .facts import BLANK, MARGINS_SHAPE, PAPER_FACTS, Facts
from .inkprint import inkprint
from .trace.area import Area
from .trace.lifting import Lifted, find_area, lifted_upright, oriented
from .trace.shading import darkness, resized
from .trace.strokes import find_strokes
from .views import TRACE

_MARGINS_SEARCH_SIZE = 768


class Sheet:
    """`image` has the mode L or RGB, and `page` is it in grey. `area` lies on it."""

    # Not cached_property, whose one lock for all instances would let only one thread work.
    _lifted: Lifted | None = None

    def __init__(
        self, image: Image.Image, file_type: int = 0, dpi: int = 0, jpeg_step: int = 0
    ) -> None:
        self.image, self.page = image, image.convert("L")
        self._file_facts = (*image.size, file_type, int(image.mode == "RGB"), dpi, jpeg_step)
        self._areas: dict[tuple[int, bool], Area] = {}

    def area_when(self, quarter_turns: int, is_negative: bool) -> Area:
        """Return the area of the page once it is `oriented`. Each search is made only once."""
        if (way := (quarter_turns, is_negative)) not in self._areas:
            self._areas[way] = find_area(oriented(np.asarray(self.page), *way))
        return self._areas[way]

    @property
    def lifted(self) -> Lifted:
        if self._lifted is None:
            self._lifted = lifted_upright(
                np.asarray(self.image), np.asarray(self.page), self.area_when
            )
        return self._lifted

    @property
    def area(self) -> Area:
        return self.lifted.area_as_given

    def view(self, name: str) -> Image.Image:
        return Image.fromarray(self.lifted.trace) if name == TRACE else self.page

    def facts(self) -> Facts:
        lifted, area = self.lifted, self.lifted.area
        margins, margin_grey = _margins(lifted.grey, area)
        paper, ink = (0,) * (len(PAPER_FACTS) - 1), b""
        if not area.is_whole_picture:
            paper = (area.is_grid, *_box(area), *_colours(lifted.cut_out, lifted.trace))
            ink = inkprint(lifted.trace)
        return Facts(
            self._file_facts,
            (*map(int, paper), margin_grey),
            margins.tobytes(),
            ink,
            lifted.quarter_turns,
            lifted.is_negative,
            digest(np.asarray(self.page)),
            lifted.sketch.packed() if lifted.sketch else b"",
            lifted.tilt,
            lifted.uprightness,
            _trace_rows(lifted.trace) if ink else 0,
        )

    def has_traces(self) -> bool:
        """A form's table or a blank back can pass for a grid, but has no long, wavy strokes."""
        is_ink = (self.lifted.trace < BLANK).view(np.uint8)
        return not self.area.is_whole_picture and find_strokes(is_ink) is not None


def _trace_rows(trace: np.ndarray) -> int:
    """Most columns of pixels cross each row once."""
    is_ink = cv2.dilate((trace[:, ::4] < BLANK).view(np.uint8), np.ones((15, 1), np.uint8))
    crossings = (is_ink[1:] > is_ink[:-1]).sum(axis=0) + is_ink[0]
    return int(np.bincount(crossings.astype(int), minlength=2)[1:].argmax()) + 1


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
        return np.full(MARGINS_SHAPE, BLANK, np.uint8), 255
    small = resized(page, min(1, _MARGINS_SEARCH_SIZE / max(page.shape)))
    inside = cv2.dilate(area.mask(*small.shape).view(np.uint8), np.ones((5, 5), np.uint8))
    parts, part_of_pixel = cv2.connectedComponents(inside | (darkness(small) > 40))
    is_joined = np.zeros(parts, np.uint8)
    is_joined[part_of_pixel[inside > 0]] = 1
    is_hidden = cv2.dilate(is_joined.take(part_of_pixel), np.ones((3, 3), np.uint8)) > 0
    grey = 255 if is_hidden.all() else int(np.median(small[~is_hidden]))
    relative = np.where(is_hidden, 0, small.astype(np.float32) - grey)
    thumbnail = cv2.resize(relative, MARGINS_SHAPE[::-1], interpolation=cv2.INTER_AREA)
    return np.rint(thumbnail + BLANK).clip(0, 255).astype(np.uint8), grey
