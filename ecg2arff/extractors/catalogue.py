"""From `--net` and its options, or from a stored recipe, to an extractor and its columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..errors import FormatError, OptionError, UnknownNetError, some
from ..files import StrPath
from ..modelfiles.checkpoint import Checkpoint
from ..modelfiles.container import SUFFIX
from ..recipe import SIGNAL, TUNED, Recipe
from ..signals.stated import STATED_OPTIONS, Stated
from .clinical import clinical
from .columns import Column, block_of
from .extractor import Extractor, SingleExtractor, distinct_sources, stated_by
from .fusion import FUSION, Fusion
from .join import JOINER, Join, member_names
from .leads import leads
from .nets.names import PINNED, net_name
from .nets.published import Net
from .nets.tuned import TunedNet
from .options import NetOptions

# Any other name is that of a published net, a model file, a fusion or a join.
EXTRACTORS: dict[str, type[SingleExtractor]] = {
    clinical.NAME: clinical.Clinical,
    leads.NAME: leads.Leads,
}
RECOMMENDED_FOR_SIGNALS, RECOMMENDED_FOR_PICTURES = clinical.NAME, leads.NAME
BLOCKS = "blocks"  # the classifier for measurements beside a net's features


def kind_of(name: str) -> type[Extractor]:
    if JOINER in name and not Path(name).is_file():
        return Join
    if is_model_file(name):
        return TunedNet
    return Fusion if net_name(name) == FUSION else EXTRACTORS.get(net_name(name), Net)


def kind_of_part(part: Recipe) -> type[SingleExtractor]:
    """Return what made one of a recipe's `parts`, without needing its files."""
    return EXTRACTORS.get(part.net.removesuffix(TUNED), Net)


def is_model_file(name: str) -> bool:
    is_ours = net_name(name) in (*EXTRACTORS, FUSION, *PINNED)
    return name.lower().endswith(SUFFIX) or (Path(name).is_file() and not is_ours)


def classifier_for(recipe: Recipe) -> str:
    """Name the one that suits a recipe's columns. In a join, a member's own wish comes first."""
    if recipe.reads_signal and recipe.reads_pictures:
        return BLOCKS
    wishes = (EXTRACTORS.get(name, Net).CLASSIFIER for name in recipe.net.split(JOINER))
    return next((one for one in wishes if one != Net.CLASSIFIER), Net.CLASSIFIER)


def columns_named(names: Iterable[str]) -> list[Column]:
    """Return what is declared of each. Only names count, since Weka's Save keeps nothing else."""
    declared = _declared(tuple(EXTRACTORS.values()))

    def undeclared(name: str) -> Column:
        net = block_of(name)[0]
        return Column(name, kind=net and f"Features of {net}", is_measurement=False)

    return [declared.get(name) or undeclared(name) for name in names]


def angles_among(names: Iterable[str]) -> list[int]:
    """Return the places of those that wrap round."""
    declared = _declared(tuple(EXTRACTORS.values()))
    return [at for at, name in enumerate(names) if name in declared and declared[name].is_angle]


@cache
def _declared(kinds: tuple[type[SingleExtractor], ...]) -> Mapping[str, Column]:
    return {column.name: column for kind in kinds for column in kind.declared()}


def local_file_option(part: Recipe) -> list[str]:
    """Return the words that name a net's weights, if they are not published ones."""
    if not part.is_local:
        return []
    return ["--net", "FILE"] if part.is_tuned else ["--weights", f"{part.net}=FILE"]


def extractor_named(name: str, options: NetOptions) -> Extractor:
    kind = kind_of(name)
    if kind is Join:
        return Join.of([extractor_named(member, options) for member in member_names(name)])
    if kind is Fusion:
        return Fusion.named(options, extractor_named)
    if kind is TunedNet:
        model = Checkpoint.read(path := Path(name))
        frozen = None if model.is_full else restored(model.recipe, options, [], path).sources[0]
        return TunedNet.of(path, model, frozen, options)
    try:
        return EXTRACTORS.get(net_name(name), Net).named(net_name(name), options)
    except UnknownNetError as error:
        raise UnknownNetError(error.name, {*error.known, *EXTRACTORS, FUSION, *PINNED}) from None


