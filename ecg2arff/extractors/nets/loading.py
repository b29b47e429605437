"""Building a recipe's net with its weights, and rearranging it to run forwards faster."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from ...errors import NetError, WeightsError
from ...modelfiles.checkpoint import BACKBONE
from ...recipe import Recipe
from ...sheets.views import ZSCORE
from ..extractor import REGION_COLUMNS, REGION_ROWS
from .devices import is_out_of_memory, memory_format
from .lenet import LeNetFeatures
from .names import LENET_WEIGHTS


class Normalise(torch.nn.Module):
    """Turns (n, height, width) grey from 0 to 255 into a net's input."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], zscore: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1), persistent=False)
        self._zscore = zscore

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        grey = pictures.unsqueeze(1) / 255
        if self._zscore:
            std, mean = torch.std_mean(grey, dim=(2, 3), correction=0, keepdim=True)
            channels = ((grey - mean) / std.clamp(min=1e-3)).expand(-1, self.mean.shape[1], -1, -1)
        else:
            channels = (grey - self.mean) / self.std  # also spreads grey over the channels
        return channels.contiguous(memory_format=memory_format(channels.device))


def load_net(recipe: Recipe) -> tuple[Normalise, torch.nn.Module]:
    """Return the net up to its pooled features, and what prepares its input."""
    if recipe.architecture == LENET_WEIGHTS:
        net, mean, std = LeNetFeatures(), [0.0], [1.0]
    else:
        net = _timm_net(recipe)
        mean, std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
    if recipe.is_tuned:
        try:
            load_backbone_tensors(net, load_file(str(recipe.file)))
        except (RuntimeError, SafetensorError):
            raise NetError(
                f"{recipe.file} does not hold the weights of {recipe.architecture}"
            ) from None
    return Normalise(mean, std, ZSCORE in recipe.preprocess), net


def load_backbone_tensors(net: torch.nn.Module, tensors: Mapping[str, torch.Tensor]) -> None:
    """Give a net its layers from among a fine-tuned model's tensors."""
    own = {name.removeprefix(BACKBONE): t for name, t in tensors.items() if BACKBONE in name}
    net.load_state_dict(own)


def _timm_net(recipe: Recipe) -> torch.nn.Module:
    import timm

    name = recipe.architecture
    if name not in timm.list_pretrained():  # it may come from a model file, and name any source
        raise NetError(f"timm has no net {name}")
    if recipe.is_tuned:
        return timm.create_model(name, pretrained=False, num_classes=0)
    try:
        if not recipe.file:
            return timm.create_model(name, pretrained=True, num_classes=0)
        return _with_local_weights(name, recipe.file)
    except Exception as error:  # the hub's client and the unpickler have many ways to fail
        if is_out_of_memory(error):
            raise
        if recipe.file:
            raise NetError(f"{recipe.file} does not hold the weights of timm's {name}") from error
        config = timm.models.get_pretrained_cfg(name)
        on_hub = f"https://huggingface.co/{config.hf_hub_id}/resolve/main/model.safetensors"
        raise WeightsError({recipe.net: on_hub if config.hf_hub_id else config.url}) from error


def _with_local_weights(name: str, file: Path) -> torch.nn.Module:
    import timm

    # Not left to timm, some versions of which would run any code in the pickle.
    is_safe = file.suffix == ".safetensors"
    tensors = dict(load_file(file) if is_safe else torch.load(file, "cpu", weights_only=True))
    # Without a classifier, timm lets any layer that the file lacks keep its random weights.
    nets = [
        timm.create_model(
            name,
            pretrained=True,
            num_classes=0,
            pretrained_cfg_overlay={"state_dict": dict(tensors)},
        )
        for _ in range(2)
    ]
    if not all(map(torch.equal, *(net.parameters() for net in nets))):
        raise ValueError("layers are missing")
    return nets[0]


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
        for parts, cells in ((REGION_ROWS, height), (REGION_COLUMNS, width))
    )
    return np.einsum("ry,cx->rcyx", down, across).reshape(-1, height, width)
