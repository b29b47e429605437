"""Finding the traces on a sheet that was printed without a grid."""

import cv2
import numpy as np

from .area import Area

# In shares of the picture's longer side.
_MIN_LENGTH = 0.1
_MIN_SPAN = 0.4
_MIN_SWING = 0.006
_RULE_LENGTH = 0.45
_MARGIN = 0.012
_TILTS = np.arange(-20, 20.1, 0.25)
_WANDER = 0.75  # degrees; a drifting baseline is no tilt


def is_only_text(is_ink: np.ndarray) -> bool:
    """Tell whether there is much ink, and all of it in marks no longer than a word."""
    if np.count_nonzero(is_ink) < 0.03 * is_ink.size:
        return False
    marks, _ = cv2.findContours(is_ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return all(cv2.boundingRect(mark)[2] < _MIN_LENGTH / 2 * max(is_ink.shape) for mark in marks)


def find_strokes(is_ink: np.ndarray) -> Area | None:
    """Return the rectangle round all long, wavy strokes. Letters are short; rules are straight."""
    height, width = is_ink.shape
    side = max(height, width)
    blots = cv2.morphologyEx(is_ink, cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    if not 0 < is_ink.mean() < 0.25 or blots.sum() > 0.5 * is_ink.sum():
        return None
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), _tilt(is_ink), 1)
    is_ink = cv2.dilate(cv2.warpAffine(is_ink, turn, (width, height)), np.ones((2, 2), np.uint8))
    rule = np.ones((1, int(_RULE_LENGTH * side) | 1), np.uint8)
    rules = cv2.morphologyEx(is_ink, cv2.MORPH_OPEN, rule, borderValue=(0,))
    is_ink[cv2.dilate(rules, np.ones((7, side), np.uint8)) > 0] = 0

    boxes = cv2.connectedComponentsWithStats(is_ink)[2][1:, :4]
    boxes = boxes[(boxes[:, 2] > _MIN_LENGTH * side) & (boxes[:, 3] > _MIN_SWING * side)]
    if not len(boxes):
        return None
    left, top = boxes[:, :2].min(axis=0) - _MARGIN * side
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0) + _MARGIN * side
    if right - left < _MIN_SPAN * side:
        return None
    corners = np.array([[(left, top), (right, top), (right, bottom), (left, bottom)]])
    return Area.between(cv2.transform(corners, cv2.invertAffineTransform(turn))[0], height, width)


def _tilt(is_ink: np.ndarray) -> float:
    """Return the angle, in degrees, along which the ink piles up in the fewest rows."""
    y, x = (values[::5] for values in np.nonzero(is_ink))

    def piling(angle: float) -> float:
        rows = (y * np.cos(angle) - x * np.sin(angle) + max(is_ink.shape)).astype(int)
        return float((np.bincount(rows) ** 2).sum())

    tilt = float(_TILTS[np.argmax([piling(angle) for angle in np.radians(_TILTS)])])
    return tilt if abs(tilt) > _WANDER else 0
