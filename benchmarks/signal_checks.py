"""How often the checks on the leads raise an alarm, on real records and with faults put in.

python -m benchmarks.signal_checks FOLDER_OF_WFDB_RECORDS
"""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

from ecg2arff.signals.checks import judged
from ecg2arff.signals.layout import STANDARD
from ecg2arff.signals.signal import LEADS, Signal

from .signals import signals_in

ROWS = np.arange(len(LEADS))[:, None]


def arms_exchanged(mv: np.ndarray) -> np.ndarray:
    return np.vstack([-mv[0], mv[[2, 1, 4, 3]], mv[5:]])


def as_3x4(mv: np.ndarray) -> np.ndarray:
    return STANDARD.printed(Signal(mv)).mv


FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda mv: mv,
    "none, cut as 3x4": as_3x4,
    "arms exchanged": arms_exchanged,
    "arms exchanged, cut as 3x4": lambda mv: as_3x4(arms_exchanged(mv)),
    "aVL and aVF exchanged": lambda mv: mv[[0, 1, 2, 3, 5, 4, *range(6, 12)]],
    "II inverted": lambda mv: np.where(ROWS == 1, -mv, mv),
    "V2 in microvolts": lambda mv: np.where(ROWS == 7, 1000 * mv, mv),
}


def main(folder: Path) -> None:
    """The thresholds were chosen on every second record, so only the others are counted."""
    counts = {fault: Counter[str]() for fault in FAULTS}
    for _, signal in islice(signals_in(folder), 1, None, 2):
        for fault, altered in FAULTS.items():
            verdict = judged(Signal(altered(signal.mv)))
            outcome = "doubt" if verdict.doubts else "caution" if verdict.cautions else "ok"
            counts[fault][outcome] += 1
    for fault, counted in counts.items():
        print(f"{fault}: {dict(counted)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
