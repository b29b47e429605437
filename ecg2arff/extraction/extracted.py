"""A labelled dataset that has been read, from which each extractor makes a Table."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..datasets.dataset import Dataset
from ..datasets.patients import BY_FILE, NO_GROUPS, is_word
from ..errors import DataError, OptionError, RecordingError, count, some
from ..extractors.extractor import Columns, Direct, Extractor, distinct_sources
from ..recipe import Recipe
from ..runtime.run import Run
from ..sheets.views import TRACE
from ..signals.signal import LEADS, SECONDS
from ..tables.copies import distinct_rows, sets_of_copies, with_copies_marked
from ..tables.groups import with_groups
from ..tables.history import History, Mark
from ..tables.origins import Origin, Origins
from ..tables.table import Attribute, Provenance, Role, Table, encode_labels
from .loop import Measured, measure

logger = logging.getLogger(__name__)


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
        only_prepared: Sequence[Direct] = (),
    ) -> Self:
        skipping = RecordingError if dataset.options.skip_bad else ()
        measured = measure(dataset.files, extractors, run, skipping, only_prepared)
        read = {row: origin for row, origin in enumerate(measured.origins) if origin}
        if not read:
            raise DataError(
                f"no image in {dataset.path} is both readable and of a class that is kept"
            )
        origins = with_copies_marked([_described(o, dataset, row) for row, o in read.items()])
        _remark_on_labels(origins, [dataset.labels[row] for row in read])
        remark_on_signals(origins)
        sources = distinct_sources([*extractors, *only_prepared])
        if any(one.recipe.view == TRACE and not one.READS_SIGNAL for one in sources):
            _remark_on_views(origins)
        return cls(dataset, measured, origins, np.array(list(read)))

    @property
    def labels(self) -> list[str | None]:
        return [self.dataset.labels[row] for row in self.rows]

    def distinct(self) -> Self:
        """Keep one file of each recording."""
        rows, origins = distinct_rows(self.origins, self.labels)
        return replace(self, origins=origins, rows=self.rows[rows])

    def table(self, extractor: Extractor, is_test: bool = False) -> Table:
        columns = self.measured.columns(extractor, self.origins)
        table = self._table(extractor.recipe, columns, is_test)
        if any(source.READS_SIGNAL for source in extractor.sources):
            _remark_on_gaps(self.origins, columns)
        # Before the covariates, by which equal pictures would differ.
        table = with_groups(table) if self.origins.have_patients else table
        if not (covariates := self.dataset.covariates):
            return table
        if taken := set(columns.names) & {one.name for one in covariates}:
            raise OptionError(f"{some(taken)} is a feature's name; rename that column of the sheet")
        X = np.column_stack([table.X, *(values[self.rows] for values in covariates.values())])
        return replace(table, attributes=(*table.attributes, *map(Attribute.of, covariates)), X=X)

    def table_of_twins(self, keys: Sequence[Hashable], recipe: Recipe | None = None) -> Table:
        """For splitting sheets that have no features: a row is the first sheet with its key."""
        first_with: dict[Hashable, int] = {}
        twins = [[first_with.setdefault(key, row)] for row, key in enumerate(keys)]
        return self._table(recipe, Columns(["twin"], np.array(twins, float)), is_test=False)

    def _table(self, recipe: Recipe | None, columns: Columns, is_test: bool) -> Table:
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


def _remark_on_labels(origins: Sequence[Origin], labels: list[str | None]) -> None:
    unlabelled = [o.path for o, label in zip(origins, labels, strict=True) if label is None]
    if len(unlabelled) == len(labels):
        logger.info("No folder and no sheet gives a label, so every class is ?")
    elif unlabelled:
        images = count(len(unlabelled), "file")
        logger.warning("No label for %s, whose class is ?: %s", images, some(unlabelled, 3))
    for copies in sets_of_copies(origins, labels):
        if copies.has_conflict:
            paths = sorted(copies.path_of_label.values())
            logger.warning("One recording has several labels: %s", some(paths))


def remark_on_signals(origins: Sequence[Origin]) -> None:
    known = [(o.path, o.facts.signal) for o in origins if o.facts and o.facts.is_signal]
    for what, paths in (
        (
            f"Only the first {SECONDS} s are read of",
            [p for p, s in known if s.length_ms > 1000 * SECONDS + 100],
        ),
        (
            f"Under {SECONDS} s long are",
            [p for p, s in known if s.length_ms < 1000 * SECONDS - 100],
        ),
        ("Leads are missing or flat in", [p for p, s in known if s.leads < len(LEADS)]),
    ):
        if paths:
            logger.info("%s %s (%s)", what, count(len(paths), "signal file"), some(paths, 3))


def _remark_on_gaps(origins: Sequence[Origin], columns: Columns) -> None:
    gaps = np.isnan(columns.X[:, [columns.names.index(f"{lead}_r_mv") for lead in LEADS]])
    for what, rows in (
        ("Some leads are", gaps.any(axis=1) & ~gaps.all(axis=1)),
        ("All leads are", gaps.all(axis=1)),
    ):
        if paths := [origins[row].path for row in np.flatnonzero(rows).tolist()]:
            logger.warning(
                "%s missing or doubtful in %s, so their measurements are left empty (?): %s",
                what,
                count(len(paths), "ECG"),
                some(paths, 3),
            )


def _remark_on_views(origins: Sequence[Origin]) -> None:
    known = [(origin.path, origin.facts) for origin in origins if origin.facts]
    for what, paths in (
        ("Turned upright", [path for path, facts in known if facts.quarter_turns]),
        ("Inverted, being light on dark", [path for path, facts in known if facts.is_negative]),
    ):
        if paths:
            logger.info("%s: %s (%s)", what, count(len(paths), "sheet"), some(paths, 3))
    gridless = [origin for origin in origins if origin.facts and origin.facts.lacks_grid]
    for has_traces, outcome in (
        (True, "the view is cut to the traces"),
        (False, "there are no traces either, so the net sees the whole picture"),
    ):
        if paths := [origin.path for origin in gridless if bool(origin.inkprint) == has_traces]:
            sheets = count(len(paths), "sheet")
            logger.warning("No grid found on %s; %s: %s", sheets, outcome, some(paths, 3))
