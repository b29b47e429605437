"""A labelled dataset that has been read, from which each extractor makes a Table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..datasets.dataset import Dataset
from ..datasets.patients import BY_FILE, NO_GROUPS, is_word
from ..errors import DataError, OptionError, RecordingError, some
from ..extractors.columns import Features
from ..extractors.extractor import Extractor, SingleExtractor, distinct_sources
from ..recipe import Recipe
from ..runtime.run import Run
from ..sheets.views import TRACE
from ..tables.bare_table import encode_labels
from ..tables.copies import distinct_rows, with_copies_marked
from ..tables.groups import with_groups
from ..tables.history import History, Mark
from ..tables.origins import Origin, Origins
from ..tables.schema import Attribute, Provenance, Role
from ..tables.table import Table
from .loop import Measured, measure
from .remarks import remark_on_labels, remark_on_views


@dataclass(frozen=True, eq=False)
class Extracted:
    """The files that could be read, with their copies marked."""

    dataset: Dataset
    measured: Measured
    origins: Origins
    rows: np.ndarray  # their places in the dataset

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        extractors: Sequence[Extractor],
        run: Run,
        only_prepared: Sequence[SingleExtractor] = (),
    ) -> Self:
        skipping = RecordingError if dataset.options.skip_bad else ()
        measured = measure(dataset.files, extractors, run, skipping, only_prepared)
        read = {row: origin for row, origin in enumerate(measured.origins) if origin}
        if not read:
            raise DataError(
                f"no file in {dataset.path} is both readable and of a class that is kept"
            )
        origins = with_copies_marked([_described(o, dataset, row) for row, o in read.items()])
        remark_on_labels(origins, [dataset.labels[row] for row in read])
        sources = distinct_sources([*extractors, *only_prepared])
        if any(one.recipe.view == TRACE and one.recipe.reads_pictures for one in sources):
            remark_on_views(origins)
        return cls(dataset, measured, origins, np.array(list(read)))

    @property
    def labels(self) -> list[str | None]:
        return [self.dataset.labels[row] for row in self.rows]

    def distinct(self) -> Self:
        """Keep one file of each recording."""
        rows, origins = distinct_rows(self.origins, self.labels)
        return replace(self, origins=origins, rows=self.rows[rows])

    def table(self, extractor: Extractor, is_test: bool = False) -> Table:
        columns = self.measured.features(extractor, self.origins)
        table = self._table(extractor.recipe, columns, is_test)
        table = replace(table, origins=self.measured.with_verdicts([extractor], self.origins))
        # Before the covariates, by which equal pictures would differ.
        table = with_groups(table) if self.origins.have_patients else table
        if not (covariates := self.dataset.covariates):
            return table
        if taken := set(columns.names) & {one.name for one in covariates}:
            raise OptionError(
                f"{some(taken)} is a feature's name; rename that column of the spreadsheet"
            )
        X = np.column_stack([table.X, *(values[self.rows] for values in covariates.values())])
        return replace(table, attributes=(*table.attributes, *map(Attribute.of, covariates)), X=X)

    def table_of_twins(self, keys: Sequence[Hashable], recipe: Recipe | None = None) -> Table:
        """For splitting sheets that have no features: a row is the first sheet with its key."""
        first_with: dict[Hashable, int] = {}
        twins = [[first_with.setdefault(key, row)] for row, key in enumerate(keys)]
        return self._table(recipe, Features(["twin"], np.array(twins, float)), is_test=False)

    def _table(self, recipe: Recipe | None, columns: Features, is_test: bool) -> Table:
        dataset, options, name, made = self.dataset, self.dataset.options, self.dataset.name, None
        if recipe:
            role: Role = "train" if any(self.labels) and not is_test else "test"
            study = options.target or options.like_target, tuple(c.name for c in dataset.covariates)
            made = Provenance(recipe, name, dataset.source_id, role, dataset.plans, *study)
            name += f"-{recipe.net}-{recipe.view}"
        history = History(name)
        if dataset.is_synthetic:
            history = history.then(Mark.SYNTHETIC_SHEETS)
        if len({origin.alike for origin in self.origins}) == len(self.origins):
            history = history.then(Mark.DISTINCT)
        if self.origins.have_patients:
            history = history.then(Mark.GROUPED)
        elif is_word(options.groups, BY_FILE):
            history = history.then(Mark.ONE_FILE_A_PATIENT)
        elif is_word(options.groups, NO_GROUPS):
            history = history.then(Mark.GROUPS_REFUSED)
        return Table(
            history,
            tuple(map(Attribute, columns.names)),
            columns.X,
            Attribute("class", "nominal", tuple(dataset.classes)),
            encode_labels(self.labels, dataset.classes),
            origins=self.origins,
            provenance=made,
        )


def _described(origin: Origin, dataset: Dataset, row: int) -> Origin:
    patient, columns = dataset.patients[row], {n: t[row] for n, t in dataset.columns.items()}
    origin = replace(origin, patients=(patient,) if patient else (), columns=columns)
    return origin.relabelled(dataset.labels_before_plans[row], dataset.labels[row])
