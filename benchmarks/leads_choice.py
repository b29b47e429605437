"""Score features on the fixed 75% that `--net leads` was designed on, and on the other 25%."""

import sys
from pathlib import PurePosixPath

import numpy as np

import ecg2arff
from ecg2arff.files import fingerprint

DESIGN_SHARE = 0.75


def main(arff: str) -> None:
    table = ecg2arff.read_arff(arff)
    lots = np.array([fingerprint(0, PurePosixPath(o.path).stem) for o in table.origins])
    is_design = np.zeros(len(table), bool)
    for label in np.unique(table.y):
        rows = np.flatnonzero(table.y == label)
        is_design[rows[lots[rows].argsort()][: round(DESIGN_SHARE * len(rows))]] = True
    design, rest = (table.take(np.flatnonzero(rows)) for rows in (is_design, ~is_design))
    sweep = ecg2arff.evaluate(design, test=rest, classifier="logistic", folds=5)
    for evaluation in sweep.evaluations:
        (record,) = sweep.records(evaluation)
        accuracy, balanced = record["accuracy"], record["balanced_accuracy"]
        print(f"{evaluation.title}: {accuracy:.1%} accuracy, {balanced:.1%} balanced")


if __name__ == "__main__":
    main(sys.argv[1])
