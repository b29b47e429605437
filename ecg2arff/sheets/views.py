"""Views: what part of a sheet a net is shown, and how it is prepared."""

import numpy as np
from PIL import Image

PAGE, TRACE = VIEWS = ("page", "trace")
DEFAULT_VIEW = TRACE
GAMMA, ZSCORE = PREPROCESSING = ("gamma", "zscore")

# COV-ECGNet does not give this constant.
_GAMMA_SWING = 0.5


def adaptive_gamma(view: Image.Image) -> Image.Image:
    """Lighten dark greys and darken light ones, by a gamma that follows the grey itself."""
    grey = np.arange(256) / 255
    gamma = 1 + _GAMMA_SWING * np.cos(np.pi * grey)
    return view.point(np.rint(255 * grey ** (1 / gamma)).astype(int).tolist())


def net_input(view: Image.Image, height: int, width: int, gamma: bool = False) -> Image.Image:
    """Squeeze the whole view to size. The usual centre crop would cut off leads."""
    corrected = adaptive_gamma(view) if gamma else view
    return corrected.resize((width, height), Image.Resampling.BILINEAR)
