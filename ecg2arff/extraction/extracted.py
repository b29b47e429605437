"""A labelled dataset that has been read, from which each extractor makes a Table."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..errors import DataError, count, some
from ..extractors.extractor import Columns, Direct, Extractor, distinct_sources
from ..inputs.dataset import Dataset
from ..inputs.sheets.views import TRACE
from ..recipe import Recipe
from ..runtime.run import Run
from ..tables.copies import distinct_rows, sets_of_copies, with_copies_marked
from ..tables.history import History, Mark
from ..tables.rows import Origin, Rows
from ..tables.table import Attribute, Provenance, Role, Table, encode_labels
from .loop import Measured, measure

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Extracted:
    """The files that could be read, with their copies marked."""

    dataset: Dataset
    measured: Measured
    origins: Rows
    labels: list[str | None]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        extractors: Sequence[Extractor],
        run: Run,
        only_prepared: Sequence[Direct] = (),
    ) -> Self:
        measured = measure(dataset.files, extractors, run, dataset.skip_bad, only_prepared)
        labels = [label for o, label in zip(measured.origins, dataset.labels, strict=True) if o]
        if not labels:
            raise DataError(
                f"no image in {dataset.path} is both readable and of a class that is kept"
            )
        rows = zip(measured.origins, dataset.labels_before_plans, dataset.labels, strict=True)
        origins = with_copies_marked([o.relabelled(old, new) for o, old, new in rows if o])
        _remark_on_labels(origins, labels)
        if any(one.recipe.view == TRACE for one in distinct_sources([*extractors, *only_prepared])):
            _remark_on_views(origins)
        return cls(dataset, measured, origins, labels)

    def distinct(self) -> Self:
        """Keep one file of each recording."""
        rows, origins = distinct_rows(self.origins, self.labels)
        return replace(self, origins=origins, labels=[self.labels[row] for row in rows])

    def table(self, extractor: Extractor, is_test: bool = False) -> Table:
        columns = self.measured.columns(extractor, self.origins)
        return self._table(extractor.recipe, columns, is_test)

    def table_of_twins(self, keys: Sequence[Hashable], recipe: Recipe | None = None) -> Table:
        """For splitting sheets that have no features: a row is the first sheet with its key."""
        first_with: dict[Hashable, int] = {}
        twins = [[first_with.setdefault(key, row)] for row, key in enumerate(keys)]
        return self._table(recipe, Columns(["twin"], np.array(twins, float)), is_test=False)

    def _table(self, recipe: Recipe | None, columns: Columns, is_test: bool) -> Table:
        dataset, name, made = self.dataset, self.dataset.name, None
        if recipe:
            role: Role = "train" if any(self.labels) and not is_test else "test"
            made = Provenance(recipe, name, dataset.source_id, role, dataset.plans)
            name += f"-{recipe.net}-{recipe.view}"
        history = History(name)
        if dataset.is_synthetic:
            history = history.then(Mark.SYNTHETIC_SHEETS)
        if len({origin.alike for origin in self.origins}) == len(self.origins):
            history = history.then(Mark.DISTINCT)
        return Table(
            history,
            tuple(map(Attribute, columns.names)),
            columns.X,
            Attribute("class", "nominal", tuple(dataset.classes)),
            encode_labels(self.labels, dataset.classes),
            origins=self.origins,
            provenance=made,
        )


def _remark_on_labels(origins: Sequence[Origin], labels: list[str | None]) -> None:
    unlabelled = [o.path for o, label in zip(origins, labels, strict=True) if label is None]
    if len(unlabelled) == len(labels):
        logger.info("No class folders and no --labels, so every class is ?")
    elif unlabelled:
        images = count(len(unlabelled), "image")
        logger.warning("No label for %s, whose class is ?: %s", images, some(unlabelled, 3))
    for copies in sets_of_copies(origins, labels):
        if copies.has_conflict:
            paths = sorted(copies.path_of_label.values())
            logger.warning("One recording has several labels: %s", some(paths))


def _remark_on_views(origins: Sequence[Origin]) -> None:
    known = [(origin.path, origin.facts) for origin in origins if origin.facts]
    for what, paths in (
        ("Turned upright", [path for path, facts in known if facts.quarter_turns]),
        ("Inverted, being light on dark", [path for path, facts in known if facts.is_negative]),
    ):
        if paths:
            logger.info("%s: %s (%s)", what, count(len(paths), "sheet"), some(paths, 3))
    gridless = [origin for origin in origins if origin.facts and not origin.facts.has_grid]
    for has_traces, outcome in (
        (True, "the view is cut to the traces"),
        (False, "there are no traces either, so the net sees the whole picture"),
    ):
        if paths := [origin.path for origin in gridless if bool(origin.inkprint) == has_traces]:
            sheets = count(len(paths), "sheet")
            logger.warning("No grid found on %s; %s: %s", sheets, outcome, some(paths, 3))