def extractors_named(names: Sequence[StrPath], options: NetOptions) -> list[Extractor]:
    """Return each once, and refuse an option that none of them takes."""
    made = {one.recipe: one for one in (extractor_named(str(name), options) for name in names)}
    sources = distinct_sources(made.values())
    for_fusion = options.members or options.without or options.wavelet or options.level is not None
    if for_fusion and not any(one.wavelet for r in made for one in (r, *r.members)):
        raise OptionError(f"--member, --without, --wavelet and --level need --net {FUSION}")
    used = {one.recipe.net for one in sources if one.recipe.is_local}
    if unused := [name for name in options.weights if net_name(name) not in used]:
        raise OptionError(
            f"--weights names {some(unused)}, which is not among the nets that take any"
        )
    offered = dict.fromkeys(step for source in sources for step in source.STEPS)
    if unknown := [step for step in options.steps if step not in offered]:
        raise OptionError(
            f"with {some(one.net for one in made)}, --preprocess takes "
            f"{', '.join([*offered, 'or none']) if offered else 'nothing'}, not '{unknown[0]}'"
        )
    check_stated_is_used(options, made.values())
    return list(made.values())


def check_stated_is_used(options: NetOptions, extractors: Iterable[Extractor]) -> None:
    if options.stated().record() and not stated_by(extractors):
        raise OptionError(
            f"{STATED_OPTIONS} are for digitising, and these features are taken from the picture; "
            "leave them out"
        )


def restored(
    recipe: Recipe, options: NetOptions, models: Sequence[StrPath], owner: Path
) -> Extractor:
    """Return the extractor of a recipe that is stored in `owner`.

    No path is stored, so its local files are found by digest, among `models` and the options'
    weights. What the options state of the sheets comes before what the recipe does.
    """
    if JOINER in recipe.net:
        members = [restored(member, options, models, owner) for member in recipe.members]
        return Join.of(members).as_stored(recipe)
    name, own = _behind(recipe, options, models, owner)
    if (made := extractor_named(name, own).as_stored(recipe)).recipe != recipe:
        raise FormatError(
            f"{owner} was made with another {recipe.net} than this ecg2arff has; make it again"
        )
    return made


def repeating(
    recipe: Recipe, options: NetOptions, nets: Sequence[StrPath], owner: Path
) -> Extractor:
    """Return the extractor of a stored recipe, if these options only repeat it."""
    typed = [str(name) for name in (*nets, *options.members)]
    pieces = (
        p for name in typed for p in (name.split(JOINER) if kind_of(name) is Join else [name])
    )
    models = list(filter(is_model_file, pieces))
    made = restored(recipe, options, models, owner)
    check_stated_is_used(options, [made])
    # Beside several members, a model file only says where one of them is.
    names = [net for net in nets if not (recipe.members and str(net) in models)]
    given = {option: value for option, value in vars(options).items() if value or value == 0}
    if not names and given.keys() <= {"weights", *vars(Stated())} and JOINER in recipe.net:
        return made
    name, stored = _behind(recipe, options, models, owner)
    if options.without and not options.members:
        given["members"] = ()
    asked = extractors_named(names or [name], replace(stored, **given))
    if [one.as_stored(recipe).recipe for one in asked] != [recipe]:
        raise OptionError(
            f"{owner} was made with {recipe.options}; with --like, leave those options out "
            "except to name the same local files"
        )
    return made


def _behind(
    recipe: Recipe, options: NetOptions, models: Sequence[StrPath], owner: Path
) -> tuple[str, NetOptions]:
    """Return the name and the options that make a recipe."""
    files = [Path(file) for file in (*models, *options.weights.values())]
    located = {part: _located(part, files, owner) for part in recipe.parts if part.is_local}
    name, *members = (
        str(located[one]) if one.is_tuned else one.net for one in (recipe, *recipe.members)
    )
    view = None if recipe.view == SIGNAL else recipe.view
    if JOINER in recipe.net:
        return JOINER.join(members), NetOptions(view, recipe.preprocess)
    published = {part.net for part in recipe.parts if not part.is_local}
    return name, NetOptions(
        view,
        recipe.preprocess,
        recipe.layer if members or recipe.is_tuned else None,
        members,
        wavelet=recipe.wavelet or None,
        level=recipe.level or None,
        weights={n: file for n, file in options.weights.items() if net_name(n) not in published},
        **(options.stated(recipe.stated).record() if recipe.reads_signal else {}),
    )


def _located(part: Recipe, files: Sequence[Path], owner: Path) -> Path:
    for file in files:
        if part.with_weights_from(file) == part:
            return file
    raise OptionError(
        f"{owner} needs the file that its features came from, {part.weights}; "
        f"add {' '.join(local_file_option(part))}"
    )
