"""ECG-BiCoNet's fusion: each net's pooled features, reduced to wavelet approximations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pywt

from ..errors import OptionError, some
from ..modelfiles.checkpoint import Checkpoint
from ..recipe import TUNED, Recipe
from .columns import Features, numbered
from .extractor import Extractor, SingleExtractor, distinct_sources
from .nets.names import net_name
from .nets.published import Net
from .nets.tuned import TunedNet
from .options import CLASSES, DWT, POOL, NetOptions

FUSION = "biconet"
MEMBERS = ("resnet50", "densenet201", "inception_v3", "xception", "inception_resnet_v2")
DEFAULT_WAVELET = "haar"
# The paper's text says 3, but its 300 coefficients come from these 9,600 values only at 5.
DEFAULT_LEVEL = 5
_MAX_LEVEL = 12


@dataclass(frozen=True, eq=False)
class Fusion(Extractor):
    members: Sequence[Extractor]

    @classmethod
    def named(cls, options: NetOptions, make: Callable[[str, NetOptions], Extractor]) -> Self:
        """`make` gives the member of a name."""
        names = [str(member) for member in options.members or MEMBERS]
        left_out = set(map(net_name, options.without))
        if strangers := sorted(left_out - set(map(net_name, names))):
            raise OptionError(f"--without names {some(strangers)}; the members are {some(names)}")
        alone = replace(options, layer=None, members=(), without=())
        members = [make(one, alone) for one in names if net_name(one) not in left_out]
        nets = [net for member in members for net in member.sources]
        if not members:
            raise OptionError(
                f"no net is left for {FUSION} to combine; leave fewer out with --without"
            )
        if len(members) != len(nets) or not all(
            isinstance(n, Net) and n.IS_WHOLE_NET for n in nets
        ):
            raise OptionError(
                "--member takes a net such as resnet50, or a model from finetune. To add any "
                f"other, write --net {FUSION}+NAME"
            )
        if len({net.recipe.net.removesuffix(TUNED) for net in nets}) < len(nets):
            raise OptionError("--member names one net twice; name each once")
        if len({(net.recipe.view, net.recipe.preprocess) for net in nets}) > 1:
            raise OptionError("the members were tuned on different views or preprocessing")
        tuned = [CLASSES] if all(member.recipe.is_tuned for member in members) else []
        layer = options.layers([DWT, *tuned], [POOL, DWT, *tuned], FUSION)
        wavelet = (options.wavelet or DEFAULT_WAVELET).lower()
        level = DEFAULT_LEVEL if options.level is None else options.level
        _check_wavelet(wavelet, level)
        parts = tuple(
            replace(member.recipe, layer=net.recipe.layer)
            for member, net in zip(members, nets, strict=True)
        )
        view, steps = parts[0].view, parts[0].preprocess
        return cls(Recipe(view, FUSION, "", layer, 0, 0, steps, parts, wavelet, level), members)

    @property
    def sources(self) -> list[SingleExtractor]:
        return distinct_sources(self.members)

    @property
    def learned(self) -> list[Checkpoint]:
        models = (model for member in self.members for model in member.learned)
        return [model for model in models if model.is_full or CLASSES in self.recipe.layers]

    def features(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        layers, blocks = self.recipe.layers, []
        if POOL in layers:
            blocks += [net.features(rows) for net in self.sources]
        if DWT in layers:
            blocks += [self._reduced(net.recipe, rows[net.recipe]) for net in self.sources]
        if CLASSES in layers:
            blocks += [m.class_outputs(rows) for m in self.members if isinstance(m, TunedNet)]
        return Features.side_by_side(blocks)

    def _reduced(self, net: Recipe, pooled: np.ndarray) -> Features:
        """Halve each row `level` times. Net by net, so that no coefficient mixes two nets."""
        wavelet, level = self.recipe.wavelet, self.recipe.level
        for _ in range(level):
            pooled = pywt.dwt(pooled, wavelet, mode="periodization", axis=1)[0]
        return Features(
            numbered(f"{net.net}_{net.layer}_{wavelet}{level}", pooled.shape[1]), pooled
        )


def _check_wavelet(wavelet: str, level: int) -> None:
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise OptionError(f"PyWavelets has no discrete wavelet '{wavelet}'; try haar, db2 or sym4")
    if not 1 <= level <= _MAX_LEVEL:
        raise OptionError(f"--level must be from 1 to {_MAX_LEVEL}, not {level}")
