"""The spreadsheet of --labels, of which only the named columns go any further."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Self, cast

import numpy as np

from ..errors import OptionError, count, some
from ..text import Names, names_in
from .covariates import Covariate, one_spelling
from .labels import CLASS_HEADINGS, labels_from_spreadsheet
from .patients import PATIENT_HEADINGS, Column, Groups, patient_column, patients_in_spreadsheet
from .spreadsheets import Matched, Spreadsheet, SpreadsheetSource, plain_heading

logger = logging.getLogger(__name__)

Labels = SpreadsheetSource | Column | None


@dataclass(frozen=True)
class DatasetOptions:
    """`labels` is a study spreadsheet or, beside a list of images, a label for each.

    The last three are a training file's, in place of those that would be found.
    """

    labels: Labels = None
    target: str | None = None
    covariates: Names = ()
    meta: Names = ()
    groups: Groups = None
    per_class: int | None = None
    seed: int = 1
    page: int | None = None
    skip_bad: bool = False
    like_classes: Sequence[str] = ()
    like_covariates: Sequence[Covariate] = ()
    like_target: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariates", names_in(self.covariates))
        object.__setattr__(self, "meta", names_in(self.meta))
        if (self.target or self.covariates or self.meta) and not self.has_spreadsheet:
            raise OptionError(
                "--target, --covariates and --meta name columns of a spreadsheet; add --labels"
            )

    @property
    def has_spreadsheet(self) -> bool:
        return isinstance(self.labels, str | PathLike) or hasattr(self.labels, "columns")


@dataclass(frozen=True)
class StudySpreadsheet:
    matched: Matched
    options: DatasetOptions
    target: str | None

    @classmethod
    def read(
        cls,
        options: DatasetOptions,
        paths: Sequence[str],
        others: Sequence[str],
        sources: Mapping[str, str] | None = None,
    ) -> Self:
        """The `others` are files that need have no line."""
        target = options.target or options.like_target
        expected = _class_headings(target)
        spreadsheet = Spreadsheet.read(cast(SpreadsheetSource, options.labels), expected)
        # New sheets may have no diagnosis yet, or have it as the training file's class.
        has_target = options.target or spreadsheet.headed(expected)
        return cls(
            spreadsheet.matched(paths, others, sources=sources),
            options,
            target if has_target else None,
        )

    def labels(self, named: Collection[str]) -> list[str | None] | None:
        """Return None if the sheet is there for its other columns, and folders give the classes."""
        spreadsheet, options = self.matched.spreadsheet, self.options
        if self.target:
            self._column(self.target.partition("=")[0], "--target")
        if (labels := labels_from_spreadsheet(self.matched, self.target, named)) is None:
            if not (options.covariates or options.meta or options.like_covariates):
                raise spreadsheet.lacking(", so name the one with the classes in --target")
            logger.info("%s has no class column, and --target names none", spreadsheet.name)
        return labels

    def patients(self, classes: int, name: str = "") -> tuple[list[str | None], str] | None:
        """Return each file's patient and where they are from, if there is such a column."""
        spreadsheet = self.matched.spreadsheet
        column = spreadsheet.column(name) if name else patient_column(spreadsheet, classes)
        if column is None:
            return None
        names = (*self.options.covariates, *self.options.meta)
        if column in spreadsheet.headed(names):
            raise _private(spreadsheet.header[column], "--covariates or --meta")
        source = f"the column '{spreadsheet.header[column]}' of {spreadsheet.name}"
        return patients_in_spreadsheet(self.matched, column), source

    def columns(
        self, kept: Sequence[int]
    ) -> tuple[dict[str, list[str]], dict[Covariate, np.ndarray]]:
        """Return, for these files, the text of each named column and each covariate's values."""
        matched, spreadsheet, options = (
            self.matched.take(kept),
            self.matched.spreadsheet,
            self.options,
        )
        like = {plain_heading(one.name): one for one in options.like_covariates}
        texts, values = {}, {}
        for name in [one.name for one in options.like_covariates] or options.covariates:
            column = self._column(name, "--covariates")
            if column in spreadsheet.headed([*_class_headings(self.target), "class"]):
                raise OptionError(
                    f"'{name}' holds the classes, so as a covariate it would give them away"
                )
            cells = matched.cells(column)
            own = one_spelling([cell.text for cell in cells])
            covariate = like.get(plain_heading(name)) or Covariate.of(
                spreadsheet.header[column], own
            )
            texts[covariate.name], values[covariate] = (
                own,
                covariate.values(cells, spreadsheet.name),
            )
            _describe(covariate, values[covariate])
        for column in (self._column(name, "--meta") for name in options.meta):
            texts[spreadsheet.header[column]] = one_spelling(
                [c.text for c in matched.cells(column)]
            )
        return texts, values

    def _column(self, name: str, option: str) -> int:
        spreadsheet = self.matched.spreadsheet
        if (column := spreadsheet.column(name)) in spreadsheet.headed(PATIENT_HEADINGS):
            raise _private(name, option)
        if column == spreadsheet.key:
            raise OptionError(f"'{name}' names the files, so {option} cannot take it")
        return column


def _class_headings(target: str | None) -> Sequence[str]:
    return [target.partition("=")[0]] if target else CLASS_HEADINGS


def _private(name: str, option: str) -> OptionError:
    return OptionError(
        f"'{name}' identifies patients, who are kept only as anonymous groups; "
        f"leave it out of {option}"
    )


def _describe(covariate: Covariate, values: np.ndarray) -> None:
    known = values[~np.isnan(values)]
    if covariate.labels:
        sizes = np.bincount(known.astype(int), minlength=len(covariate.labels))
        content = some(
            (f"{label} {size:,}" for label, size in zip(covariate.labels, sizes, strict=True)), 10
        )
    else:
        content = f"{known.min():g} to {known.max():g}" if len(known) else "no values"
    gaps = (
        f"; missing for {count(len(values) - len(known), 'sheet')}"
        if len(known) < len(values)
        else ""
    )
    logger.info("Covariate %s: %s%s", covariate.name, content, gaps)
