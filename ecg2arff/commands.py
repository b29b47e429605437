"""A call of a public function as the command that does the same, so that reports can repeat it."""

import inspect
import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .classes import ClassPlan

# These change how soon a result comes, or what else is written.
_NOT_RECORDED = {"jobs", "scheduler", "heap", "progress", "batch_size", "device", "preview"}
YOUR_FILE = "YOUR_FILE"  # weights are known by their digests, and never by name
_FILES = {"labels", "groups", "like"}


def shell_line(words: Iterable[str]) -> str:
    """Return a command of ecg2arff's that is safe to paste into this system's shell."""
    words = ["ecg2arff", *words]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def option_words(function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[str]:
    """Spell the keywords that are not at their defaults. Of a file, only the name is kept."""
    words: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        is_plain = isinstance(value, str | int | float | type(None))
        is_default = is_plain and (value is None or value == parameter.default)
        if (
            parameter.kind is parameter.KEYWORD_ONLY
            and name not in _NOT_RECORDED
            and not is_default
        ):
            words += _spelled(name, value)
    return words


def class_words(plan: ClassPlan) -> Iterator[str]:
    def listed(labels: Iterable[str]) -> str:
        return ",".join(f'"{label}"' if "," in label else label for label in labels)

    yield from ("--classes", str(plan.task)) if plan.task else ()
    yield from ("--drop", listed(plan.drop)) if plan.drop else ()
    for new, old in plan.merge.items():
        yield from ("--merge", f"{new}={listed(old)}")


def net_word(net: str | os.PathLike[str]) -> str:
    return YOUR_FILE if Path(net).is_file() else str(net)


def _spelled(name: str, value: Any) -> Iterable[str]:
    flag = "--member" if name == "members" else "--" + name.replace("_", "-")
    if name == "classes":
        return class_words(ClassPlan.of(value))
    if name in _FILES:  # or a DataFrame or list, whose content may name patients
        return flag, Path(value).name if isinstance(
            value, str | os.PathLike
        ) else "YOUR_SPREADSHEET"
    if name == "weights":
        return [word for net in value for word in (flag, f"{net}={YOUR_FILE}")]
    if isinstance(value, bool):
        return [flag]
    if isinstance(value, str | int | float):
        return flag, str(value)
    names = [net_word(one) if name == "members" else one for one in value]
    return (flag, ",".join(names)) if names else ()
