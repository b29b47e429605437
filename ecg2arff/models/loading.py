"""A model with the nets that make its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import FormatError, OptionError
from ..features.choice import TUNED, NetOptions, is_tuned
from ..features.columns import Columns, Layout
from ..features.fusion import check_wavelet
from ..features.modelfiles import SUFFIX
from ..features.nets import recipe_for, with_weights_from
from ..files import StrPath
from ..recipe import Recipe
from .model import Model


@dataclass(frozen=True, eq=False)
class LoadedModel:
    path: Path
    model: Model
    layout: Layout

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(SUFFIX)

    def rows(self, columns: Columns) -> np.ndarray:
        """Keep the recipe's columns that the model is given."""
        places = {name: place for place, name in enumerate(columns.names)}
        wanted = self.model.features or columns.names
        if not places.keys() >= set(wanted) or len(wanted) != len(self.model.familiarity.mean):
            raise FormatError(f"{self.path} needs features that its net does not give")
        return columns.X.take([places[name] for name in wanted], axis=1)


def load_model(
    path: StrPath, nets: Sequence[StrPath] = (), weights: Mapping[str, StrPath] | None = None
) -> LoadedModel:
    """`nets` are models from `finetune`, and `weights` local files, that its features came from."""
    path, options = Path(path), NetOptions(weights=weights or {})
    model, files = Model.read(path), [Path(file) for file in (*nets, *options.weights.values())]
    if model.recipe.members:
        check_wavelet(model.recipe.wavelet, model.recipe.level)
    parts = tuple(_located(part, files, path) for part in model.recipe.parts)
    recipe = replace(model.recipe, members=parts) if model.recipe.members else parts[0]
    return LoadedModel(path, model, Layout.of(recipe, options))


def _located(part: Recipe, files: Sequence[Path], model: Path) -> Recipe:
    """No path is stored, so a local file is known by its digest."""
    known = recipe_for(part.net.removesuffix(TUNED), part.view)
    if (known.architecture, known.height, known.width) != (
        part.architecture,
        part.height,
        part.width,
    ):
        raise FormatError(f"{model} was made with another {known.net} than this ecg2arff has")
    if part.file or not local_file_option(part):
        return part
    for file in files:
        if (located := with_weights_from(part, file)) == part:
            return located
    raise OptionError(
        f"{model} needs the file that its features came from, {part.weights}; "
        f"add {' '.join(local_file_option(part))}"
    )


def local_file_option(part: Recipe) -> list[str]:
    """Return the words that name a net's weights, if they are not published ones."""
    if "@" not in part.weights:
        return []
    return ["--net", "FILE"] if is_tuned(part) else ["--weights", f"{part.net}=FILE"]
