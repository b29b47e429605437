"""The part of a sheet that holds the traces."""

from dataclasses import dataclass

import cv2
import numpy as np

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


@dataclass(frozen=True, eq=False)
class Area:
    """`to_sheet` maps the unit square onto it, in shares of the sheet's width and height.

    `outline` lies in that square, and is less than all of it where a photo cuts the grid off.
    `is_grid` is false on a sheet without one.
    """

    to_sheet: np.ndarray
    aspect: float
    outline: np.ndarray
    is_grid: bool

    @classmethod
    def between(cls, corners: np.ndarray, height: int, width: int) -> "Area":
        """Return the gridless rectangle with these corners, in pixels from the top left round."""
        shares = (corners / (width, height)).astype(np.float32)
        to_sheet = cv2.getPerspectiveTransform(UNIT_SQUARE.astype(np.float32), shares)
        across, down = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        return cls(to_sheet, float(across / down), UNIT_SQUARE, is_grid=False)

    @classmethod
    def whole(cls, height: int, width: int) -> "Area":
        return cls(np.eye(3), width / height, UNIT_SQUARE, is_grid=False)

    @property
    def is_whole_picture(self) -> bool:
        """Whether neither a grid nor traces were found."""
        return not self.is_grid and np.array_equal(self.to_sheet, np.eye(3))

    def corners(self) -> np.ndarray:
        """Return (x, y) on the sheet, clockwise from the top left."""
        return cv2.perspectiveTransform(UNIT_SQUARE[None], self.to_sheet)[0]

    def mask(self, height: int, width: int) -> np.ndarray:
        """Mark the area on a picture of the whole sheet."""
        return filled(cv2.perspectiveTransform(self.outline[None], self.to_sheet)[0], height, width)

    def to_pixels(self, cut_out: tuple[int, int], sheet: tuple[int, int]) -> np.ndarray:
        """Return the homography from a cut-out to the sheet, given each one's height and width."""
        return from_shares(*sheet) @ self.to_sheet @ np.linalg.inv(from_shares(*cut_out))


def from_shares(height: float, width: float) -> np.ndarray:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def filled(polygon: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the mask of a convex polygon whose corners are shares of the picture's size."""
    points = np.rint((polygon * (width, height) - 0.5) * 16).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((height, width), np.uint8), points, (1,), shift=4) > 0
