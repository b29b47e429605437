"""How near the digitiser comes to true signals, and to what Khan's machine printed.

python -m benchmarks.digitizing drawn PTBXL_FOLDER PTBXL_CSV    # clean sheets, and photos
python -m benchmarks.digitizing scans FOLDER                    # NAME.png or .jpg with NAME.hea
python -m benchmarks.digitizing ecgminer FOLDER                 # NAME.png with NAME.csv
python -m benchmarks.digitizing khan FOLDER PRINTED_CSV OUTPUT_FOLDER
python -m benchmarks.digitizing time FOLDER
"""

import io
import sys
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import ecg2arff
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.signals.layout import STANDARD, Layout
from ecg2arff.signals.signal import Signal
from ecg2arff.signals.stated import Stated
from ecg2arff.signals.verdict import OK

from .photos import photograph
from .printed_sheets import LAYOUTS, printed_sheet, snr_by_lead
from .signals import REST, part_of, read_table, signals_in

SHEETS, WRONG_DB = 120, 5


def scored(data: bytes, true: Signal) -> tuple[str, float]:
    read = PictureFile(data).digitised(Stated())
    return read.verdict.status, snr_by_lead(true.mv, read.signal.mv).mean() if read.signal else 0


def report(name: str, results: Iterable[tuple[str, float]]) -> None:
    statuses, decibels = map(np.array, zip(*results, strict=True))
    wrong = (decibels[statuses == OK] < WRONG_DB).sum()
    print(
        f"{name}: {decibels.mean():.1f} dB, {dict(Counter(statuses.tolist()))}, {wrong} ok but "
        f"under {WRONG_DB} dB"
    )


def drawn(folder: Path, table: Path) -> None:
    lines, clean, photos = read_table(table), [], []
    unseen = (
        signal for name, signal in signals_in(folder) if part_of(lines[name]["patient"]) == REST
    )
    for seed, signal in enumerate(islice(unseen, 0, 10 * SHEETS, 10), start=1000):
        layout = Layout.parse(LAYOUTS[seed % len(LAYOUTS)])
        dpi = (150, 200, 250, 300)[seed // 6 % 4]
        sheet = printed_sheet(signal, layout, seed, dpi, chest_gain=5 if seed % 11 == 0 else 10)
        sheet.save(file := io.BytesIO(), "BMP")
        clean.append(scored(file.getvalue(), layout.printed(signal)))
        photos.append(scored(photograph(sheet, seed)[0], layout.printed(signal)))
    report("Clean", clean)
    for at in range(len(LAYOUTS)):
        report(f"  {LAYOUTS[(1000 + at) % len(LAYOUTS)]}", clean[at :: len(LAYOUTS)])
    report("Photos", photos)


def scans(folder: Path) -> None:
    def true(path: Path) -> Signal:
        return STANDARD.printed(next(signals_in(path.with_suffix(".hea")))[1])

    pictures = sorted([*folder.glob("*.png"), *folder.glob("*.jpg")])
    report(folder.name, (scored(path.read_bytes(), true(path)) for path in pictures))


def ecgminer(folder: Path) -> None:
    def true(path: Path) -> Signal:
        return STANDARD.printed(Signal(pd.read_csv(path.with_suffix(".csv")).to_numpy().T))

    report("ECGMiner", (scored(path.read_bytes(), true(path)) for path in folder.glob("*.png")))


def khan(folder: Path, table: Path, output: Path) -> None:
    printed, sheets = pd.read_csv(table, index_col=0), ecg2arff.digitize(folder, output)
    read = pd.DataFrame(map(vars, sheets), [Path(one.path).name for one in sheets])
    print("Other sheets:", read.status[~read.index.isin(printed.index)].value_counts().to_dict())
    read = read.loc[printed.index]
    print(
        "Standard:",
        read.status.value_counts().to_dict(),
        f"right layout {(read.layout == printed.layout).mean():.1%}",
    )
    found = ecg2arff.extract(
        [f"{one}.hea" for one in read.output.dropna()], "clinical", keep_copies=True, skip_bad=True
    ).to_pandas()
    found.index = [Path(path).stem for path in found.index]
    found = found.reindex(
        [Path(one).name if isinstance(one, str) else "" for one in read.output]
    ).set_axis(read.index)
    for name, near in {
        "heart_rate_bpm": 3,
        "pr_ms": 20,
        "qrs_ms": 12,
        "qt_ms": 25,
        "qrs_axis_deg": 15,
    }.items():
        errors = ((found[name] - printed[name] + 180) % 360 - 180)[printed[name].notna()]
        print(
            f"{name}: {(errors.abs() <= near).mean():.1%} of {len(errors)} within {near}, median "
            f"error {errors.median():.1f}"
        )


def timed(folder: Path) -> None:
    cv2.setNumThreads(1)
    seconds = []
    for path in sorted(folder.rglob("*.jpg"))[::30]:
        start = time.perf_counter()
        PictureFile(path.read_bytes()).digitised(Stated())
        seconds.append(time.perf_counter() - start)
    print(f"Median of {len(seconds)} sheets on one core: {np.median(seconds):.2f} s")


if __name__ == "__main__":
    jobs = {"drawn": drawn, "scans": scans, "ecgminer": ecgminer, "khan": khan, "time": timed}
    if len(sys.argv) < 3 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*map(Path, sys.argv[2:]))  # type: ignore[operator]
