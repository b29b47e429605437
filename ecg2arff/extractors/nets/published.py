"""A published net as an extractor."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ...errors import OptionError, UnknownNetError
from ...files import fingerprint
from ...recipe import TUNED, Recipe
from ...runtime.run import Hardware
from ...sheets.views import DEFAULT_VIEW, GAMMA
from ..extractor import Cite, Loaded, PictureExtractor
from ..options import POOL, NetOptions
from .names import LENET_WEIGHTS, PINNED, weights_of

if TYPE_CHECKING:
    import torch


class Net(PictureExtractor):
    """Gives the values before the net's classifier."""

    USES_DEVICE = True
    IS_WHOLE_NET: ClassVar[bool] = True  # so that all its layers can be tuned, and explained

    @classmethod
    def named(cls, name: str, options: NetOptions) -> Self:
        options.layers([POOL], [POOL], name)
        recipe = cls._published(name, options.view or DEFAULT_VIEW)
        for path in map(Path, weights_of(name, options.weights).values()):
            if path.suffix not in (".safetensors", ".pth") or recipe.weights == LENET_WEIGHTS:
                raise OptionError(
                    f"--weights takes a timm net's .safetensors or .pth file, not {name}={path}"
                )
            recipe = recipe.with_weights_from(path)
        return cls(replace(recipe, preprocess=options.steps_among(cls.STEPS)))

    @classmethod
    def _published(cls, name: str, view: str) -> Recipe:
        return Recipe(view, name, *PINNED[name]) if name in PINNED else _timm_recipe(name, view)

    @classmethod
    def methods(cls, recipe: Recipe, cite: Cite) -> Iterator[str]:
        yield (
            f"Features were taken from the network {recipe.net.removesuffix(TUNED)}"
            f"{cite(recipe.architecture)} ({weights_in_words(recipe)}; layer {recipe.layer})."
        )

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

        return load_backbone(self.module, hardware)

    def using_cores(self, jobs: int | None) -> AbstractContextManager[None]:
        from .devices import using_cores

        return using_cores(jobs)

    def rows(self, batch: np.ndarray) -> np.ndarray:
        return self.loaded(Hardware("cpu")).rows(batch)


def weights_in_words(recipe: Recipe) -> str:
    if recipe.is_local:
        kind = "fine-tuned weights" if recipe.is_tuned else "weights"
        return f"{kind} from a file whose SHA-256 begins {recipe.weights.partition('@')[2]}"
    if recipe.weights == LENET_WEIGHTS:
        return "ecg2arff's weights, trained on MNIST's digits"
    return f"timm's pretrained weights {recipe.weights}"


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
