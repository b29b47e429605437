"""A model that can be given a sheet, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import ClassPlan
from ..engines.linear import Linear
from ..engines.trees import Trees
from ..errors import FormatError
from ..extractors.catalogue import NetOptions
from ..extractors.extractor import POOL, Columns, Extractor
from ..extractors.nets.tuned import tuned_recipe
from ..files import StrPath
from ..inputs.sheets.page_formats import TelltaleFormats
from ..modelfiles.checkpoint import HEAD_BIAS, HEAD_WEIGHT, Checkpoint
from ..modelfiles.container import (
    SUFFIX,
    TELLTALE,
    TRAINED,
    ModelFile,
    named_arrays,
    open_model,
    write_model_file,
)
from ..modelfiles.familiarity import FAMILIAR, Familiarity
from ..recipe import Recipe
from ..tables.overlap import KnownSheets
from .card import Card

Voter = Trees | Linear
_VOTERS: dict[str, type[Voter]] = {"trees": Trees, "linear": Linear}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`features` names the recipe's columns that it is given; None is all of them.

    The `voters` see the `selected` ones among those, and their probabilities are averaged.
    """

    recipe: Recipe
    features: tuple[str, ...] | None
    selected: np.ndarray
    classes: tuple[str, ...]
    plans: tuple[ClassPlan, ...]
    voters: tuple[Voter, ...]
    familiarity: Familiarity
    seen: KnownSheets
    confounded_classes: tuple[str, ...]
    telltales: TelltaleFormats
    card: Card
    notes: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Model: {self.card.method}>"

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return np.mean([voter.probabilities(X[:, self.selected]) for voter in self.voters], axis=0)

    def write(self, path: Path) -> None:
        kinds = {kind: name for name, kind in _VOTERS.items()}
        record = {
            "features": self.features,
            "voters": [kinds[type(voter)] for voter in self.voters],
            "confounded_classes": self.confounded_classes,
            "card": asdict(self.card),
            "notes": self.notes,
        }
        tensors = {"selected": self.selected} | named_arrays(self.familiarity, FAMILIAR)
        tensors |= named_arrays(self.telltales, TELLTALE)
        for index, voter in enumerate(self.voters):
            tensors |= named_arrays(voter, f"voter{index}")
        write_model_file(
            path, TRAINED, self.recipe, self.classes, self.plans, self.seen, record, tensors
        )

    @classmethod
    def read(cls, path: Path) -> "Model":
        """Read a model from `train` or from `finetune`."""
        with open_model(path) as file:
            model = _trained(file) if file.record["kind"] == TRAINED else _fine_tuned(path)
            if not model._is_consistent():
                raise ValueError
            return model

    def _is_consistent(self) -> bool:
        features, selected = len(self.familiarity.mean), self.selected
        return (
            self.familiarity.fits(features)
            and (self.features is None or len(self.features) == features)
            and (selected.ndim, selected.dtype.kind) == (1, "i")
            and 0 <= selected.min() <= selected.max() < features
            and self.telltales.fits()
            and bool(self.voters)
            and all(voter.fits(len(selected), len(self.classes)) for voter in self.voters)
            and set(self.confounded_classes) <= set(self.classes)
        )


def _trained(file: ModelFile) -> Model:
    record = file.record
    return Model(
        file.recipe,
        tuple(record["features"]),
        file.tensor("selected"),
        file.classes,
        file.plans,
        tuple(file.arrays(_VOTERS[kind], f"voter{i}") for i, kind in enumerate(record["voters"])),
        file.arrays(Familiarity, FAMILIAR),
        file.seen,
        tuple(record["confounded_classes"]),
        file.telltales,
        Card.from_record(record["card"]),
        record["notes"],
    )


def _fine_tuned(path: Path) -> Model:
    """To `predict`, a tuned net is its pooled features and a linear classifier."""
    net = Checkpoint.read(path)
    weights, bias = net.weights[HEAD_WEIGHT].T, net.weights[HEAD_BIAS]
    return Model(
        replace(tuned_recipe(net, path), layer=POOL),
        None,
        np.arange(len(weights)),
        net.classes,
        net.plans,
        (Linear(np.zeros(len(weights)), np.ones(len(weights)), weights, bias),),
        net.familiarity,
        replace(net.seen, sketches=()),  # searching them would take seconds an answer
        net.confounded_classes,
        net.telltales,
        Card.from_record(net.notes["card"]),
    )


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A model with the extractor that makes its features."""

    path: Path
    model: Model
    extractor: Extractor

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
    path = Path(path)
    model, options = Model.read(path), NetOptions(weights=weights or {})
    models = [path] if model.recipe.file else nets
    return LoadedModel(path, model, options.restored(model.recipe, models, path))
