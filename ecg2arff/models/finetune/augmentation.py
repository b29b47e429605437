"""Changed copies of training pictures, and the order in which an epoch shows them."""

import numpy as np
import torch
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as transforms

from .settings import Augmentation, Span

_PAPER = 255


def epoch_plan(
    rows: np.ndarray, y: np.ndarray, balance: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled rows, with copies that make all classes equal, and which are the copies."""
    by_class = [rows[y[rows] == label] for label in np.unique(y[rows])] if balance else []
    largest = max(map(len, by_class), default=0)
    copies = [np.resize(random.permutation(own), largest - len(own)) for own in by_class]
    shown = np.concatenate([rows, *copies])
    order = random.permutation(len(shown))
    return shown[order], order >= len(rows)


def augmented(
    picture: torch.Tensor, is_copy: bool, how: Augmentation, random: np.random.Generator
) -> torch.Tensor:
    """Change one (height, width) picture of bytes. What moves into view is blank paper."""
    if how.copies_only and not is_copy:
        return picture
    spans = {"rotation": how.rotation, "scale": how.scale, "shift": how.shift, "shear": how.shear}
    kinds = [kind for kind, span in spans.items() if any(span)]
    if how.copies_only and kinds:
        kinds = [kinds[random.integers(len(kinds))]]
    drawn = {kind: _draw(span if kind in kinds else (0, 0), random) for kind, span in spans.items()}
    changed = transforms.affine(
        picture[None],
        angle=float(drawn["rotation"][0]),
        translate=(drawn["shift"] * picture.shape[::-1]).round().tolist(),
        scale=float(1 + drawn["scale"][0]),
        # Halved, since 45 degrees both ways at once would fold the page onto a line.
        shear=(drawn["shear"] / 2).tolist(),
        interpolation=InterpolationMode.BILINEAR,
        fill=[_PAPER],
    )[0]
    return changed.flip([axis for axis in (0, 1) if how.flips and random.random() < 0.5])


def _draw(span: Span, random: np.random.Generator) -> np.ndarray:
    return random.uniform(*span, size=2) * random.choice((-1, 1), size=2)
