"""A model that can be given a sheet, and its file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..engines.base import one_hot, one_hot_owners
from ..engines.linear import Linear
from ..engines.trees import Trees
from ..errors import FormatError
from ..extractors.catalogue import check_stated_is_used, restored
from ..extractors.columns import Features
from ..extractors.extractor import Extractor
from ..extractors.nets.tuned import tuned_recipe
from ..extractors.options import POOL, NetOptions
from ..files import StrPath
from ..modelfiles.checkpoint import HEAD_BIAS, HEAD_WEIGHT, Checkpoint
from ..modelfiles.container import (
    SUFFIX,
    TRAINED,
    ModelContent,
    ModelFile,
    named_arrays,
    open_model,
)
from ..tables.schema import Attribute
from .card import Card

Voter = Trees | Linear
_VOTERS: dict[str, type[Voter]] = {"trees": Trees, "linear": Linear}


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelContent):
    """`features` names the recipe's columns that it is given; None is all of them.

    The covariates follow. The `voters` see the `selected` ones among both, and are averaged.
    `ranges` has the least, the median and the greatest of each feature in training, if it measures
    the heart.
    """

    features: tuple[str, ...] | None
    selected: np.ndarray
    voters: tuple[Voter, ...]
    card: Card
    ranges: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.card.method}>"

    @property
    def reads_pictures(self) -> bool:
        return self.recipe.reads_pictures

    @cached_property
    def _selected_attributes(self) -> list[Attribute]:
        attributes = [Attribute("")] * len(self.familiarity.mean)
        attributes += map(Attribute.of, self.covariates)
        return [attributes[column] for column in self.selected]

    def probabilities(self, X: np.ndarray, covariates: np.ndarray | None = None) -> np.ndarray:
        """Before calibration. `covariates` has a row for each of `X`, or one for all."""
        X = self.familiarity.filled(X)
        if covariates is not None:
            X = np.hstack(
                [X, np.broadcast_to(covariates, (len(X), len(self.covariates)))], dtype=X.dtype
            )
        X = one_hot(self._selected_attributes, X[:, self.selected], X.dtype.type)
        return np.mean([voter.probabilities(X) for voter in self.voters], axis=0)

    def write(self, path: Path) -> None:
        kinds = {kind: name for name, kind in _VOTERS.items()}
        voters = [kinds[type(voter)] for voter in self.voters]
        tensors = {"selected": self.selected} | (
            {} if self.ranges is None else {"ranges": self.ranges}
        )
        for index, voter in enumerate(self.voters):
            tensors |= named_arrays(voter, f"voter{index}")
        record = {"features": self.features, "voters": voters, "card": asdict(self.card)}
        self._write(path, TRAINED, record, tensors)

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
            and 0 <= selected.min() <= selected.max() < features + len(self.covariates)
            and self.revealing_formats.fits()
            and bool(self.voters)
            and (self.ranges is None or self.ranges.shape == (3, features))
            and (not self.card.calibrator or len(self.card.calibrator.offsets) == len(self.classes))
            and all(
                voter.fits(len(one_hot_owners(self._selected_attributes)), len(self.classes))
                for voter in self.voters
            )
            and set(self.confounded_classes) <= set(self.classes)
        )


def _trained(file: ModelFile) -> Model:
    kinds, card = enumerate(file.record["voters"]), Card.from_record(file.record["card"])
    voters = tuple(file.arrays(_VOTERS[kind], f"voter{index}") for index, kind in kinds)
    features = tuple(file.record["features"])
    ranges = file.tensor("ranges") if file.has("ranges") else None
    return Model(features, file.tensor("selected"), voters, card, ranges, **file.content())


def _fine_tuned(path: Path) -> Model:
    """To `predict`, a tuned net is its pooled features and a linear classifier."""
    net = Checkpoint.read(path)
    weights, bias = net.weights[HEAD_WEIGHT].T, net.weights[HEAD_BIAS]
    head = Linear(np.zeros(len(weights)), np.ones(len(weights)), weights, bias)
    card = Card.from_record(net.notes["card"])
    model = Model(None, np.arange(len(weights)), (head,), card, **net.content)
    seen = replace(net.seen, sketches=())  # searching them would take seconds an answer
    return replace(model, recipe=replace(tuned_recipe(net, path), layer=POOL), seen=seen)


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A model with the extractor that makes its features."""

    path: Path
    model: Model
    extractor: Extractor

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(SUFFIX)

    def rows(self, columns: Features) -> np.ndarray:
        """Keep the recipe's columns that the model is given."""
        places = {name: place for place, name in enumerate(columns.names)}
        wanted = self.model.features or columns.names
        if not places.keys() >= set(wanted) or len(wanted) != len(self.model.familiarity.mean):
            raise FormatError(f"{self.path} needs features that its net does not give")
        return columns.X.take([places[name] for name in wanted], axis=1)


def load_models(
    paths: Sequence[StrPath], nets: Sequence[StrPath] = (), options: NetOptions | None = None
) -> list[LoadedModel]:
    """`nets` are the models from `finetune` that their features came from.

    The `options` have any local weights, and what is stated of the sheets.
    """
    options, loaded = options or NetOptions(), []
    for path in map(Path, paths):
        model = Model.read(path)
        models = [path] if model.recipe.file else nets
        loaded.append(LoadedModel(path, model, restored(model.recipe, options, models, path)))
    check_stated_is_used(options, (one.extractor for one in loaded))
    return loaded
