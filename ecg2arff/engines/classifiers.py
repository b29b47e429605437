"""The classifiers of `evaluate`: their names, and the vote, which is the same on every engine."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from ..errors import OptionError
from .base import Engine, Fold

CLASSIFIERS = {
    "rf": "Random Forest",
    "lda": "LDA",
    "svm": "SVM",
    "logistic": "Logistic",
    "vote": "Vote",
}
VOTERS = ("lda", "svm", "rf")
_MAX_CLASSIFIERS = 100
_WEKA_PACKAGE = "weka.classifiers."


def classifier_names(asked: str | Iterable[str], engine: str) -> tuple[str, ...]:
    """Read rf,lda, or Weka class names. Commas after a name's first option are the option's."""
    names = []
    for text in [asked] if isinstance(asked, str) else asked:
        listed, options = re.fullmatch(r"(.*?)(\s+-.*)?", text.strip(), re.DOTALL).groups("")  # type: ignore[union-attr]
        pieces = [piece.strip() for piece in listed.split(",")]
        pieces[-1] += options
        names += [piece.lower() if piece.lower() in CLASSIFIERS else piece for piece in pieces]
    for name in names:
        if name in CLASSIFIERS:
            continue
        if not name or name.split()[0].lower() in CLASSIFIERS or engine != "weka":
            raise OptionError(
                f"there is no classifier '{name}'; choose from {', '.join(CLASSIFIERS)}, "
                "or name a Weka class and its options with --engine weka"
            )
    if not 1 <= len(names) <= _MAX_CLASSIFIERS:
        raise OptionError(f"--classifier takes from 1 to {_MAX_CLASSIFIERS} classifiers")
    return tuple(dict.fromkeys(names))


def classifier_title(name: str) -> str:
    return CLASSIFIERS.get(name) or re.sub(rf"^{re.escape(_WEKA_PACKAGE)}(\w+\.)*", "", name)


def run_by(name: str, engine: Engine, trees: int) -> str:
    if name == "vote":
        return "the mean of the probabilities of LDA, SVM and Random Forest"
    return f"{engine.forest_name}, {trees} trees" if name == "rf" else engine.classifier_name(name)


def classifier_probabilities(
    names: Sequence[str], fold: Fold, engine: Engine, trees: int, seed: int
) -> np.ndarray:
    """Return (classifier, test row, class) probabilities. The vote reuses its members' own."""

    @cache
    def probabilities(name: str) -> np.ndarray:
        if name == "vote":
            return np.mean([probabilities(voter) for voter in VOTERS], axis=0)
        if name == "rf":
            return engine.forest_probabilities(fold, [trees], seed)[0]
        return engine.probabilities(fold, name)

    # A class named by the user may not exist, which should show before the others take their time.
    for name in sorted(names, key=lambda name: name in CLASSIFIERS):
        probabilities(name)
    return np.array([probabilities(name) for name in names])
