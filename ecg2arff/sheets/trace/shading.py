"""Marks told from the paper under them, whatever its colour and lighting."""

import cv2
import numpy as np

# Paper is estimated on a smaller copy. Dark areas wider than a patch count as shadow.
_SHRINK = 4
_LARGE = 600_000  # values
_PATCH = np.ones((7, 7), np.uint8)


def resized(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    if scale > 1:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    divides = all(old % new == 0 for old, new in zip(pixels.shape[1::-1], size, strict=True))
    if pixels.dtype != np.uint8 or pixels.size < _LARGE or divides:  # where OpenCV is quick
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    from .shrinking import shrunk

    return shrunk(pixels, *size)


def paper(pixels: np.ndarray) -> np.ndarray:
    """Return what the bytes would be with nothing printed."""
    brightest = cv2.dilate(pixels, np.ones((_SHRINK, _SHRINK), np.uint8))
    small = cv2.morphologyEx(resized(brightest, 1 / _SHRINK), cv2.MORPH_CLOSE, _PATCH)
    # Shrinking the bright areas again keeps a sheet's edge from passing for a line.
    small = cv2.blur(cv2.erode(small, np.ones((3, 3), np.uint8)), (3, 3))
    return cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def darkness(pixels: np.ndarray) -> np.ndarray:
    """Return the share of the paper's light that each pixel lacks, in bytes."""
    return cv2.divide(cv2.subtract(light := paper(pixels), pixels), cv2.max(light, 32), scale=255)


def levels(dark: np.ndarray, *shares: float) -> list[int]:
    """Return quantiles of bytes."""
    counts = cv2.calcHist([dark], [0], None, [256], [0, 256]).cumsum()
    return [int(np.searchsorted(counts, share * counts[-1])) for share in shares]


def faint_marks(dark: np.ndarray, darkest: int) -> np.ndarray:
    """Return the darkness without ink and text, which would drown a faint ruling."""
    smooth = cv2.blur(dark, (2, 2))[::3, ::3]
    marked = smooth[smooth > 1]
    ruling = min(np.quantile(marked, 0.7), 127) if len(marked) else 0
    ink = max(3 * ruling, 0.55 * darkest, 50)
    is_ink = cv2.dilate((dark > ink).view(np.uint8), np.ones((3, 3), np.uint8))
    faint = np.where(is_ink, np.uint8(0.7 * ruling), np.minimum(dark, np.uint8(2 * ruling)))
    return faint.astype(np.float32) / 255
