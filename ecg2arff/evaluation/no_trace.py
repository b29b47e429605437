"""How far the classes can be told apart without the trace."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import product

import numpy as np
from scipy.stats import hypergeom, mannwhitneyu

from ..engines.fast.engine import FastEngine
from ..engines.fast.forest import grow_forest
from ..files import fingerprint
from ..runtime.cache import ArrayCache, digest
from ..runtime.run import Run
from ..sheets.facts import Facts
from ..sheets.page_formats import RevealingFormats, clusters, describe, most_typical, places
from ..signals.filter_and_scale import SLIGHT_CHANGES
from ..tables.origins import Origin
from ..tables.table import Table
from ..version import __version__
from .splitters import Folds, Split
from .statistics.intervals import Intervals, intervals
from .statistics.metrics import Scores
from .study import Study

logger = logging.getLogger(__name__)

CONFOUNDED_AUC = 0.95
# For all of a dataset's tests together.
SIGNIFICANCE = 0.01
FOLDS = 5
ALL, SETTINGS = "all", "settings"
SOURCES = {
    "file": "File properties",
    "margins": "The page outside the grid",
    "paper": "Paper, grid and layout",
    SETTINGS: "Filter and scale",  # only where a signal was read
    ALL: "All together",
}

# A format gives a label away if this share of its sheets have it, and other labels are this many
# times rarer in it than in the whole dataset.
_REVEALING_SHARE, _REVEALING_GAIN = 0.95, 4
_ABSENT_SHARE = 0.1  # of the sheets that a layout would have of a class by chance
_TREES = 100
_SLOW_CELLS = 500_000
# Features a split: more than is usual, so that one printed word among many pixels is found.
_MOST_TRIED = 64
# Among few sheets many columns split equally well, and a tree takes the first, as Weka's does. So
# that the top left corner does not always win, the trees then share out several orders of columns.
_FEW_SHEETS, _ORDERS = 200, 20


@dataclass(frozen=True, eq=False)
class Baseline:
    """One source's out-of-fold scores. `p_values` test each class's AUC against chance."""

    scores: Scores
    p_values: np.ndarray

    @property
    def auc(self) -> np.ndarray:
        return self.scores.by_class["auc"][0]

    @property
    def gives_away(self) -> np.ndarray:
        return (self.auc >= CONFOUNDED_AUC) & (self.p_values < SIGNIFICANCE)


@dataclass(frozen=True, eq=False)
class ConfoundedFormat:
    """Sheets of one page format or one paper, `labelled` of which have one `label`."""

    label: str
    description: str
    labelled: int
    images: frozenset[str]
    places: np.ndarray


@dataclass(frozen=True, eq=False)
class LopsidedLayout:
    """Sheets with so many `rows` of traces, among which the `absent` classes hardly occur."""

    rows: int
    absent: tuple[str, ...]
    images: frozenset[str]


@dataclass(frozen=True, eq=False)
class Shortcuts:
    """Forests on each of SOURCES, cross-validated over all real sheets.

    `formats` give away a part of a class that is not confounded as a whole, as after a merge.
    """

    classes: tuple[str, ...]
    baselines: dict[str, Baseline]
    groups: np.ndarray
    formats: tuple[ConfoundedFormat, ...] = ()
    layouts: tuple[LopsidedLayout, ...] = ()

    @cached_property
    def images_in_formats(self) -> frozenset[str]:
        return frozenset().union(*(one.images for one in self.formats))

    @cached_property
    def revealed_images(self) -> frozenset[str]:
        return self.images_in_formats.union(*(one.images for one in self.layouts))

    def revealing_formats(self, training_rows: Sequence[Origin]) -> RevealingFormats:
        """Return what a model needs to know `formats` again."""
        if not self.formats:
            return RevealingFormats.none()
        rows = np.flatnonzero([o.sha256 in self.images_in_formats for o in training_rows])
        return RevealingFormats(np.vstack([one.places for one in self.formats]), rows)

    @property
    def scores(self) -> Scores:
        return self.baselines[ALL].scores

    @cached_property
    def intervals(self) -> Intervals:
        rows = np.arange(len(self.groups))
        return intervals(self.scores, [Split(0, 0, rows[:0], rows)], self.groups)

    @property
    def title(self) -> str:
        return f"Cross-validation, {FOLDS} folds, all {len(self.scores.truths[0]):,} sheets"

    @cached_property
    def confounded(self) -> tuple[str, ...]:
        is_confounded = np.any([one.gives_away for one in self.baselines.values()], axis=0)
        return tuple(self.classes[index] for index in np.flatnonzero(is_confounded))

    @property
    def confounded_by_settings(self) -> tuple[str, ...]:
        """Those that only filter and scale give away. A heart of very low voltage can do so too."""
        if SETTINGS not in self.baselines:
            return ()
        others = [one.gives_away for s, one in self.baselines.items() if s not in (SETTINGS, ALL)]
        is_own = self.baselines[SETTINGS].gives_away & ~np.any(others, axis=0)
        return tuple(self.classes[index] for index in np.flatnonzero(is_own))

    @property
    def confounded_by_page(self) -> tuple[str, ...]:
        return tuple(label for label in self.confounded if label not in self.confounded_by_settings)

    @property
    def suspected(self) -> tuple[str, ...]:
        """The classes that reach the AUC, but on too few sheets to rule out chance."""
        is_high = np.any([one.auc >= CONFOUNDED_AUC for one in self.baselines.values()], axis=0)
        return tuple(
            c for c in np.array(self.classes)[is_high].tolist() if c not in self.confounded
        )

    def strongest(self, label: str) -> tuple[str, float]:
        """Return the source that tells a class from the rest best, and its AUC."""
        aucs = {
            name: float(one.auc[self.classes.index(label)]) for name, one in self.baselines.items()
        }
        if label in self.confounded_by_settings:
            return SETTINGS, aucs[SETTINGS]
        return max(aucs.items(), key=lambda item: round(item[1], 3))


def find_shortcuts(study: Study, seed: int, run: Run) -> Shortcuts | None:
    """Return None if some row has no facts, or there are too few sheets for the folds."""
    origins = study.table.origins
    # In the order of the images' digests, so that a hold-out or a renaming changes nothing.
    order = np.argsort([origin.sha256 for origin in origins], kind="stable")
    ordered = [origins[row] for row in order]
    facts = [origin.facts for origin in ordered if origin.facts]
    y, classes = study.table.y[order], study.table.classes
    _, distinct, group_of_row = np.unique(
        study.groups[order], return_index=True, return_inverse=True
    )
    if len(facts) < len(y) or len(distinct) < FOLDS:
        return None
    splits = Folds(FOLDS, 1, seed).splits(y, distinct[group_of_row])
    baselines, inputs = {}, _inputs(ordered)
    for source, X in inputs.items():
        probabilities = _out_of_fold(source, X, y, len(classes), splits, seed, run)
        p_values = _against_chance(y[distinct], probabilities[distinct])
        tests = len(inputs) * max(1, len(set(y)) - (len(set(y)) == 2))
        scores = Scores([y[order.argsort()]], [probabilities[order.argsort()]])
        baselines[source] = Baseline(scores, np.minimum(p_values * tests, 1))
    found = Shortcuts(classes, baselines, study.groups)
    labels = np.array(classes, object)[y]
    formats = _confounded_formats(ordered, facts, labels, distinct)
    found = replace(found, formats=tuple(f for f in formats if f.label not in found.confounded))
    is_clear = ~np.isin(labels, found.confounded)
    layouts = _lopsided_layouts(ordered, labels, distinct[is_clear[distinct]])
    return replace(found, layouts=tuple(layouts))


def _lopsided_layouts(
    origins: Sequence[Origin], labels: np.ndarray, counted: np.ndarray
) -> Iterator[LopsidedLayout]:
    """Test each layout but the commonest, on the `counted` rows, by Fisher's exact test."""
    rows = np.array([origin.facts.trace_rows if origin.facts else 0 for origin in origins])
    others = [
        layout
        for layout, size in Counter(rows[counted].tolist()).most_common()[1:]
        if layout and size >= FOLDS
    ]
    sizes = Counter(labels[counted])
    for layout in sorted(others):
        within = Counter(labels[counted][rows[counted] == layout])
        absent = tuple(
            label
            for label, size in sorted(sizes.items())
            if within[label] <= _ABSENT_SHARE * size * within.total() / len(counted)
            and hypergeom.cdf(within[label], len(counted), size, within.total())
            * len(others)
            * len(sizes)
            < SIGNIFICANCE
        )
        if absent:
            images = frozenset(
                o.sha256 for o, own in zip(origins, rows, strict=True) if own == layout
            )
            yield LopsidedLayout(layout, absent, images)


