"""Scans made to look like phone photos."""

import io

import cv2
import numpy as np
from PIL import Image


def photograph(
    sheet: Image.Image, seed: int, tilt: float = 8, size: tuple[int, int] = (2000, 1500)
) -> tuple[bytes, np.ndarray]:
    """Return a JPEG of the sheet on a table, tilted and shaded; and where its corners are."""
    random = np.random.default_rng(seed)
    pixels = np.asarray(sheet.convert("RGB"))
    scale = 0.76 * min(np.divide(size, sheet.size))
    frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sheet.size
    angle = np.radians(random.uniform(-tilt, tilt))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = (frame - np.divide(sheet.size, 2)) * scale @ turn + np.divide(size, 2)
    corners += random.uniform(-0.035, 0.035, (4, 2)) * size

    def on_table(picture: np.ndarray, fill: list[int]) -> np.ndarray:
        # Twice the size first, as a lens averages where a warp would skip.
        doubled = cv2.getPerspectiveTransform(np.float32(frame), np.float32(2 * corners))
        large = cv2.warpPerspective(picture, doubled, np.multiply(size, 2), borderValue=fill)
        return cv2.resize(large, size, interpolation=cv2.INTER_AREA)

    photo = on_table(pixels, random.integers(50, 150, 3).tolist()).astype(np.float32)
    light = cv2.resize(random.uniform(0.55, 1, (3, 4)), size, interpolation=cv2.INTER_CUBIC)
    photo *= light.clip(0, 1)[..., None] * random.uniform(0.88, 1, 3)
    photo += 2 * random.standard_normal(photo.shape, np.float32)
    file = io.BytesIO()
    Image.fromarray(photo.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=80)
    return file.getvalue(), corners
