"""What a sweep found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..steps.order import Stage
from ..tables.origins import Origins
from .data_flow import DataFlow
from .headline import Headline, ScoredCandidates
from .importance import Importances
from .no_trace import Shortcuts
from .settings import Candidate, SweepSettings
from .splitters import Split
from .statistics.calibration import Calibration
from .statistics.comparison import SIGNIFICANCE, p_value
from .statistics.intervals import Difference, Interval, Intervals, intervals
from .statistics.metrics import CLASS_METRICS, METRICS, PRECISION_METRICS, Estimate, Scores
from .subgroups import Subgroup, subgroups
from .supplied_test_set import TestFile


class Strictness(NamedTuple):
    """What scores are worth: "strict", or else "paper", "ungrouped" or "leaky", with the leaks."""

    protocol: str
    leaks: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return "strict" if self.protocol == "strict" else f"{self.protocol}, NOT strict"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each candidate's scores on the same splits. `baseline` always says the largest class.

    `no_trace` is on these splits too. Repeated folds have none, since it would take as long again.
    """

    name: str
    strictness: Strictness
    splits: Sequence[Split]
    origins: Origins  # of the rows that the splits index
    scores: dict[Candidate, Scores]
    baseline: Scores
    features: float
    no_trace: Scores | None
    importances: dict[Candidate, Importances]  # of each classifier, or of the largest forest
    _intervals: dict[Scores, Intervals] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.name} ({self.strictness.label})"

    def intervals(self, scores: Scores) -> Intervals:
        """Of any scores on these splits."""
        if scores not in self._intervals:
            self._intervals[scores] = intervals(scores, self.splits, self.origins.groups)
        return self._intervals[scores]

    def difference(self, first: Candidate, second: Candidate) -> Difference:
        """In accuracy, allowing for all pairs of candidates."""
        mine, theirs = (self.intervals(self.scores[one]) for one in (first, second))
        return mine.less(theirs, max(1, math.comb(len(self.scores), 2)))

    @cached_property
    def best(self) -> Candidate:
        """The candidate with the highest mean accuracy."""
        return max(self.scores, key=lambda one: self.scores[one].estimate("accuracy").mean)

    def p_value(self, first: Candidate, second: Candidate) -> float:
        return p_value(self.scores[first], self.scores[second], self.splits)

    @cached_property
    def p_values(self) -> dict[Candidate, float]:
        """Each candidate's accuracy against the best's."""
        return {candidate: self.p_value(candidate, self.best) for candidate in self.scores}

    @property
    def recommended(self) -> Candidate:
        """The first, and so the smallest forest, that is not significantly worse than the best."""
        return next(candidate for candidate, p in self.p_values.items() if p > SIGNIFICANCE)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Cross-validation of every candidate, which decides the `chosen` one; then held-out rows."""

    dataset: str
    synthetic_sheets: bool
    class_counts: dict[str, int]
    class_attribute: str
    target: str  # the study spreadsheet's column, if one was named
    flow: DataFlow
    origins: Origins  # of the real rows, held-out ones included
    has_gaps: bool
    patients: int
    recordings: int
    features: int
    settings: SweepSettings
    steps: Sequence[Stage]
    cv: Evaluation
    chosen: Candidate
    held_out: Evaluation | None
    test_file: TestFile | None
    shortcuts: Shortcuts | None
    lacks_facts: bool  # whether these are our features of sheets, without their side file's facts
    versions: dict[str, str]
    folds_key: str  # equal for sweeps that test the same rows in the same folds
    key: str

    def __repr__(self) -> str:
        return f"<Sweep of {self.title}, {self.headline.strictness.label}>"

    @property
    def title(self) -> str:
        return dataset_title(self.dataset, self.synthetic_sheets)

    @property
    def compares(self) -> str:
        """The key under which records name their candidate."""
        return "classifier" if self.settings.classifiers else "trees"

    @property
    def extra_metrics(self) -> tuple[str, ...]:
        return PRECISION_METRICS if self.settings.classifiers else ()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.class_counts)

    @property
    def headline(self) -> Evaluation:
        """A test file; else the cross-validation, unless that leaks and rows are held out."""
        prefers_held_out = self.test_file or self.cv.strictness.protocol == "leaky"
        return self.held_out if self.held_out and prefers_held_out else self.cv

    @property
    def is_corrected(self) -> bool:
        """Whether the headline's candidate won on its very rows. The paper took that as it came."""
        is_picked = self.settings.choose == "best" and self.settings.protocol == "strict"
        return is_picked and self.headline is self.cv and len(self.cv.scores) > 1

    @cached_property
    def figures(self) -> Headline:
        return self._candidates.headline()

    @cached_property
    def figures_without_confounds(self) -> Headline | None:
        candidates = self._candidates.without_confounds(self.shortcuts)
        return candidates.headline() if candidates else None

    @cached_property
    def calibration(self) -> Calibration:
        headline = self.headline
        return Calibration.of(
            headline.scores[self.chosen], headline.splits, headline.origins.groups
        )

    @property
    def explained(self) -> Candidate | None:
        """The candidate whose importances are reported."""
        known = self.headline.importances
        return self.chosen if self.chosen in known else next(iter(known), None)

    @property
    def importances(self) -> Importances:
        return self.headline.importances[self.explained] if self.explained else {}

    @property
    def no_trace(self) -> tuple[Intervals, str] | None:
        """The scores without the trace that go beside the headline, and how they were tested."""
        if self.headline.no_trace:
            return self.headline.intervals(
                self.headline.no_trace
            ), f"{self.headline.name}, as above"
        return (self.shortcuts.intervals, self.shortcuts.title) if self.shortcuts else None

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        """The chosen candidate's scores within each value of --leave-out, then of --by."""
        headline, no_trace = self.headline, self.headline.no_trace
        candidates = ScoredCandidates(
            headline.origins, headline.splits, [headline.scores[self.chosen]]
        )
        columns = dict.fromkeys(filter(None, (self.settings.leave_out, *self.settings.by)))
        if columns and no_trace is None and self.shortcuts:
            (shares,), truths = self.shortcuts.scores.probabilities, candidates.rivals[0].truths
            no_trace = Scores(truths, [shares[split.test] for split in headline.splits])
        return [one for c in columns for one in subgroups(c, candidates, no_trace, self.classes)]

    @property
    def _candidates(self) -> ScoredCandidates:
        headline = self.headline
        rivals = dict.fromkeys([self.chosen, *(headline.scores if self.is_corrected else ())])
        return ScoredCandidates(
            headline.origins, headline.splits, [headline.scores[c] for c in rivals]
        )

    @property
    def protocol(self) -> str:
        return self.headline.strictness.protocol

    @property
    def evaluations(self) -> list[Evaluation]:
        """The headline first."""
        return list(dict.fromkeys(filter(None, (self.headline, self.cv, self.held_out))))

    @property
    def results(self) -> list[dict[str, Any]]:
        """The headline's records."""
        return self.records(self.headline)

    def records(self, evaluation: Evaluation) -> list[dict[str, Any]]:
        """Return one JSON-ready record a candidate, with scores as fractions."""
        is_contest = evaluation is self.cv or len(evaluation.scores) > 1
        return [
            {
                self.compares: candidate,
                **_flattened({m: scores.estimate(m) for m in METRICS + self.extra_metrics}),
                **interval_records(
                    evaluation.intervals(scores).overall, METRICS + self.extra_metrics
                ),
                "per_class": self._per_class(scores, evaluation.intervals(scores)),
                "p_against_best": evaluation.p_values[candidate] if is_contest else None,
                "dataset": self.dataset,
                "scored_on": self.scored_on(evaluation),
                "protocol": evaluation.strictness.protocol,
                "synthetic_sheets": self.synthetic_sheets,
            }
            for candidate, scores in evaluation.scores.items()
        ]

    def scored_on(self, evaluation: Evaluation) -> str:
        if self.settings.leave_out:
            return "leave-out"
        return (
            "cross-validation"
            if evaluation is self.cv
            else "test file"
            if self.test_file
            else "holdout"
        )

    def record(self, evaluation: Evaluation, candidate: Candidate | None = None) -> dict[str, Any]:
        """Return one candidate's record, by default the chosen one's."""
        return self.records(evaluation)[list(evaluation.scores).index(candidate or self.chosen)]

    def _per_class(self, scores: Scores, found: Intervals) -> dict[str, Any]:
        return {
            self.classes[index]: _flattened(
                {m: scores.class_estimate(m, index) for m in CLASS_METRICS + self.extra_metrics}
            )
            | interval_records(found.by_class[index], CLASS_METRICS + self.extra_metrics)
            for index in scores.tested_classes
        }


def against_first(sweep: Sweep, sweeps: Sequence[Sweep]) -> Difference | None:
    """Compare headlines' accuracy with the first file's, if it was on the same rows and folds."""
    first = sweeps[0]
    is_alike = (sweep.headline is sweep.cv) == (first.headline is first.cv)
    if sweep is first or not is_alike or sweep.folds_key != first.folds_key:
        return None
    # By the first's groups, so that both get the same draws.
    mine, theirs = (
        first.headline.intervals(one.headline.scores[one.chosen]) for one in (sweep, first)
    )
    return mine.less(theirs, len(sweeps) - 1, sweep.figures.optimism - first.figures.optimism)


def dataset_title(name: str, synthetic_sheets: bool) -> str:
    return f"{name} (SYNTHETIC sheets)" if synthetic_sheets else name


def interval_records(found: dict[str, Interval], metrics: Sequence[str]) -> dict[str, Any]:
    return {f"{m}_interval": list(ends) if (ends := found[m].ends) else None for m in metrics}


def _flattened(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {
        key: None if math.isnan(value) else value
        for name, (mean, std) in estimates.items()
        for key, value in ((name, mean), (f"{name}_std", std))
    }
