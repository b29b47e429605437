"""Nets that only run forwards, rearranged to do so faster."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from ...recipe import Recipe
from ..extractor import COLUMNS, ROWS
from .loading import Normalise, load_backbone_tensors, load_net


def load_frozen(
    recipe: Recipe, tensors: Mapping[str, torch.Tensor] | None = None
) -> tuple[Normalise, nn.Module]:
    """Return what `load_net` does, with any fine-tuned `tensors`, unfit for further training."""
    prepare, net = load_net(recipe)
    if tensors:
        load_backbone_tensors(net, tensors)
    net.eval().requires_grad_(False)
    family = type(net).__name__
    if family == "ResNet":
        _fold_batch_norms(net)
    elif family == "VGG":
        net.pre_logits.fc1, net.pre_logits.fc2 = map(
            _Dense, (net.pre_logits.fc1, net.pre_logits.fc2)
        )
    return prepare, net


def _fold_batch_norms(resnet: nn.Module) -> None:
    """In a ResNet, a normalisation that is declared after a convolution also runs after it."""
    for parent in list(resnet.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if (type(conv), type(norm)) == (nn.Conv2d, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())


class _Dense(nn.Module):
    """A convolution as large as its input. As one, its weights would be reordered every call."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.register_buffer("weight", conv.weight.detach().flatten(1))
        self.register_buffer("bias", conv.bias.detach())

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(maps.flatten(1), self.weight, self.bias)[..., None, None]


class FrozenNet(nn.Module):
    """Maps (n, height, width) bytes to pooled features."""

    def __init__(self, recipe: Recipe, tensors: Mapping[str, torch.Tensor] | None = None) -> None:
        super().__init__()
        self.prepare, self.net = load_frozen(recipe, tensors)
        self._blank: torch.Tensor | None = None

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.net(self.prepare(pictures))

    def with_each_region_evened(self, picture: torch.Tensor) -> torch.Tensor:
        """Only the layers after the last feature maps run again for each region."""
        maps = self._maps(picture)
        if not are_feature_maps(maps):
            return self.net.forward_head(maps)
        if self._blank is None:
            self._blank = self._maps(torch.full_like(picture, 255))
        masks = region_masks(*maps.shape[2:])
        evening = torch.tensor(np.concatenate([0 * masks[:1], masks])[:, None], device=maps.device)
        # Against blank paper, since maps differ at the borders; along rows, to keep the layout.
        ink = maps - self._blank
        return self.net.forward_head(maps + evening * (ink.median(3, keepdim=True).values - ink))

    def _maps(self, picture: torch.Tensor) -> torch.Tensor:
        return self.net.forward_features(self.prepare(picture[None]))


def are_feature_maps(maps: torch.Tensor) -> bool:
    """A transformer has tokens instead, or its channels last."""
    return maps.ndim == 4 and maps.shape[1] >= maps.shape[3]


def region_masks(height: int, width: int) -> np.ndarray:
    """Return, region by region, the share of each cell of a small map that lies in it."""
    down, across = (
        np.eye(parts, dtype=np.float32).repeat(cells, axis=1).reshape(parts, cells, parts).mean(2)
        for parts, cells in ((ROWS, height), (COLUMNS, width))
    )
    return np.einsum("ry,cx->rcyx", down, across).reshape(-1, height, width)
