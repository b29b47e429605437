"""`--like`: making a test set whose header equals a training file's."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..classes import Classes, ClassPlan, plans_of
from ..datasets.covariates import Covariate
from ..datasets.spreadsheets import plain_heading
from ..datasets.study_spreadsheet import DatasetOptions
from ..errors import DataError, OptionError, count, some
from ..extractors.catalogue import extractors_named, repeating
from ..extractors.extractor import Extractor
from ..extractors.options import NetOptions
from ..files import StrPath
from ..modelfiles.container import SUFFIX, TRAINED, ModelContent, open_model, peek_record
from ..sheets.views import VIEWS
from ..tables.arff import Header, read_header
from ..tables.history import History, Mark
from ..tables.overlap import KnownSheets, occurs_in, shares_image_with, shares_patient_with
from ..tables.schema import Attribute, Provenance
from ..tables.storage import read_arff, side_file_path
from ..tables.table import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingFile:
    """`seen_by_model` is None if the file is an ARFF."""

    path: Path
    header: Header
    seen_by_model: KnownSheets | None

    @classmethod
    def read(cls, path: Path) -> "TrainingFile":
        is_model = path.suffix in (SUFFIX, ".model") or peek_record(path)
        header, seen = _read_model(path) if is_model else (read_header(path), None)
        if header.attributes[-1].kind != "nominal":
            raise DataError(f"{path} does not end in a nominal class, so --like cannot follow it")
        return cls(path, header, seen)

    @property
    def classes(self) -> list[str]:
        return list(self.header.attributes[-1].labels)

    def extractor(self, nets: Sequence[StrPath], options: NetOptions) -> Extractor:
        """Return the file's own. The options may repeat it, or stand in for a lost one."""
        if self.header.provenance:
            return repeating(self.header.provenance.recipe, options, nets, self.path)
        if len(nets) != 1:
            raise OptionError(
                f"{self.path} does not record its recipe (Weka's Save drops it); "
                "give the file that extract wrote, or add the --net and --view that made it"
            )
        # Its relation name still ends in the view, which need not be today's default.
        named = History.parse(self.header.relation).name.rpartition("-")[2]
        view = options.view or (named if named in VIEWS else None)
        (made,) = extractors_named(nets, replace(options, view=view))
        return made.as_stored(replace(made.recipe, view=named))

    def plans(self, classes: Classes) -> tuple[ClassPlan, ...]:
        """Return the file's class plans, or the one asked for if the file records none."""
        recorded = self.header.provenance.classes if self.header.provenance else ()
        if recorded and plans_of(classes) not in ((), recorded):
            raise OptionError(f"--like takes its classes from {self.path}; leave out class options")
        return recorded or plans_of(classes)

    def reading(self, asked: DatasetOptions) -> DatasetOptions:
        """Give the options the file's classes, target and covariates."""
        made, attributes = self.header.provenance, self.header.attributes[:-1]
        names = set(map(plain_heading, (*asked.covariates, *(made.covariates if made else ()))))
        covariates = [
            Covariate(a.name, a.labels) for a in attributes if plain_heading(a.name) in names
        ]
        own = {plain_heading(one.name) for one in covariates}
        if strangers := [name for name in asked.covariates if plain_heading(name) not in own]:
            raise OptionError(
                f"{self.path} has no attribute {some(strangers)}; leave out --covariates"
            )
        if covariates and not asked.has_spreadsheet:
            raise OptionError(
                f"{self.path} has the covariates {some(one.name for one in covariates)}; "
                "give a spreadsheet that has them in --labels"
            )
        target = made.target if made else ""
        return replace(
            asked, like_classes=self.classes, like_covariates=covariates, like_target=target
        )

    def check_labels(self, labels: Sequence[str | None]) -> None:
        if unknown := sorted({label for label in labels if label} - set(self.classes)):
            raise DataError(
                f"{self.path} has no class {some(unknown)}; its classes are "
                f"{some(self.classes, 30)}. Rename or remove those images' folder or label"
            )

    def conform(self, table: Table) -> Table:
        """Give `table` the file's attributes, which may be any of the net's, in any order."""
        *attributes, class_attribute = self.header.attributes
        columns = {attribute.name: column for column, attribute in enumerate(table.attributes)}
        own = {a.name: (a.kind, a.labels) for a in table.attributes}
        if foreign := [a.name for a in attributes if own.get(a.name) != (a.kind, a.labels)]:
            raise DataError(f"{self.path} has attributes that this net lacks: {some(foreign, 3)}")
        is_subset = len(attributes) < len(table.attributes)
        if tuple(attributes) != table.attributes:
            table = table.take_columns(np.array([columns[a.name] for a in attributes], int))
        if is_subset:
            is_own = self._may_have_chosen_features(table)
            table = table.after(Mark.PERHAPS_SELECTED_HERE if is_own else Mark.SELECTED_ELSEWHERE)
        if seen := int(self._was_trained_on(table).sum()):
            logger.warning(
                "%d of these %s are training sheets of %s, so a score on them in Weka is too high",
                seen,
                count(len(table), "sheet"),
                self.path,
            )
        if Mark.GROUPED in History.parse(self.header.relation):
            self._remark_on_patients(table)
        return replace(table, class_attribute=class_attribute)

    def _remark_on_patients(self, table: Table) -> None:
        if not table.origins.have_patients:
            logger.warning(
                "%s has patients and these sheets name none, so a test on them cannot be strict; "
                "name them in --labels or --groups",
                self.path,
            )
        elif shared := int(shares_patient_with(table, self._training_rows).sum()):
            logger.warning(
                "%d of these %s are of patients in %s. evaluate --test drops them; Weka cannot",
                shared,
                count(len(table), "sheet"),
                self.path,
            )

    @cached_property
    def _training_rows(self) -> Table:
        return read_arff(self.path)

    def _was_trained_on(self, table: Table) -> np.ndarray:
        if self.seen_by_model:
            return self.seen_by_model.includes(table.origins)
        if not side_file_path(self.path).exists():
            return np.zeros(len(table), bool)
        return shares_image_with(table, self._training_rows)

    def _may_have_chosen_features(self, table: Table) -> bool:
        """Only a training file from `select` shows which rows chose its features."""
        if self.seen_by_model:
            return True
        train = self._training_rows
        if not (train.origins.are_known and train.history.is_selected_on_own_rows):
            return True
        return bool((occurs_in(table, train) | shares_patient_with(table, train)).any())


def _read_model(path: Path) -> tuple[Header, KnownSheets]:
    """Return the header and the sheets that a model from `train`, and its .model, was fitted on."""
    with open_model(path, TRAINED) as file:
        model, features = ModelContent(**file.content()), map(Attribute, file.record["features"])
        covariates = map(Attribute.of, model.covariates)
        attributes = (*features, *covariates, Attribute("class", "nominal", model.classes))
        names = tuple(one.name for one in model.covariates)
        made = Provenance(model.recipe, path.stem, "", "train", model.plans, model.target, names)
        return Header(path.stem, attributes, "float32", made), model.seen
