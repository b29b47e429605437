"""Class names: the Khan dataset's, and plans that merge or drop classes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .errors import OptionError, some

KHAN_CLASSES = ("covid", "normal", "abnormal_heartbeat", "mi", "mi_history")
_KHAN_FOLDERS = {
    "ecg images of covid-19 patients": "covid",
    "normal person ecg images": "normal",
    "ecg images of patient that have abnormal heart beats": "abnormal_heartbeat",
    "ecg images of patient that have abnormal heartbeat": "abnormal_heartbeat",
    "ecg images of myocardial infarction patients": "mi",
    "ecg images of patient that have history of mi": "mi_history",
}
_KHAN_WORDS = {
    "covid": "COVID-19",
    "normal": "Normal",
    "abnormal_heartbeat": "Abnormal heartbeat",
    "mi": "Myocardial infarction (heart attack)",
    "mi_history": "Past myocardial infarction",
}
_OTHER = "other"
_TASKS = {2: ("covid", "normal"), 3: ("covid", "normal", _OTHER), 5: KHAN_CLASSES}


def short_name(name: str) -> str:
    """Shorten a Khan folder name, whatever count it ends in. Other names are kept."""
    without_count = re.sub(r"\([^()]*\)\s*$", "", name)
    return _KHAN_FOLDERS.get(" ".join(without_count.lower().split()), name)


def class_order(labels: Iterable[str]) -> list[str]:
    """Put the Khan classes first, in the papers' order, and the rest alphabetically."""
    present = set(labels)
    khan = [label for label in KHAN_CLASSES if label in present]
    return khan + sorted(present.difference(khan))


def _labels(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class ClassPlan:
    """Which classes to study: a Khan `task` (2, 3 or 5), then `drop`, then `merge`."""

    task: int | None = None
    merge: Mapping[str, Sequence[str]] = field(default_factory=dict)
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in _TASKS:
            raise OptionError(f"--classes takes 2, 3 or 5, not {self.task}")
        # One spelling, so that a plan equals its stored copy.
        object.__setattr__(self, "drop", _labels(self.drop))
        object.__setattr__(self, "merge", {new: _labels(old) for new, old in self.merge.items()})
        named = self.named()
        if twice := sorted({label for label in named if named.count(label) > 1}):
            raise OptionError(f"--merge and --drop name {some(twice)} more than once")

    @classmethod
    def of(cls, given: "Classes") -> "ClassPlan":
        return given if isinstance(given, ClassPlan) else cls(given)

    def __bool__(self) -> bool:
        return bool(self.task or self.merge or self.drop)

    def rename(self, label: str) -> str | None:
        """Return what `label` becomes, or None if its rows are dropped."""
        name = self._in_task(label)
        if name is None or name in self.drop:
            return None
        return next((new for new, old in self.merge.items() if name in old), name)

    def classes(self, labels: Sequence[str]) -> list[str]:
        """Return the classes that remain of `labels`, in order, if the plan fits them."""
        in_task = [name for label in labels if (name := self._in_task(label)) is not None]
        if self.task and set(in_task) != set(_TASKS[self.task]):
            raise OptionError(
                f"--classes {self.task} needs the Khan classes ({', '.join(_TASKS[self.task])}), "
                f"and these are {some(labels) or 'unlabelled'}; use --merge or --drop instead"
            )
        if unknown := [label for label in self.named() if label not in in_task]:
            known = some(dict.fromkeys(in_task), 30) or "none"
            raise OptionError(f"there is no class {some(unknown)}; the classes are {known}")
        renamed = (self.rename(label) for label in labels)
        remaining = list(dict.fromkeys(name for name in renamed if name is not None))
        if labels and not remaining:
            raise OptionError("--drop leaves no class")
        return remaining

    def named(self) -> list[str]:
        """Return the classes that it merges or drops."""
        return [*self.drop, *(label for old in self.merge.values() for label in old)]

    def _in_task(self, label: str) -> str | None:
        if self.task in (2, 3) and label in (*KHAN_CLASSES[2:], _OTHER):
            return _OTHER if self.task == 3 else None
        return label


Classes = ClassPlan | int | None
"""A plan, or only the number of classes of a Khan task."""


def plans_of(given: Classes) -> tuple[ClassPlan, ...]:
    return (plan,) if (plan := ClassPlan.of(given)) else ()


def renamed(label: str, plans: Iterable[ClassPlan]) -> str | None:
    """Return what `label` becomes under one plan after another, or None if it is dropped."""
    name: str | None = label
    for plan in plans:
        name = name and plan.rename(name)
    return name


def in_words(label: str, plans: Sequence[ClassPlan], target: str = "") -> str:
    """Spell out a Khan class, or what a yes or no answers. Other labels are the user's words."""
    if finding := target.partition("=")[2]:
        return f"{finding}: {label}"
    if label == _OTHER and any(plan.task == 3 for plan in plans):
        return "Abnormal heartbeat, or a new or past infarction"
    return _KHAN_WORDS.get(label, label)


def can_agree(findings: Sequence[tuple[str, Sequence[ClassPlan]]]) -> bool:
    """Tell whether one original class would give each label, under the plans beside it."""
    originals = {*KHAN_CLASSES, *(label for label, _ in findings)}
    originals.update(name for _, plans in findings for plan in plans for name in plan.named())
    return any(
        all(renamed(original, plans) == label for label, plans in findings)
        for original in originals
    )
