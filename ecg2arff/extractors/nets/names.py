"""The names of published nets, and the weights that they stand for."""

from collections.abc import Mapping

from ...files import StrPath

DEFAULT_NET = "vgg16"
LENET_WEIGHTS = "lenet.mnist_v1"

# Weights, layer, height and width. Known here so that a cached run need not import torch.
PINNED = {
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
}
_ALIASES = {"resnet": "resnet50"} | {
    PINNED[net][0]: net for net in ("lenet", "resnet18", "resnet50", "vgg16")
}


def net_name(net: str) -> str:
    net = net.strip().lower()
    return _ALIASES.get(net, net)


def weights_of(net: str, weights: Mapping[str, StrPath]) -> dict[str, StrPath]:
    """Keep the entries that name this net, by any of its names."""
    return {name: path for name, path in weights.items() if net_name(name) == net}