def scores_without_trace(table: Table, splits: list[Split], seed: int, run: Run) -> Scores | None:
    """Score the forest of all sources on these splits, which must test no row twice."""
    if not all(origin.facts for origin in table.origins):
        return None
    X, y = _inputs(table.origins)[ALL], table.y
    probabilities = _out_of_fold(ALL, X, y, len(table.classes), splits, seed, run)
    return Scores(
        [y[s.test] for s in splits], [probabilities[s.test] for s in splits], len(splits) > 1
    )


def _confounded_formats(
    origins: Sequence[Origin], facts: Sequence[Facts], labels: np.ndarray, distinct: np.ndarray
) -> Iterator[ConfoundedFormat]:
    """A merge weakens the evidence, so the labels from before it are tried too."""
    unmerged = np.array(
        [o.merged_from or label for o, label in zip(origins, labels, strict=True)], object
    )
    is_taken, is_distinct = np.zeros(len(facts), bool), np.isin(np.arange(len(facts)), distinct)
    candidates = list(_candidate_formats(facts))
    for is_in, where in candidates:
        p = min(_p_of_purity(one, is_in, is_distinct) for one in (labels, unmerged))
        if p * len(candidates) < SIGNIFICANCE and not is_taken[is_in].all():
            is_taken |= is_in
            rows = np.flatnonzero(is_in)
            example = rows[most_typical(where[rows])]
            label, labelled = Counter(labels[rows]).most_common(1)[0]
            distinct_places = np.unique(np.nan_to_num(where[rows]), return_index=True, axis=0)[1]
            yield ConfoundedFormat(
                label,
                describe(facts[example]),
                labelled,
                frozenset(origins[row].sha256 for row in rows.tolist()),
                where[rows[distinct_places]],
            )


