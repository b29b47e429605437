"""Net names, and the recipes that they stand for."""

import difflib
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ...errors import NetError, OptionError
from ...files import StrPath
from ...inputs.sheets.views import TRACE, VIEWS
from ...recipe import Recipe

DEFAULT_NET = "vgg16"
DEFAULT_VIEW = TRACE
LENET_WEIGHTS = "lenet.mnist_v1"
LEADS, FUSION = "leads", "biconet"

# Weights, layer, height and width. Known here so that a cached run need not import torch.
_PINNED = {
    "lenet": (LENET_WEIGHTS, "fc1", 28, 28),
    "resnet18": ("resnet18.a1_in1k", "pool", 224, 224),
    "resnet50": ("resnet50.a1_in1k", "pool", 224, 224),
    "resnet101": ("resnet101.a1h_in1k", "pool", 224, 224),
    "vgg16": ("vgg16.tv_in1k", "fc2", 224, 224),
    "densenet201": ("densenet201.tv_in1k", "pool", 224, 224),
    "inception_v3": ("inception_v3.tv_in1k", "pool", 299, 299),
    "inception_resnet_v2": ("inception_resnet_v2.tf_in1k", "pool", 299, 299),
    "xception": ("legacy_xception.tf_in1k", "pool", 299, 299),
    "mobilenetv2": ("mobilenetv2_100.ra_in1k", "pool", 224, 224),
    LEADS: ("resnet18.tv_in1k", "regions", 448, 768),
}
_ALIASES = {"resnet": "resnet50"} | {
    _PINNED[net][0]: net for net in ("lenet", "resnet18", "resnet50", "vgg16")
}


def net_name(net: str) -> str:
    net = net.strip().lower()
    return _ALIASES.get(net, net)


def is_named_net(net: str) -> bool:
    return net_name(net) in (*_PINNED, FUSION)


def weights_of(net: str, weights: Mapping[str, StrPath]) -> dict[str, StrPath]:
    """Keep the entries that name this net, by any of its names."""
    return {name: path for name, path in weights.items() if net_name(name) == net}


def recipe_for(net: str, view: str, weights: Mapping[str, StrPath] | None = None) -> Recipe:
    """Resolve a net's name, ours or timm's, to pinned weights or to its file in `weights`."""
    if view not in VIEWS:
        raise OptionError(f"there is no view '{view}'; choose from {', '.join(VIEWS)}")
    net = net_name(net)
    if net == LEADS and view != TRACE:
        raise OptionError("--net leads reads the trace; leave out --view")
    recipe = Recipe(view, net, *_PINNED[net]) if net in _PINNED else _timm_recipe(net, view)
    for name, path in (weights or {}).items():
        if net_name(name) == net:
            if Path(path).suffix not in (".safetensors", ".pth") or recipe.weights == LENET_WEIGHTS:
                raise OptionError(
                    f"--weights takes a timm net's .safetensors or .pth file, not {name}={path}"
                )
            return with_weights_from(recipe, Path(path))
    return recipe


def with_weights_from(recipe: Recipe, path: Path) -> Recipe:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return replace(recipe, weights=f"{recipe.architecture}@{digest}", file=path)


def _timm_recipe(net: str, view: str) -> Recipe:
    import timm

    pretrained = timm.list_pretrained()
    architectures = {name.partition(".")[0] for name in pretrained}
    if net not in architectures and net not in pretrained:
        close = difflib.get_close_matches(net, sorted({*_PINNED, FUSION, *architectures}), n=3)
        hint = f"did you mean {' or '.join(close)}?" if close else f"try {', '.join(_PINNED)}"
        raise NetError(f"'{net}' is not a net with pretrained weights; {hint}")
    config = timm.models.get_pretrained_cfg(net)
    architecture = net.partition(".")[0]
    weights = f"{architecture}.{config.tag}" if config.tag else architecture
    _, height, width = config.input_size
    return Recipe(view, net, weights, "fc2" if net.startswith("vgg") else "pool", height, width)
