"""Views: what part of a sheet a net is shown."""

from collections.abc import Callable

import numpy as np
from PIL import Image


def _page(sheet: Image.Image) -> Image.Image:
    return sheet.convert("L")


VIEWS: dict[str, Callable[[Image.Image], Image.Image]] = {"page": _page}


def net_input(view: Image.Image, height: int, width: int) -> np.ndarray:
    """Squeeze the whole view to size. The usual centre crop would cut off leads."""
    return np.asarray(view.resize((width, height), Image.Resampling.BILINEAR))