def _candidate_formats(facts: Sequence[Facts]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield masks of sheets, with the places by which to know them again.

    One source may give many shapes, each too rare to tell. So sheets are also taken by their paper
    alone, and all that are not of the commonest kind together.
    """
    seen = set()
    for where in (places(facts, paper_only=True), places(facts)):
        cluster_of_row = clusters(where)
        sizes = np.bincount(cluster_of_row)
        masks = [cluster_of_row == cluster for cluster in np.flatnonzero(sizes >= FOLDS)]
        for is_in in (cluster_of_row != sizes.argmax(), *masks):
            if is_in.sum() >= FOLDS and is_in.tobytes() not in seen:
                seen.add(is_in.tobytes())
                yield is_in, where


def _p_of_purity(labels: np.ndarray, is_in: np.ndarray, is_distinct: np.ndarray) -> float:
    """Return 1 unless these sheets nearly all have one label, and else Fisher's exact p."""
    has_label = labels == Counter(labels[is_in]).most_common(1)[0][0]
    least = max(_REVEALING_SHARE, 1 - (1 - has_label.mean()) / _REVEALING_GAIN)
    if has_label[is_in].mean() < least:
        return 1
    has_label, is_in = has_label[is_distinct], is_in[is_distinct]
    return hypergeom.sf(has_label[is_in].sum() - 1, len(is_in), has_label.sum(), is_in.sum())


def _inputs(origins: Sequence[Origin]) -> dict[str, np.ndarray]:
    facts = [origin.facts for origin in origins if origin.facts]
    inputs = {
        "file": np.array(
            [(*one.file, one.quarter_turns, one.is_negative, *one.signal) for one in facts],
            np.float32,
        ),
        "margins": np.array([np.frombuffer(one.margins, np.uint8) for one in facts], np.float32),
        "paper": np.array([(*one.paper, one.trace_rows) for one in facts], np.float32),
    }
    if any(origin.verdict for origin in origins):
        inputs[SETTINGS] = np.array(list(map(_blurred_settings, origins)), np.float32)
    inputs = {source: X[:, np.ptp(X, axis=0) > 0] for source, X in inputs.items()}
    # Repeated, or a tree would hardly ever meet these few columns among the margins' pixels.
    few = np.hstack([X for source, X in inputs.items() if source != "margins"])
    times = max(1, inputs["margins"].shape[1] // (4 * few.shape[1] + 1))
    return inputs | {ALL: np.hstack([inputs["margins"], np.tile(few, times)])}


def _blurred_settings(origin: Origin) -> np.ndarray:
    """Differences smaller than a machine's settings make are the heart's, so noise hides them."""
    known = origin.verdict.filter_and_scale if origin.verdict else ()
    if len(known) != len(SLIGHT_CHANGES):
        return np.zeros(len(SLIGHT_CHANGES))
    return np.random.default_rng(list(origin.sha256.encode())).normal(known, SLIGHT_CHANGES)


def _out_of_fold(
    source: str,
    X: np.ndarray,
    y: np.ndarray,
    classes: int,
    splits: list[Split],
    seed: int,
    run: Run,
) -> np.ndarray:
    shares = np.bincount(y, minlength=classes) / len(y)
    if not X.shape[1]:
        return np.tile(shares, (len(y), 1))
    cache = ArrayCache("shortcuts", fingerprint(__version__, version("numba")))
    name = fingerprint(
        digest(X, y, *(rows for s in splits for rows in (s.train, s.test))), classes, seed
    )
    probabilities = cache.get(name)
    if probabilities is None:
        if X.size > _SLOW_CELLS:
            logger.info(
                "Checking whether the class shows without the trace: %s", SOURCES[source].lower()
            )
        FastEngine().warm_up(X.dtype)
        probabilities = np.zeros((len(y), classes))
        tried = min(X.shape[1] // 3 + 1, _MOST_TRIED)
        orders = [X]
        if len(y) < _FEW_SHEETS:
            shuffled = np.random.default_rng(seed).permutation
            orders = [shuffled(X, axis=1) for _ in range(_ORDERS)]
        trees = _TREES // len(orders)
        for (offset, own), split in product(enumerate(orders), splits):
            forest = grow_forest(
                own[split.train], y[split.train], classes, trees, seed + offset, run.cores, tried
            )
            probabilities[split.test] += forest.probabilities(own[split.test]) / len(orders)
        cache.put(name, probabilities)
    return probabilities


def _against_chance(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Test each class's probabilities against the others', one-sided, by Mann and Whitney."""
    p_values = np.ones(probabilities.shape[1])
    for label, column in enumerate(probabilities.T):
        if 0 < (y == label).sum() < len(y) and np.ptp(column):
            own, others = column[y == label], column[y != label]
            p_values[label] = mannwhitneyu(own, others, alternative="greater").pvalue
    return p_values
