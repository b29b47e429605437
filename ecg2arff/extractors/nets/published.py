"""A published net as an extractor: its names, and the weights that they stand for."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ...errors import OptionError, UnknownNetError
from ...files import StrPath, fingerprint
from ...recipe import Recipe
from ...runtime.run import Hardware
from ...sheets.views import DEFAULT_VIEW, GAMMA
from ..extractor import POOL, Direct, Loaded

if TYPE_CHECKING:
    import torch

    from ..catalogue import NetOptions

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


class Net(Direct):
    """Gives the values before the net's classifier."""

    USES_DEVICE = True
    IS_WHOLE_NET: ClassVar[bool] = True  # so that all its layers can be tuned, and explained

    @classmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        options.layers([POOL], [POOL], name)
        recipe = cls._published(name, options.view or DEFAULT_VIEW)
        for path in map(Path, weights_of(name, options.weights).values()):
            if path.suffix not in (".safetensors", ".pth") or recipe.weights == LENET_WEIGHTS:
                raise OptionError(
                    f"--weights takes a timm net's .safetensors or .pth file, not {name}={path}"
                )
            recipe = recipe.with_weights_from(path)
        return cls(replace(recipe, preprocess=options.steps or ()))

    @classmethod
    def _published(cls, name: str, view: str) -> Recipe:
        return Recipe(view, name, *PINNED[name]) if name in PINNED else _timm_recipe(name, view)

    @property
    def input_key(self) -> str:
        recipe = self.recipe
        return fingerprint(recipe.view, recipe.height, recipe.width, GAMMA in recipe.preprocess)

    def module(self) -> "torch.nn.Module":
        """Return what maps (n, height, width) bytes to rows."""
        from .loading import FrozenNet

        return FrozenNet(self.recipe)

    def check(self) -> None:
        self.module()

    def loaded(self, hardware: Hardware) -> Loaded:
        from .backbone import load_backbone

        return load_backbone(self, hardware)

    def using_cores(self, jobs: int | None) -> AbstractContextManager[None]:
        from .devices import using_cores

        return using_cores(jobs)

    def rows(self, batch: np.ndarray) -> np.ndarray:
        return self.loaded(Hardware("cpu")).rows(batch)


def _timm_recipe(net: str, view: str) -> Recipe:
    import timm

    pretrained = timm.list_pretrained()
    architectures = {name.partition(".")[0] for name in pretrained}
    if net not in architectures and net not in pretrained:
        raise UnknownNetError(net, architectures)
    config = timm.models.get_pretrained_cfg(net)
    architecture = net.partition(".")[0]
    weights = f"{architecture}.{config.tag}" if config.tag else architecture
    _, height, width = config.input_size
    return Recipe(view, net, weights, "fc2" if net.startswith("vgg") else "pool", height, width)
