"""What was done to a table. It is stored in the relation name, which Weka's Save preserves.

Steps are appended as Weka appends its filters:
khan-vgg16-page-ecg2arff.train-5f2a9c01-ecg2arff.select.pso-ecg2arff.smote-K3-S1
"""

import itertools
import re
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple, Self


class Mark(Enum):
    """A kind of step, and how it is spelled. One that begins like another comes before it."""

    SYNTHETIC_SHEETS = "-ecg2arff.synthetic-sheets"
    DISTINCT = "-ecg2arff.distinct"
    COPIES_LOST = "-ecg2arff.copies-lost"
    GROUPED = "-ecg2arff.grouped"
    GROUPS_LOST = "-ecg2arff.groups-lost"
    GROUPS_REFUSED = "-ecg2arff.groups-none"
    ONE_FILE_A_PATIENT = "-ecg2arff.groups-files"
    TRAIN = "-ecg2arff.train-"
    TEST = "-ecg2arff.test-"
    TUNED_ON_THESE_ROWS = "-ecg2arff.tuned"
    HEADS = "-ecg2arff.heads"
    PERHAPS_SELECTED_HERE = "-ecg2arff.select.like"
    SELECTED = "-ecg2arff.select."
    SELECTED_ELSEWHERE = "-ecg2arff.narrowed"
    SMOTE_ROWS_UNKNOWN = "-ecg2arff.smote-unmarked"
    SMOTE = "-ecg2arff.smote-"
    OTHER = ""  # such as a filter of Weka's


class Step(NamedTuple):
    mark: Mark
    detail: str = ""


_CHANGED_COLUMNS, _CHANGED_ROWS = (rf"weka\.filters\.\w+\.{s}\." for s in ("attribute", "instance"))
_SMOTE_ROWS = "rows made by smote cannot be told from real ones without the side file"
# By our marks, and by patterns for Weka's filters.
_FITTED_FEATURES: dict[Mark | str, str] = {
    Mark.SELECTED: "the features were selected on rows that are scored",
    Mark.PERHAPS_SELECTED_HERE: "the features may have been selected on these images",
    Mark.TUNED_ON_THESE_ROWS: "the net was fine-tuned on sheets that are scored",
    Mark.HEADS: "the heads were trained on rows that are scored",
    r"weka\.filters\.supervised\.attribute\.(?!ClassOrder|NominalToBinary)(\w+)": (
        "Weka's {} filter saw the labels of rows that are scored"
    ),
    # What "Save reduced data" in Explorer's Select attributes tab leaves.
    r"weka\.filters\.unsupervised\.attribute\.Remove-V": (
        "the features seem to come from Weka's attribute selection, which saw rows that are scored"
    ),
}
_UNFIT_ROWS: dict[Mark | str, str] = {
    Mark.GROUPS_LOST: "its groups were in a side file that is lost; give --groups again",
    r"weka\.filters\.[\w.]*RemoveMisclassified": "Weka removed the rows that are hard to classify",
    Mark.SMOTE: _SMOTE_ROWS,
    Mark.SMOTE_ROWS_UNKNOWN: _SMOTE_ROWS,
    r"weka\.filters\.[\w.]*SMOTE": "rows made by Weka's SMOTE cannot be told from real ones",
}
_UNGROUPED: dict[Mark | str, str] = {
    Mark.COPIES_LOST: (
        "it may hold copies, which cannot be found without its .rows.csv; restore that file"
    ),
    Mark.GROUPS_REFUSED: "it was extracted with --groups none; name the patients in --groups",
}
_ID_LENGTH = 8


