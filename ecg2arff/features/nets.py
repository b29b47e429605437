"""Net names, and the recipes that they stand for."""

import difflib

from ..errors import NetError, OptionError
from ..images.views import VIEWS
from ..recipe import Recipe

DEFAULT_NET = "vgg16"
DEFAULT_VIEW = "page"
LENET_WEIGHTS = "lenet.mnist_v1"

# Weights, layer and input side. Known here so that a cached run need not import torch.
_PINNED = {
    "lenet": (LENET_WEIGHTS, "fc1", 28),
    "resnet18": ("resnet18.a1_in1k", "pool", 224),
    "resnet50": ("resnet50.a1_in1k", "pool", 224),
    "vgg16": ("vgg16.tv_in1k", "fc2", 224),
}
_ALIASES = {"resnet": "resnet50"} | {weights: net for net, (weights, _, _) in _PINNED.items()}


def recipe_for(net: str, view: str) -> Recipe:
    """Resolve a net's name, ours or timm's, to pinned weights."""
    if view not in VIEWS:
        raise OptionError(f"there is no view '{view}'; choose from {', '.join(VIEWS)}")
    net = net.strip().lower()
    net = _ALIASES.get(net, net)
    if net not in _PINNED:
        return _timm_recipe(net, view)
    weights, layer, side = _PINNED[net]
    return Recipe(view, net, weights, layer, side, side)


def _timm_recipe(net: str, view: str) -> Recipe:
    import timm

    pretrained = timm.list_pretrained()
    architectures = {name.partition(".")[0] for name in pretrained}
    if net not in architectures and net not in pretrained:
        close = difflib.get_close_matches(net, sorted({*_PINNED, *architectures}), n=3)
        hint = f"did you mean {' or '.join(close)}?" if close else f"try {', '.join(_PINNED)}"
        raise NetError(f"'{net}' is not a net with pretrained weights; {hint}")
    config = timm.models.get_pretrained_cfg(net)
    architecture = net.partition(".")[0]
    weights = f"{architecture}.{config.tag}" if config.tag else architecture
    _, height, width = config.input_size
    return Recipe(view, net, weights, "fc2" if net.startswith("vgg") else "pool", height, width)
