"""The classifiers of `evaluate`: their names, and the vote, which is the same on every engine."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..errors import OptionError
from ..extractors.catalogue import BLOCKS, columns_named
from .base import Engine, Fold, one_hot_owners

if TYPE_CHECKING:
    from .linear import Linear
    from .sklearn_engine import SklearnEngine
    from .trees import Trees

CLASSIFIERS = {
    "rf": "Random Forest",
    "lda": "LDA",
    "svm": "SVM",
    "logistic": "Logistic",
    "vote": "Vote",
    BLOCKS: "Vote by blocks",
}
COMPARED = ("rf", "lda", "svm", "logistic", "vote")  # unless others are named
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
    if name == BLOCKS:
        return (
            "the mean of Random Forest and Logistic on the measurements, and Logistic on the rest"
        )
    return f"{engine.forest_name}, {trees} trees" if name == "rf" else engine.classifier_name(name)


def voters(name: str, fold: Fold) -> list[tuple[str, Fold]]:
    """Return the classifiers whose mean it is, each with the fold as it sees it."""
    if name != BLOCKS:
        return [(one, fold) for one in (VOTERS if name == "vote" else [name])]
    # A net's thousands of columns would drown the measurements.
    is_measured = np.array(
        [one.is_measurement for one in columns_named(a.name for a in fold.attributes)]
    )
    measured, rest = fold.once(
        name,
        lambda: [fold.with_columns(np.flatnonzero(own)) for own in (is_measured, ~is_measured)],
    )
    members = [("rf", measured), ("logistic", measured), ("logistic", rest)]
    return [(one, own) for one, own in members if own.attributes]


def fitted_voters(
    name: str, fold: Fold, engine: "SklearnEngine", trees: int, seed: int
) -> list["Trees | Linear"]:
    """Return those classifiers as arrays, each for the fold's `one_hot` columns."""
    names = np.array([attribute.name for attribute in fold.attributes])[
        one_hot_owners(fold.attributes)
    ]

    def fitted(one: str, own: Fold) -> "Trees | Linear":
        voter: Trees | Linear
        if one == "rf":
            voter = engine.forest(own, trees, seed)
        else:
            voter = engine.linear_fit(own.with_directions(), one)
            voter = replace(voter, angles=own.encoded_angles) if own.angles else voter
        if own is fold:
            return voter
        columns = np.flatnonzero(np.isin(names, [attribute.name for attribute in own.attributes]))
        return voter.widened(columns, len(names))

    return [fitted(one, own) for one, own in voters(name, fold)]


def classifier_probabilities(
    names: Sequence[str], fold: Fold, engine: Engine, trees: int, seed: int
) -> np.ndarray:
    """Return (classifier, test row, class) probabilities. The vote reuses its members' own."""

    @cache
    def single(name: str, rows: Fold) -> np.ndarray:
        if name == "rf":
            return engine.forest_probabilities(rows, [trees], seed)[0]
        return engine.probabilities(rows.with_directions() if name in CLASSIFIERS else rows, name)

    def probabilities(name: str) -> np.ndarray:
        return np.mean([single(*voter) for voter in voters(name, fold)], axis=0)

    # A class named by the user may not exist, which should show before the others take their time.
    for name in sorted(names, key=lambda name: name in CLASSIFIERS):
        probabilities(name)
    return np.array([probabilities(name) for name in names])
