"""How often the intervals of a whole cross-validation hold the truth.

    python -m benchmarks.coverage

Each simulated study has two classes, one of 30%, and ten features that are mostly the patient's
own. The truth is how LDA, trained on that study, does on 20,000 new patients.
"""

import numpy as np

from ecg2arff.engines import Fold, linear
from ecg2arff.evaluation.splitters import Folds
from ecg2arff.evaluation.statistics.intervals import intervals
from ecg2arff.evaluation.statistics.metrics import Scores
from ecg2arff.tables.schema import Attribute

STUDIES, FEATURES = 200, 10
METRICS = ("accuracy", "balanced_accuracy", "kappa", "auc")
OF_THE_ILL = ("sensitivity", "specificity", "precision", "f1")


def study(random: np.random.Generator, patients: int, visits: int) -> tuple[np.ndarray, np.ndarray]:
    y = (random.random(patients) < 0.3).repeat(visits).astype(int)
    own = random.normal(size=(patients, FEATURES)).repeat(visits, axis=0)
    return 0.8 * own + 0.6 * random.normal(size=own.shape) + 0.5 * y[:, None], y


def answers(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    attributes = tuple(Attribute(f"x{n}") for n in range(FEATURES))
    return linear.probabilities("lda", Fold(attributes, ("well", "ill"), X, y, test))


def covered(
    random: np.random.Generator, patients: int, visits: int, new: tuple[np.ndarray, np.ndarray]
) -> list[bool]:
    (X, y), groups = study(random, patients, visits), np.arange(patients).repeat(visits)
    splits = Folds(10, 3).splits(y, groups)
    scores = Scores(
        [y[s.test] for s in splits], [answers(X[s.train], y[s.train], X[s.test]) for s in splits]
    )
    found, true = intervals(scores, splits, groups), Scores([new[1]], [answers(X, y, new[0])])
    pairs = [(found.overall[m], true.estimate(m)) for m in METRICS]
    pairs += [(found.by_class[1][m], true.class_estimate(m, 1)) for m in OF_THE_ILL]
    return [one.low <= truth.mean <= one.high for one, truth in pairs]


def main() -> None:
    random = np.random.default_rng(0)
    new = study(random, 20_000, 1)
    for patients, visits in ((60, 1), (40, 4), (400, 2)):
        shares = np.mean([covered(random, patients, visits, new) for _ in range(STUDIES)], axis=0)
        listed = ", ".join(
            f"{m} {s:.0%}" for m, s in zip(METRICS + OF_THE_ILL, shares, strict=True)
        )
        print(f"{patients} patients x {visits}: {listed}", flush=True)


if __name__ == "__main__":
    main()
