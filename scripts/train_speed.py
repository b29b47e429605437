"""Train the net that tells from a sheet's beats whether it is at 12.5, 25 or 50 mm/s.

    python -m scripts.train_speed PTBXL_FOLDER

The folder holds PTB-XL as PhysioNet publishes it (Wagner et al. 2020, CC BY 4.0). Folds 1 to 8 take
part. benchmarks/paper_speed.py tests on fold 10.
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy
from sklearn.neural_network import MLPClassifier

from benchmarks.paper_speed import GROUPS, as_read, millivolts, records
from ecg2arff.digitiser import speed
from ecg2arff.signals.beats import find_beats
from ecg2arff.signals.stated import SPEEDS

LAST_FOLD, RECORDS, HIDDEN, EPOCHS = 8, 6_000, 48, 80
HARD_WEIGHT = 4  # how much likelier a record of each of GROUPS is to be drawn
TEMPO = 0.06  # deviation of the log of a stretch that stands for other hearts and printers
# PTB-XL has few hearts with a slow escape rhythm, so this share of the others get its rate.
ESCAPES, ESCAPE_RR_SECONDS = 0.06, (1.4, 2.0)


def examples(folder: Path, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the net's inputs, and the place of each one's speed in SPEEDS."""
    table = records(folder).query(f"strat_fold <= {LAST_FOLD}")
    chances = 1 + HARD_WEIGHT * table[list(GROUPS)].sum(axis=1)
    inputs = []
    for path in table.path.sample(RECORDS, replace=True, weights=chances, random_state=random):
        mv = millivolts(path)
        for one in SPEEDS:
            beats = find_beats(as_read(mv, one * random.lognormal(0, TEMPO), random))
            inputs.append(speed.net_input(beats, beats.median()))
    return np.array(inputs, np.float32), np.tile(np.arange(len(SPEEDS)), RECORDS)


def trained(
    inputs: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    # Only in a slow heart does the median beat show nothing of its neighbours.
    is_slowed = (
        (labels == SPEEDS.index(25))
        & (inputs[:, -1] > np.log(0.8))
        & (random.random(len(labels)) < ESCAPES)
    )
    slowed = inputs[is_slowed]
    slowed[:, -1] = np.log(random.uniform(*ESCAPE_RR_SECONDS, len(slowed)))
    inputs, labels = np.vstack([inputs, slowed]), np.r_[labels, labels[is_slowed]]
    means, scales = inputs.mean(axis=0), inputs.std(axis=0) + 0.02
    net = MLPClassifier((HIDDEN,), alpha=0.05, max_iter=EPOCHS, random_state=0)
    net.fit((inputs - means) / scales, labels)
    first = net.coefs_[0] / scales[:, None]
    weights = {
        "0.weight": first,
        "0.bias": net.intercepts_[0] - means @ first,
        "1.weight": net.coefs_[1],
        "1.bias": net.intercepts_[1],
    }
    return {name: np.ascontiguousarray(one, np.float32) for name, one in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptbxl", type=Path)
    random = np.random.default_rng(0)
    weights = trained(*examples(parser.parse_args().ptbxl, random), random)
    safetensors.numpy.save_file(weights, Path(speed.__file__).parent / "weights" / speed.WEIGHTS)


if __name__ == "__main__":
    main()