@dataclass(frozen=True)
class History:
    name: str
    steps: tuple[Step, ...] = ()

    @classmethod
    def parse(cls, relation: str) -> Self:
        name, *texts = re.split(r"(?=-(?:ecg2arff|weka)\.)", relation)
        marks = (next(mark for mark in Mark if text.startswith(mark.value)) for text in texts)
        steps = (Step(m, text.removeprefix(m.value)) for m, text in zip(marks, texts, strict=True))
        return cls(name, tuple(steps))

    def __str__(self) -> str:
        return self.name + "".join(step.mark.value + step.detail for step in self.steps)

    def __contains__(self, mark: Mark) -> bool:
        return any(step.mark is mark for step in self.steps)

    def then(self, mark: Mark, detail: str = "") -> Self:
        return replace(self, steps=(*self.steps, Step(mark, detail)))

    def without(self, mark: Mark) -> Self:
        return replace(self, steps=tuple(step for step in self.steps if step.mark is not mark))

    def split_in_two(self, digest: str) -> tuple[Self, Self]:
        """Return the histories of a table's training and held-out parts."""
        return self.then(Mark.TRAIN, digest[:_ID_LENGTH]), self.then(Mark.TEST, digest[:_ID_LENGTH])

    @property
    def before_split(self) -> Self:
        """The steps up to the last hold-out: those that also saw the held-out rows."""
        splits = [index for index, step in enumerate(self.steps) if step.mark is Mark.TRAIN]
        return replace(self, steps=self.steps[: splits[-1]]) if splits else self

    @property
    def held_out_step(self) -> Step | None:
        """What ends the history of its held-out rows, unless Weka has since changed the columns."""
        since = self.steps[len(self.before_split.steps) :]
        if not since or History("", since)._in_weka(_CHANGED_COLUMNS):
            return None
        return Step(Mark.TEST, since[0].detail[:_ID_LENGTH])

    @property
    def is_held_out(self) -> bool:
        return bool(self.steps) and self.steps[-1].mark is Mark.TEST

    def is_held_out_from(self, training: "History") -> bool:
        return self.steps[-1:] == (training.held_out_step,)

    @property
    def features_saw_labels(self) -> bool:
        return bool(self._reasons(_FITTED_FEATURES))

    @property
    def is_narrowed(self) -> bool:
        """Whether selection took columns away, so that different rows may look alike."""
        return self._has_any(Mark.SELECTED, Mark.PERHAPS_SELECTED_HERE, Mark.SELECTED_ELSEWHERE)

    @property
    def has_lost_columns(self) -> bool:
        return self.is_narrowed or bool(self._in_weka(_CHANGED_COLUMNS))

    @property
    def is_selected_on_own_rows(self) -> bool:
        """Whether `select` chose the features, and on no rows but those of this table."""
        since = tuple(itertools.dropwhile(lambda step: step.mark is not Mark.SELECTED, self.steps))
        return bool(since) and not (
            self._has_any(Mark.PERHAPS_SELECTED_HERE, Mark.SELECTED_ELSEWHERE, Mark.TEST)
            or History("", since)._in_weka(_CHANGED_ROWS)
            or (Mark.TRAIN in self and self.before_split.features_saw_labels)
        )

    @property
    def leaks(self) -> list[str]:
        """The reasons why a score on the rows that went through these steps is too high."""
        return self._reasons(_FITTED_FEATURES | _UNFIT_ROWS)

    def leaks_into(self, test: "History", has_more_columns: bool) -> list[str]:
        """Return the leaks of a test file, once the rows that occur in training are left out."""
        train = self.without(Mark.TUNED_ON_THESE_ROWS)  # the test file has its own mark for that
        if train.is_selected_on_own_rows:
            return test.without(Mark.PERHAPS_SELECTED_HERE).leaks
        if not test.leaks and (has_more_columns or train.features_saw_labels):
            return ["the training file's features may have been chosen on rows of the test file"]
        return test.leaks

    @property
    def ungrouped(self) -> list[str]:
        """The reasons why related rows may fall in different folds."""
        return self._reasons(_UNGROUPED)

    @property
    def fitted_steps(self) -> list[tuple[str, bool]]:
        """What has seen labels, and whether the held-out rows were kept from each."""
        untuned, steps = self.without(Mark.TUNED_ON_THESE_ROWS), []
        if untuned != self:
            steps.append(("Fine-tuning", Mark.TUNED_ON_THESE_ROWS not in self.before_split))
        if untuned.features_saw_labels:
            steps.append(("Selection", not untuned.before_split.features_saw_labels))
        return steps

    def _has_any(self, *marks: Mark) -> bool:
        return any(mark in self for mark in marks)

    def _in_weka(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, " ".join([self.name, *(step.detail for step in self.steps)]))

    def _reasons(self, by_step: dict[Mark | str, str]) -> list[str]:
        reasons = []
        for step, reason in by_step.items():
            if isinstance(step, Mark) and step in self:
                reasons.append(reason)
            elif isinstance(step, str) and (found := self._in_weka(step)):
                reasons.append(reason.format(*found.groups()))
        return reasons
