"""An extractor as a scikit-learn transformer."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..errors import OptionError
from ..extractors.catalogue import extractors_named
from ..extractors.columns import Features
from ..extractors.nets.names import DEFAULT_NET
from ..extractors.options import NetOptions
from ..files import StrPath
from ..recordings.listing import open_recordings
from ..runtime.run import Hardware, Run, from_arguments
from .loop import measure
from .remarks import remark_on_readings

logger = logging.getLogger(__name__)


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turns paths of sheets into named features: one row a path, copies included.

    It learns nothing from them. Rows are cached, so each fold after the first costs little.
    """

    def __init__(
        self,
        net: StrPath = DEFAULT_NET,
        view: str | None = None,
        preprocess: str | None = None,
        layer: str | None = None,
        weights: Mapping[str, StrPath] | None = None,
        page: int | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        speed: float | str | None = None,
        gain: str | float | None = None,
        layout: str | None = None,
        order: str | None = None,
    ) -> None:
        self.net = net
        self.view = view
        self.preprocess = preprocess
        self.layer = layer
        self.weights = weights
        self.page = page
        self.device = device
        self.n_jobs = n_jobs
        self.speed = speed
        self.gain = gain
        self.layout = layout
        self.order = order

    def fit(self, X: Any, y: Any = None) -> Self:
        """Read the first sheet, for the features' names."""
        (self.extractor_,) = extractors_named(
            [self.net], from_arguments(NetOptions, self.get_params())
        )
        self.feature_names_out_ = np.array(self._columns(_paths(X)[:1]).names, object)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self._columns(_paths(X)).X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.feature_names_out_

    def _columns(self, paths: Sequence[StrPath]) -> Features:
        with open_recordings(paths, self.page) as (files, *_):
            measured = measure(
                files, [self.extractor_], Run(self.n_jobs, hardware=Hardware(self.device))
            )
        origins = [origin for origin in measured.origins if origin]
        if any(model.has_seen(origins).any() for model in self.extractor_.learned):
            logger.warning(
                "The net was fine-tuned on some of these sheets, so their score is no test"
            )
        remark_on_readings(measured.with_verdicts([self.extractor_], origins))
        return measured.features(self.extractor_, origins)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        return tags


def _paths(X: Any) -> list[StrPath]:
    paths = np.asarray(X, object)
    if (
        paths.shape[1:] not in ((), (1,))
        or not paths.ndim
        or not all(isinstance(p, str | PathLike) for p in paths.flat)
    ):
        raise OptionError("FeatureExtractor takes a list or one column of paths")
    return list(paths.flat)
