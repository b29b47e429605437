"""How often the checks on the leads raise an alarm, on real records and with faults put in.

python -m benchmarks.signal_checks FOLDER_OF_WFDB_RECORDS
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from ecg2arff.recordings.wfdb_records import WfdbRecord
from ecg2arff.signals.checks import judged
from ecg2arff.signals.signal import LEADS, SAMPLES, Signal

ROWS = np.arange(len(LEADS))[:, None]


def arms_exchanged(mv):
    return np.vstack([-mv[0], mv[[2, 1, 4, 3]], mv[5:]])


def as_3x4(mv):
    return np.where((4 * np.arange(SAMPLES) // SAMPLES == ROWS // 3) | (ROWS == 1), mv, np.nan)


FAULTS = {
    "none": lambda mv: mv,
    "none, cut as 3x4": as_3x4,
    "arms exchanged": arms_exchanged,
    "arms exchanged, cut as 3x4": lambda mv: as_3x4(arms_exchanged(mv)),
    "aVL and aVF exchanged": lambda mv: mv[[0, 1, 2, 3, 5, 4, *range(6, 12)]],
    "II inverted": lambda mv: np.where(ROWS == 1, -mv, mv),
    "V2 in microvolts": lambda mv: np.where(ROWS == 7, 1000 * mv, mv),
}


def main(folder):
    """The thresholds were chosen on every second record, so only the others are counted."""
    counts = {fault: Counter() for fault in FAULTS}
    for header in sorted(Path(folder).rglob("*.hea"))[1::2]:
        record = WfdbRecord.opened(
            header.read_bytes(), None, lambda name, at=header: at.with_name(name).read_bytes()
        )
        mv = Signal.of(record.stored().leads).mv
        for fault, altered in FAULTS.items():
            verdict = judged(Signal(altered(mv)))
            counts[fault][
                "doubt" if verdict.doubts else "caution" if verdict.cautions else "ok"
            ] += 1
    for fault, counted in counts.items():
        print(f"{fault}: {dict(counted)}")


if __name__ == "__main__":
    main(sys.argv[1])
