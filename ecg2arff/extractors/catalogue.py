"""From the options of `extract` to recipes: single nets, fine-tuned ones and their fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import DataError, NetError, OptionError, some
from ..files import StrPath
from ..inputs.sheets.views import preprocessing_steps
from ..modelfiles.checkpoint import Checkpoint
from ..modelfiles.container import SUFFIX
from ..recipe import Recipe
from .fusion import DEFAULT_LEVEL, DEFAULT_WAVELET, MEMBERS, check_wavelet
from .nets.published import (
    DEFAULT_VIEW,
    FUSION,
    LEADS,
    is_named_net,
    net_name,
    recipe_for,
    with_weights_from,
)

POOL, DWT, CLASSES = LAYERS = ("pool", "dwt", "classes")
TUNED = "_tuned"


@dataclass(frozen=True)
class NetOptions:
    """Options that are left out take the net's defaults, or a fine-tuned model's own."""

    view: str | None = None
    preprocess: str | Sequence[str] | None = None
    layer: str | None = None
    members: Sequence[StrPath] = ()
    without: Sequence[str] = ()
    wavelet: str | None = None
    level: int | None = None
    weights: Mapping[str, StrPath] = field(default_factory=dict)

    def recipes(self, nets: Sequence[StrPath]) -> list[Recipe]:
        recipes = list(dict.fromkeys(self._recipe(str(net)) for net in nets))
        for_fusion = self.members or self.without or self.wavelet or self.level is not None
        if for_fusion and not any(recipe.members for recipe in recipes):
            raise OptionError(f"--member, --without, --wavelet and --level need --net {FUSION}")
        used = {m.net.removesuffix(TUNED) for r in recipes for m in r.parts}
        if unused := [name for name in self.weights if net_name(name) not in used]:
            raise OptionError(f"--weights names {some(unused)}, which is not among the nets")
        return recipes

    def _recipe(self, net: str) -> Recipe:
        if net_name(net) == FUSION:
            return self._fusion()
        recipe = self._single(net)
        if is_tuned(recipe):
            return replace(recipe, layer=self._layers([POOL, CLASSES], [POOL, CLASSES], net))
        self._layers([POOL], [POOL], net)
        return recipe

    def _single(self, net: str) -> Recipe:
        steps = None if self.preprocess is None else preprocessing_steps(self.preprocess)
        if not is_model_file(net):
            recipe = recipe_for(net, self.view or DEFAULT_VIEW, self.weights)
            return replace(recipe, preprocess=steps or ())
        model = Checkpoint.read(Path(net))
        base = model.recipe
        if self.view not in (None, base.view) or steps not in (None, base.preprocess):
            raise OptionError(f"{net} was tuned with {base.options}; leave those options out")
        return tuned_recipe(model, Path(net))

    def _fusion(self) -> Recipe:
        names = [str(name) for name in self.members or MEMBERS]
        left_out = set(map(net_name, self.without))
        if strangers := sorted(left_out - set(map(net_name, names))):
            raise OptionError(f"--without names {some(strangers)}; the members are {some(names)}")
        members = tuple(self._single(name) for name in names if net_name(name) not in left_out)
        bare = [member.net.removesuffix(TUNED) for member in members]
        if not members or len(set(bare)) < len(bare) or LEADS in bare:
            raise OptionError(f"{FUSION} needs at least one member, each once, and not {LEADS}")
        if len({(member.view, member.preprocess) for member in members}) > 1:
            raise OptionError("the members were tuned on different views or preprocessing")
        tuned = [CLASSES] * all(map(is_tuned, members))
        layer = self._layers([DWT, *tuned], [POOL, DWT, *tuned], FUSION)
        wavelet = (self.wavelet or DEFAULT_WAVELET).lower()
        level = DEFAULT_LEVEL if self.level is None else self.level
        check_wavelet(wavelet, level)
        view, steps = members[0].view, members[0].preprocess
        return Recipe(view, FUSION, "", layer, 0, 0, steps, members, wavelet, level)

    def _layers(self, default: list[str], offered: list[str], net: str) -> str:
        asked = {name.strip().lower() for name in self.layer.split(",")} if self.layer else default
        if missing := sorted(set(asked) - set(offered)):
            hint = "; only a model from finetune has class outputs" * (CLASSES in missing)
            raise OptionError(
                f"{net} has the layers {', '.join(offered)}, not '{missing[0]}'{hint}"
            )
        return ",".join(name for name in LAYERS if name in asked)

    def repeating(self, recipe: Recipe, nets: Sequence[StrPath], path: Path) -> Recipe:
        """Return the recipe of a file, ready to run. These options may only repeat it."""
        parts = recipe.parts
        given = self.members if recipe.members else nets
        if any(map(is_tuned, parts)) and not given:
            option = "--member" if recipe.members else "--net"
            raise OptionError(
                f"{path} comes from a fine-tuned net; add {option} with its model file"
            )
        filled = replace(
            self,
            view=self.view or recipe.view,
            preprocess=recipe.preprocess if self.preprocess is None else self.preprocess,
            layer=self.layer or (recipe.layer if recipe.members or is_tuned(recipe) else None),
            members=self.members or [m.net for m in recipe.members if not self.without],
            wavelet=self.wavelet or recipe.wavelet,
            level=(recipe.level or None) if self.level is None else self.level,
        )
        made = filled.recipes(nets or [recipe.net])
        if made == [recipe]:
            return made[0]
        if nets or self != NetOptions() or any("@" in part.weights for part in parts):
            raise OptionError(
                f"{path} was made with {recipe.options}; with --like, leave those options out "
                "except to name the same local files"
            )
        raise DataError(
            f"{path} was made with the weights {recipe.weights}, which --net "
            f"{recipe.net} no longer stands for; extract it again with --net {recipe.weights}"
        )

    def backbone(self, recipe: Recipe) -> Recipe:
        """Return the net that must run for a single recipe: under a tuned head, the frozen one."""
        if not is_tuned(recipe):
            return recipe
        model = model_of(recipe)
        base = model.recipe
        if model.is_full:
            return replace(recipe, layer=base.layer)
        frozen = replace(recipe_for(base.net, base.view, self.weights), preprocess=base.preprocess)
        if frozen != base:
            raise NetError(
                f"{recipe.file} is a head for the weights {base.weights}, not {frozen.weights}; "
                f"give --weights {base.net}=FILE as for finetune"
            )
        return frozen


def is_model_file(net: str) -> bool:
    return net.lower().endswith(SUFFIX) or (Path(net).is_file() and not is_named_net(net))


def is_tuned(recipe: Recipe) -> bool:
    return recipe.net.endswith(TUNED)


def tuned_recipe(model: Checkpoint, path: Path) -> Recipe:
    return with_weights_from(replace(model.recipe, net=model.recipe.net + TUNED), path)


def model_of(recipe: Recipe) -> Checkpoint:
    assert recipe.file, "a recipe from a header must pass through NetOptions.repeating"
    return Checkpoint.read(recipe.file)
