"""How often a sheet's speed is suspected from its beats alone, on PTB-XL's test fold.

    python -m benchmarks.paper_speed PTBXL_FOLDER    # as PhysioNet publishes it

No pictures are drawn: each signal is stretched as the paper would stretch it, and cut to a layout.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import wfdb
from scipy.ndimage import gaussian_filter1d
from scipy.signal import resample_poly

from ecg2arff.digitiser.speed import suspected_speed
from ecg2arff.signals.beats import find_beats
from ecg2arff.signals.layout import MM_PER_SECOND, Layout
from ecg2arff.signals.signal import RATE, SAMPLES, Signal
from ecg2arff.signals.stated import SPEEDS

from .printed_sheets import LAYOUTS

TEST_FOLD = 10
# Hearts that look most like another speed, by their statements.
GROUPS = {
    "tachycardia": "STACH|SVTAC|PSVT|AFLT",
    "fibrillation": "AFIB",
    "bradycardia or block": "SBRAD|2AVB|3AVB",
    "bundle branch block": "CLBBB|CRBBB|IVCD",
    "paced": "PACE",
}
_STORED_RATE = 100


def records(folder: Path) -> pd.DataFrame:
    """Return the table of records, with a column that marks each of GROUPS."""
    table = pd.read_csv(folder / "ptbxl_database.csv")
    marks = {name: table.scp_codes.str.contains(f"'(?:{codes})'") for name, codes in GROUPS.items()}
    return table.assign(path=[str(folder / name) for name in table.filename_lr], **marks)


def millivolts(path: str) -> np.ndarray:
    return wfdb.rdsamp(path)[0].T.astype(np.float32)


def as_read(mv: np.ndarray, speed: float, random: np.random.Generator) -> Signal:
    """Return what reading it as 25 mm/s gives, in any layout and with a pen's blur and noise."""
    stretched = resample_poly(
        mv, round(2 * speed * RATE / _STORED_RATE), 2 * MM_PER_SECOND, axis=1, padtype="line"
    )
    shown = np.pad(stretched, ((0, 0), (0, SAMPLES)), "wrap")[:, :SAMPLES]
    noise = random.standard_normal(shown.shape, np.float32) * random.uniform(0, 0.03)
    blurred = gaussian_filter1d(shown + noise, random.uniform(1, 4))
    return Layout.parse(random.choice(LAYOUTS)).printed(Signal(blurred))


def _suspicions(path: str, random: np.random.Generator) -> Iterator[float | None]:
    mv = millivolts(path)
    for speed in SPEEDS:
        beats = find_beats(as_read(mv, speed, random))
        yield suspected_speed(beats, beats.median(), [])


def main(folder: Path) -> None:
    table, random = records(folder).query(f"strat_fold == {TEST_FOLD}"), np.random.default_rng(0)
    found = pd.DataFrame([list(_suspicions(p, random)) for p in table.path], table.index, SPEEDS)
    for name, own in {"all": found, **{name: found[table[name]] for name in GROUPS}}.items():
        shares = (f"{own[speed].notna().mean():.1%} at {speed:g}" for speed in SPEEDS)
        print(f"{name}, {len(own)} records: refused {', '.join(shares)} mm/s")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
