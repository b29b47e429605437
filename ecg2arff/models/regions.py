"""Which regions of a sheet a model's answer rests on, whatever its classifier."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..extractors.columns import Features
from ..extractors.extractor import REGION_COLUMNS, REGION_ROWS
from ..recipe import Recipe
from .model import LoadedModel


def columns_of(loaded: LoadedModel, evened: Mapping[Recipe, np.ndarray]) -> Features:
    """`evened` has each source's `with_each_region_evened`. The sheet as it is comes first."""
    recipes = [source.recipe for source in loaded.extractor.sources]
    variants = max(len(evened[recipe]) for recipe in recipes)
    return loaded.extractor.features(
        {r: np.broadcast_to(evened[r], (variants, evened[r].shape[1])) for r in recipes}
    )


def region_weights(
    loaded: LoadedModel, columns: Features, label: str, covariates: np.ndarray
) -> np.ndarray | None:
    """Move each region's share of the features to their means in training, and see what is lost."""
    model, X = loaded.model, loaded.rows(columns)
    if (owned := _owned(X, loaded, model.features or columns.names)) is None:
        return None
    ordinary = X[0] + owned * (model.familiarity.mean - X[0])
    by_class = model.probabilities(np.vstack([X[0], ordinary]), covariates)
    shares = by_class[:, model.classes.index(label)]
    return (shares[0] - shares[1:]).clip(min=0).reshape(REGION_ROWS, REGION_COLUMNS)


def _owned(evened: np.ndarray, loaded: LoadedModel, names: Sequence[str]) -> np.ndarray | None:
    """Return each region's share of each feature, or None if that cannot be told.

    Unless its extractor knows, a region owns a feature as far as evening the region out brings
    the feature nearer to its mean.
    """
    known = {n: s for one in loaded.extractor.sources for n, s in one.region_shares().items()}
    if len(evened) == 1 and not known:
        return None
    owned = np.array([known.get(name, np.zeros(REGION_ROWS * REGION_COLUMNS)) for name in names]).T
    if len(evened) > 1:
        towards_mean = np.sign(loaded.model.familiarity.mean - evened[0])
        effects = ((evened[1:] - evened[0]) * towards_mean).clip(min=0)
        owned += effects / np.maximum(effects.sum(axis=0), 1e-12)
    return owned
