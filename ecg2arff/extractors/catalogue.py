"""From `--net` and its options, or from a stored recipe, to an extractor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import FormatError, OptionError, UnknownNetError, some
from ..files import StrPath
from ..modelfiles.container import SUFFIX
from ..recipe import CLINICAL, Recipe
from ..sheets.views import VIEWS, preprocessing_steps
from .clinical.clinical import Clinical
from .extractor import CLASSES, LAYERS, Extractor, distinct_sources
from .fusion import FUSION, Fusion
from .join import JOINER, Join
from .leads import Leads
from .nets.published import PINNED, Net, net_name
from .nets.tuned import TunedNet

# Any other name is that of a published net, or of a model file.
EXTRACTORS: dict[str, type[Extractor]] = {"leads": Leads, CLINICAL: Clinical, FUSION: Fusion}


def kind_of(name: str) -> type[Extractor]:
    if JOINER in name and not Path(name).is_file():
        return Join
    return TunedNet if is_model_file(name) else EXTRACTORS.get(net_name(name), Net)


def is_model_file(name: str) -> bool:
    is_ours = net_name(name) in (*EXTRACTORS, *PINNED)
    return name.lower().endswith(SUFFIX) or (Path(name).is_file() and not is_ours)


def classifier_for(recipe: Recipe) -> str:
    """Name the one that suits a recipe's columns. In a join, a member's own wish comes first."""
    if CLINICAL in recipe.net.split(JOINER) and recipe.members:
        return "blocks"
    wishes = (EXTRACTORS.get(name, Net).CLASSIFIER for name in recipe.net.split(JOINER))
    return next((one for one in wishes if one != Net.CLASSIFIER), Net.CLASSIFIER)


def local_file_option(part: Recipe) -> list[str]:
    """Return the words that name a net's weights, if they are not published ones."""
    if not part.is_local:
        return []
    return ["--net", "FILE"] if part.is_tuned else ["--weights", f"{part.net}=FILE"]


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", self.weights or {})
        if self.view not in (None, *VIEWS):
            raise OptionError(f"there is no view '{self.view}'; choose from {', '.join(VIEWS)}")

    @property
    def steps(self) -> tuple[str, ...] | None:
        return None if self.preprocess is None else preprocessing_steps(self.preprocess)

    def layers(self, default: list[str], offered: list[str], net: str) -> str:
        asked = {name.strip().lower() for name in self.layer.split(",")} if self.layer else default
        if missing := sorted(set(asked) - set(offered)):
            hint = "; only a model from finetune has class outputs" if CLASSES in missing else ""
            raise OptionError(
                f"{net} has the layers {', '.join(offered)}, not '{missing[0]}'{hint}"
            )
        return ",".join(name for name in LAYERS if name in asked)

    def extractor(self, name: str) -> Extractor:
        try:
            kind = kind_of(name)
            return kind.named(name if kind in (Join, TunedNet) else net_name(name), self)
        except UnknownNetError as error:
            raise UnknownNetError(error.name, {*error.known, *EXTRACTORS, *PINNED}) from None

    def extractors(self, names: Sequence[StrPath]) -> list[Extractor]:
        """Return each once, and refuse an option that none of them takes."""
        made = {one.recipe: one for one in (self.extractor(str(name)) for name in names)}
        for_fusion = self.members or self.without or self.wavelet or self.level is not None
        if for_fusion and not any(one.wavelet for r in made for one in (r, *r.members)):
            raise OptionError(f"--member, --without, --wavelet and --level need --net {FUSION}")
        used = {one.recipe.net for one in distinct_sources(made.values()) if one.recipe.is_local}
        if unused := [name for name in self.weights if net_name(name) not in used]:
            raise OptionError(
                f"--weights names {some(unused)}, which is not among the nets that take any"
            )
        return list(made.values())

    def restored(self, recipe: Recipe, models: Sequence[StrPath], owner: Path) -> Extractor:
        """Return the extractor of a recipe that is stored in `owner`.

        No path is stored, so its local files are found by digest, among `models` and `weights`.
        """
        if JOINER in recipe.net:
            return Join.of([self.restored(member, models, owner) for member in recipe.members])
        name, options = self._behind(recipe, models, owner)
        if (made := options.extractor(name).as_stored(recipe)).recipe != recipe:
            raise FormatError(
                f"{owner} was made with another {recipe.net} than this ecg2arff has; make it again"
            )
        return made

    def repeating(self, recipe: Recipe, nets: Sequence[StrPath], owner: Path) -> Extractor:
        """Return the extractor of a stored recipe, if these options only repeat it."""
        typed = [str(name) for name in (*nets, *self.members)]
        pieces = (
            p for name in typed for p in (name.split(JOINER) if kind_of(name) is Join else [name])
        )
        models = list(filter(is_model_file, pieces))
        made = self.restored(recipe, models, owner)
        # Beside several members, a model file only says where one of them is.
        names = [net for net in nets if not (recipe.members and str(net) in models)]
        stated = {option: value for option, value in vars(self).items() if value or value == 0}
        if not names and stated.keys() <= {"weights"} and JOINER in recipe.net:
            return made
        name, stored = self._behind(recipe, models, owner)
        if self.without and not self.members:
            stated["members"] = ()
        asked = replace(stored, **stated).extractors(names or [name])
        if [one.as_stored(recipe).recipe for one in asked] != [recipe]:
            raise OptionError(
                f"{owner} was made with {recipe.options}; with --like, leave those options out "
                "except to name the same local files"
            )
        return made

    def _behind(
        self, recipe: Recipe, models: Sequence[StrPath], owner: Path
    ) -> tuple[str, "NetOptions"]:
        """Return the name and the options that make a recipe."""
        files = [Path(file) for file in (*models, *self.weights.values())]
        located = {part: _located(part, files, owner) for part in recipe.parts if part.is_local}
        name, *members = (
            str(located[one]) if one.is_tuned else one.net for one in (recipe, *recipe.members)
        )
        if JOINER in recipe.net:
            return JOINER.join(members), NetOptions(recipe.view, recipe.preprocess)
        published = {part.net for part in recipe.parts if not part.is_local}
        return name, NetOptions(
            recipe.view,
            recipe.preprocess,
            recipe.layer if members or recipe.is_tuned else None,
            members,
            wavelet=recipe.wavelet or None,
            level=recipe.level or None,
            weights={n: file for n, file in self.weights.items() if net_name(n) not in published},
        )


def _located(part: Recipe, files: Sequence[Path], owner: Path) -> Path:
    for file in files:
        if part.with_weights_from(file) == part:
            return file
    raise OptionError(
        f"{owner} needs the file that its features came from, {part.weights}; "
        f"add {' '.join(local_file_option(part))}"
    )
