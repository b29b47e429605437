"""A small net that tells traces from grid, print and dirt, and finds the middle of the pen.

It is shown about 8 pixels a millimetre. scripts/train_ink.py trained it, on drawn sheets alone.
"""

from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
import safetensors.torch
import torch
from threadpoolctl import ThreadpoolController
from torch import nn
from torch.nn.functional import interpolate

from .maps import CELL, Maps

WEIGHTS = "ink_v1.safetensors"
_MAPS, _DEEP_MAPS, _LARGEST_STRIDE = 32, 48, 16


def _layers(*widths: int, stride: int = 1, kernel: int = 3, normalised: bool) -> nn.Sequential:
    """Only the first has the stride and the kernel."""
    layers: list[nn.Module] = []
    for given, made in pairwise(widths):
        layers.append(nn.Conv2d(given, made, kernel, stride, (kernel - stride + 1) // 2))
        layers += [nn.BatchNorm2d(made) if normalised else nn.Identity(), nn.ReLU(inplace=True)]
        stride, kernel = 1, 3
    return nn.Sequential(*layers)


class InkNet(nn.Module):
    """A U-Net on cells of pixels. It is `normalised` in training, which is then folded in."""

    def __init__(self, normalised: bool = False) -> None:
        super().__init__()
        self.fine = _layers(2, _MAPS, stride=CELL, kernel=2 * CELL, normalised=normalised)
        self.middle = _layers(_MAPS, _MAPS, _MAPS, stride=2, normalised=normalised)
        self.coarse = _layers(_MAPS, *[_DEEP_MAPS] * 3, _MAPS, stride=2, normalised=normalised)
        self.middle_again = _layers(_MAPS, _MAPS, normalised=normalised)
        self.fine_again = _layers(_MAPS, _MAPS, _MAPS, normalised=normalised)
        self.odds = nn.Conv2d(_MAPS, 2 * CELL**2 + CELL + 1, 1)

    def forward(self, darkness: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the log-odds of each of the Maps."""
        fine = self.fine(darkness)
        middle = self.middle(fine)
        middle = self.middle_again(middle + interpolate(self.coarse(middle), scale_factor=2))
        odds = self.odds(self.fine_again(fine + interpolate(middle, scale_factor=2)))
        lines, points, borders, pulses = odds.permute(0, 2, 3, 1).split(
            [CELL**2, CELL**2, CELL, 1], dim=3
        )
        return _as_pixels(lines), _as_pixels(points), borders.flatten(2), pulses[..., 0]


def _as_pixels(cells: torch.Tensor) -> torch.Tensor:
    return cells.unflatten(3, (CELL, CELL)).transpose(2, 3).flatten(3).flatten(1, 2)


def find_maps(darkness: np.ndarray) -> Maps:
    """`darkness` is (y, x, 2) bytes. It takes one core, since sheets are read side by side."""
    height, width = darkness.shape[:2]
    padded = np.pad(
        darkness, [(0, -height % _LARGEST_STRIDE), (0, -width % _LARGEST_STRIDE), (0, 0)]
    )
    net, openmp = _loaded()
    torch.get_num_threads()  # a new thread sets its count here, and would else undo the limit
    with openmp.limit(limits=1), torch.inference_mode():
        odds = net(torch.from_numpy(padded).permute(2, 0, 1)[None].float().div_(255))
        return Maps(*(one[0].contiguous().sigmoid_().numpy() for one in odds))


@cache
def _loaded() -> tuple[InkNet, ThreadpoolController]:
    with torch.device("meta"):  # leaves the random numbers of a training run alone
        net = InkNet()
    weights = safetensors.torch.load((files(__package__) / "weights" / WEIGHTS).read_bytes())
    net.load_state_dict(weights, assign=True)
    openmp = ThreadpoolController().select(user_api="openmp")
    return net.eval().to(memory_format=torch.channels_last), openmp
