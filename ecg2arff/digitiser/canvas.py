"""The part of a picture that holds the traces, straightened and at the net's scale."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..sheets.trace.area import UNIT_SQUARE, Area, from_shares
from ..sheets.trace.shading import resized
from .maps import two_darknesses

AREA_PIXELS = 2130  # across an area, which is about 275 mm wide
_MARGINS = (0.04, 0.035)  # of its width, for pulses and for peaks that leave the grid
_LARGEST = np.array([3400, 3000])
_NEGLIGIBLE = 6
_NEAR_ENOUGH = (0.88, 1.15)


@dataclass(frozen=True, eq=False)
class Canvas:
    """`to_picture` maps its pixels to the picture's. `zoom` is how much larger they are."""

    darkness: np.ndarray
    to_picture: np.ndarray
    zoom: float

    @classmethod
    def of(
        cls, pixels: np.ndarray, area: Area, width: float = AREA_PIXELS, is_whole: bool = False
    ) -> Self:
        """The area becomes `width` pixels wide. `is_whole` takes in all that surrounds it."""
        to_picture = from_shares(*pixels.shape[:2]) @ area.to_sheet
        corners = mapped(to_picture, UNIT_SQUARE)
        native = np.linalg.norm(corners[[1, 2]] - corners[[0, 3]], axis=1).mean()
        width = native if _NEAR_ENOUGH[0] < native / width < _NEAR_ENOUGH[1] else width
        to_picture = to_picture @ np.linalg.inv(from_shares(width / area.aspect, width))
        frame = UNIT_SQUARE * (np.array(pixels.shape[1::-1]) - 1)
        reach = mapped(np.linalg.inv(to_picture), frame)
        size = np.array([width, width / area.aspect])
        margins = np.maximum(_LARGEST - size, 0) / 2 if is_whole else width * np.array(_MARGINS)
        low = np.maximum(reach.min(axis=0), -margins).round()
        high = np.minimum(reach.max(axis=0), size + margins).round()
        to_picture = to_picture @ np.array([[1, 0, low[0]], [0, 1, low[1]], [0, 0, 1]])
        extent = (high - low + 1).clip(32, _LARGEST).astype(int).tolist()
        own = UNIT_SQUARE * extent
        shift = np.eye(3)
        shift[:2, 2] = (moves := mapped(to_picture, own) - own).mean(axis=0).round().clip(min=0)
        if np.abs(moves - shift[:2, 2]).max() < _NEGLIGIBLE:  # a warp would only blur
            to_picture, width = shift, native
        darkness = two_darknesses(warped(pixels, to_picture, extent, width / native))
        outside = np.ones(darkness.shape[:2], np.uint8)
        cv2.fillConvexPoly(
            outside, np.rint(mapped(np.linalg.inv(to_picture), frame)).astype(np.int32), (0,)
        )
        darkness[outside.view(bool)] = 0
        return cls(darkness, to_picture, width / native)


def mapped(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points[None].astype(float), homography)[0]


def warped(pixels: np.ndarray, to_picture: np.ndarray, size: list[int], zoom: float) -> np.ndarray:
    left, top = to_picture[:2, 2].round().astype(int)
    if (
        np.allclose(to_picture, [[1, 0, left], [0, 1, top], [0, 0, 1]], atol=1e-6)
        and min(left, top) >= 0
    ):
        return pixels[top : top + size[1], left : left + size[0]]
    if zoom < 0.8:  # a warp would skip pixels, and thin lines with them
        small = resized(pixels, zoom / 0.9)
        to_picture = (
            from_shares(*small.shape[:2])
            @ np.linalg.inv(from_shares(*pixels.shape[:2]))
            @ to_picture
        )
        pixels = small
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        pixels, to_picture, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
