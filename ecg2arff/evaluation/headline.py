"""The few figures that get quoted: corrected for the choice of a winner, with an interval."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..tables.origins import Origins
from .no_trace import Shortcuts
from .splitters import Split
from .statistics.intervals import Interval, intervals
from .statistics.metrics import MAIN_METRICS, Scores

_METRICS = (*MAIN_METRICS, "auc")
_DRAWS = 400


class Headline(NamedTuple):
    """`optimism` is the accuracy that was taken off because the winner was picked on these rows."""

    accuracy: float
    balanced_accuracy: float
    kappa: float
    auc: float
    accuracy_interval: tuple[float, float]
    recordings: int
    optimism: float
    balanced_accuracy_interval: tuple[float, float] | None
    kappa_interval: tuple[float, float] | None
    auc_interval: tuple[float, float] | None

    def interval(self, metric: str) -> Interval:
        return Interval(
            getattr(self, metric), *getattr(self, f"{metric}_interval") or (np.nan,) * 2
        )


class _Repeat(NamedTuple):
    """The rows that one run of all folds tested. `probabilities` are by candidate."""

    rows: np.ndarray
    truth: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class ScoredCandidates:
    """The `rivals` are the scores of all that could have been chosen; the first is the winner's."""

    origins: Origins
    splits: Sequence[Split]
    rivals: Sequence[Scores]

    def headline(self) -> Headline:
        tested = np.unique(np.concatenate([split.test for split in self.splits]))
        found = intervals(self.rivals[0], self.splits, self.origins.groups).overall
        optimism = self._optimism() if len(self.rivals) > 1 else np.zeros(len(_METRICS))
        figures = [found[m].lowered(by) for m, by in zip(_METRICS, optimism.tolist(), strict=True)]
        accuracy, balanced, kappa, auc = figures
        return Headline(
            accuracy.value,
            balanced.value,
            kappa.value,
            auc.value,
            (max(accuracy.low, 0), accuracy.high),
            self.origins.take(tested).recordings,
            float(optimism[0]),
            balanced.ends,
            kappa.ends,
            auc.ends,
        )

    def _optimism(self) -> np.ndarray:
        repeats, groups = self._repeats(), self.origins.groups
        hits, tests = self._hits_by_group(repeats, groups)
        present = np.flatnonzero(tests)
        draws = np.zeros((_DRAWS, len(tests)), np.float32)
        draws[:, present] = np.random.default_rng(0).multinomial(
            len(present), np.full(len(present), 1 / len(present)), _DRAWS
        )
        return _optimism((draws @ hits.T).argmax(axis=1), draws, groups, repeats)

    def without_confounds(self, shortcuts: Shortcuts | None) -> "ScoredCandidates | None":
        """Keep the answers for the other sheets, among the other classes, if two are left."""
        if shortcuts is None or not (shortcuts.confounded or shortcuts.revealed_images):
            return None
        is_clear = np.array([o.sha256 not in shortcuts.revealed_images for o in self.origins])
        truths = self.rivals[0].truths
        dropped = [shortcuts.classes.index(label) for label in shortcuts.confounded]
        kept = [
            is_clear[split.test] & ~np.isin(truth, dropped)
            for split, truth in zip(self.splits, truths, strict=True)
        ]
        classes = np.unique(np.concatenate([t[k] for t, k in zip(truths, kept, strict=True)]))
        if len(classes) < 2:
            return None
        folds = {fold: rows for fold, rows in enumerate(kept) if rows.any()}
        return ScoredCandidates(
            self.origins,
            [self.splits[fold].testing(rows) for fold, rows in folds.items()],
            [_among(scores, folds, classes.tolist()) for scores in self.rivals],
        )

    def within(self, is_in: np.ndarray) -> "ScoredCandidates":
        """Keep these rows' answers, with each repeat as one fold, since a fold may have few."""
        repeats = [(r, kept) for r in self._repeats() if (kept := is_in[r.rows]).any()]
        splits = [Split(run, 0, r.rows[:0], r.rows[kept]) for run, (r, kept) in enumerate(repeats)]
        truths = [r.truth[kept] for r, kept in repeats]
        return ScoredCandidates(
            self.origins, splits, [Scores(truths, [r.probabilities[0][k] for r, k in repeats])]
        )

    def _repeats(self) -> list[_Repeat]:
        folds_by_run: dict[int, list[int]] = {}
        for fold, split in enumerate(self.splits):
            folds_by_run.setdefault(split.run, []).append(fold)
        return [
            _Repeat(
                np.concatenate([self.splits[fold].test for fold in folds]),
                np.concatenate([self.rivals[0].truths[fold] for fold in folds]),
                np.array(
                    [np.concatenate([s.probabilities[f] for f in folds]) for s in self.rivals]
                ),
            )
            for folds in folds_by_run.values()
        ]

    def _hits_by_group(
        self, repeats: list[_Repeat], groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count each rival's right answers, and all answers, over the repeats."""
        owners = np.concatenate([groups[repeat.rows] for repeat in repeats])
        are_right = np.hstack([r.probabilities.argmax(axis=2) == r.truth for r in repeats])
        size = groups.max() + 1
        hits = np.array([np.bincount(owners, is_right, size) for is_right in are_right])
        return hits, np.bincount(owners, minlength=size)


def _optimism(
    winners: np.ndarray, draws: np.ndarray, groups: np.ndarray, repeats: list[_Repeat]
) -> np.ndarray:
    """Score each draw's winner on the groups that it left out (Tsamardinos and others, 2018).

    It is set against the real winner on the same rows, so a clear winner keeps its own figures.
    None is raised by what a rival does better.
    """
    gaps = np.zeros((len(draws), len(_METRICS)))
    for draw in np.flatnonzero(winners):
        repeat = repeats[draw % len(repeats)]
        if (is_out := draws[draw, groups[repeat.rows]] == 0).any():
            real, drawn = (
                Scores([repeat.truth[is_out]], [repeat.probabilities[rival][is_out]])
                for rival in (0, winners[draw])
            )
            gaps[draw] = [real.estimate(m).mean - drawn.estimate(m).mean for m in _METRICS]
    return np.nan_to_num(gaps).mean(axis=0).clip(min=0)


def _among(scores: Scores, folds: Mapping[int, np.ndarray], classes: Collection[int]) -> Scores:
    is_allowed = np.isin(np.arange(scores.probabilities[0].shape[1]), list(classes))
    # A little is added, so that a row that was sure of a dropped class still gets an answer.
    shares = [(scores.probabilities[f][rows] + 1e-9) * is_allowed for f, rows in folds.items()]
    return Scores(
        [scores.truths[fold][rows] for fold, rows in folds.items()],
        [one / one.sum(axis=1, keepdims=True) for one in shares],
        scores.is_pooled,
    )
