"""Compare the fast and sklearn engines' accuracy at 100 trees, on the same 10 x 3 folds.

python -m benchmarks.engine_accuracy [--no-smote] ARFF...
"""

import sys
from pathlib import Path

import numpy as np

from ecg2arff import Ecg2ArffError, read_arff, sweep_rf
from ecg2arff.evaluation.statistics.comparison import p_value


def main(*arguments: str) -> None:
    paths = [argument for argument in arguments if argument != "--no-smote"]
    smote, gains = "--no-smote" not in arguments, []
    for path in paths:
        try:
            table = read_arff(path)
            fast, usual = (
                sweep_rf(table, engine=name, trees=100, repeats=3, smote=smote).cv
                for name in ("fast", "sklearn")
            )
        except Ecg2ArffError as error:
            print(f"left out: {error}")
            continue
        ours, theirs = (100 * cv.scores[100].estimate("accuracy").mean for cv in (fast, usual))
        p = p_value(fast.scores[100], usual.scores[100], fast.splits)
        print(
            f"{Path(path).name:<32}fast {ours:5.1f}  sklearn {theirs:5.1f}  p {p:.2f}", flush=True
        )
        gains.append(ours - theirs)
    print(f"{len(gains)} files: fast less sklearn is {np.mean(gains):+.2f} points on average")


if __name__ == "__main__":
    main(*sys.argv[1:])
