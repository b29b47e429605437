"""What a sweep is asked to do."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from typing import Any

from ..classes import ClassPlan
from ..datasets.patients import NO_GROUPS, Groups, is_word
from ..engines.base import Engine
from ..engines.classifiers import classifier_names, classifier_title
from ..errors import OptionError
from ..steps.order import Steps, selector_for
from ..steps.pso import PsoSettings
from ..steps.uncertainty import SuSettings
from ..tables.origins import Origins
from ..text import Names, names_in
from .splitters import Folds, LeaveOut, Splitter

MAX_TREES = 10_000
MAX_SIZES = 100
MAX_REPEATS = 1_000
PAPER_HOLDOUT = 0.25

Candidate = int | str
"""What is compared: a forest's size, or a classifier's name."""


@dataclass(frozen=True)
class SweepSettings:
    """The options that decide a sweep's numbers.

    It compares forest sizes, or else `classifiers`. The paper protocol holds out 25% and chooses
    the best forest, unless told otherwise.
    """

    trees: Sequence[int] = tuple(range(10, 101, 10))
    classifiers: Sequence[str] = ()
    folds: int = 10
    repeats: int = 30
    engine: str = "fast"
    protocol: str = "strict"
    smote: bool = True
    neighbors: int = 3
    heads: bool = False
    select: str | None = None
    threshold: float | None = None
    top: int | None = None
    fitness: str = "cfs"
    swarm: str = "geometric"
    particles: int = 20
    iterations: int = 20
    holdout: float | None = None
    choose: str | None = None
    classes: ClassPlan = field(default_factory=ClassPlan)
    class_attribute: str | None = None
    groups: Groups = None
    ignore: Names = ()
    by: Names = ()
    leave_out: str | None = None
    fills_gaps: bool = False  # even without SMOTE, as a model must
    seed: int = 1

    def __post_init__(self) -> None:
        is_paper = self.protocol == "paper"
        object.__setattr__(self, "classes", ClassPlan.of(self.classes))
        object.__setattr__(self, "ignore", names_in(self.ignore))
        object.__setattr__(self, "by", names_in(self.by))
        object.__setattr__(self, "trees", forest_sizes(self.trees))
        if self.classifiers:
            object.__setattr__(self, "classifiers", classifier_names(self.classifiers, self.engine))
            if len(self.trees) > 1 or self.choose not in (None, "best"):
                raise OptionError("evaluate takes one forest size; sweep-rf compares several")
        takes_best = is_paper or self.classifiers
        object.__setattr__(self, "choose", self.choose or ("best" if takes_best else "largest"))
        if self.holdout is None:
            object.__setattr__(self, "holdout", PAPER_HOLDOUT if is_paper else 0.0)

        check_choice("protocol", self.protocol, "strict", "paper")
        check_choice("choose", self.choose, "largest", "smallest", "best")
        check_step_options(self.seed, self.holdout, self.neighbors)
        if self.folds < 2:
            raise OptionError(f"--folds must be at least 2, not {self.folds}")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise OptionError(f"--repeats must be from 1 to {MAX_REPEATS:,}, not {self.repeats}")
        _ = self.selector
        if is_paper and (self.by or self.leave_out):
            raise OptionError("the paper protocol knows no subgroups; leave out --protocol")
        if self.leave_out and self.holdout:
            raise OptionError("--leave-out chooses the test rows, so it does not go with --holdout")
        if is_paper and self.groups is not None and not is_word(self.groups, NO_GROUPS):
            raise OptionError("the paper protocol knows no groups; leave out --groups")

    @property
    def selector(self) -> PsoSettings | SuSettings | None:
        pso = PsoSettings(self.fitness, self.swarm, self.particles, self.iterations)
        return selector_for(self.select, "select", pso, SuSettings(self.threshold, self.top), "cfs")

    def steps(self, engine: Engine) -> Steps:
        neighbors = self.neighbors if self.smote else 0
        return Steps(engine, self.heads, self.selector, self.smote or self.fills_gaps, neighbors)

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.classifiers or self.trees

    def without_steps(self) -> "SweepSettings":
        """Return the settings that leave only the classifiers to be fitted."""
        return SweepSettings(
            self.trees, self.classifiers, engine=self.engine, smote=False, seed=self.seed
        )

    def splitter(self, origins: Origins) -> Splitter:
        if self.leave_out:
            return LeaveOut(self.leave_out, origins.column(self.leave_out), self.seed)
        return Folds(self.folds, self.repeats, self.seed)

    def used(self) -> dict[str, Any]:
        """Return the record without the settings that had no effect."""
        is_unused = {
            "folds repeats": self.leave_out,
            "neighbors": not self.smote,
            "fitness swarm particles iterations": self.select != "pso",
            "trees": self.classifiers and not {"rf", "vote", "blocks"} & set(self.classifiers),
            "choose": len(self.candidates) == 1,
            "classes": not self.classes,
        }
        unused = {name for names, flag in is_unused.items() if flag for name in names.split()}
        return {k: v for k, v in self.record().items() if k not in unused and (v or k == "seed")}

    def record(self) -> dict[str, Any]:
        """Return JSON-ready values. An array of groups would name patients."""
        is_named = self.groups is None or isinstance(self.groups, str | PathLike)
        shown = self if is_named else replace(self, groups="an array")
        return json.loads(json.dumps(asdict(shown), default=os.fspath))


def candidate_title(candidate: Candidate) -> str:
    return f"{candidate} trees" if isinstance(candidate, int) else classifier_title(candidate)


def check_choice(option: str, value: str | None, *choices: str) -> None:
    if value not in choices:
        raise OptionError(f"--{option} takes {' or '.join(choices)}, not '{value}'")


def check_step_options(seed: int, holdout: float | None, neighbors: int = 1) -> None:
    if not 0 <= seed < 2**31:
        raise OptionError(f"--seed must be from 0 to {2**31 - 1}, not {seed}")
    if holdout and not 0 < holdout < 1:
        raise OptionError(f"--holdout takes a fraction below 1, such as 0.25, not {holdout:g}")
    if neighbors < 1:
        raise OptionError(f"--neighbors must be at least 1, not {neighbors}")


def forest_sizes(trees: str | int | Iterable[int]) -> tuple[int, ...]:
    """Read 10..100 (in tens), 10..100:5 or 10,50, or take numbers as they are."""
    if isinstance(trees, str):
        trees = [size for piece in trees.split(",") for size in _span(piece)]
    sizes = sorted({trees} if isinstance(trees, int) else set(map(int, trees)))
    if not sizes or sizes[0] < 1 or sizes[-1] > MAX_TREES or len(sizes) > MAX_SIZES:
        raise OptionError(f"--trees takes up to {MAX_SIZES} sizes, each from 1 to {MAX_TREES:,}")
    return tuple(sizes)


def _span(text: str) -> list[int]:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.\.([0-9]{1,9})(?::([0-9]{1,9}))?)?", text.strip())
    if found:
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 10)
        if first <= last and step:
            return [*range(first, last, step)[:MAX_SIZES], last]
    raise OptionError(f"cannot read --trees '{text}'; write 10..100, 10..100:5 or 10,50")
