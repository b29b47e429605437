"""The public signal sets, parted for design and confirmation, and their usual degradations."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import wfdb
from scipy.signal import butter, resample_poly, sosfilt, sosfiltfilt

from ecg2arff.recordings.listing import open_recordings
from ecg2arff.signals.layout import Layout
from ecg2arff.signals.signal import LEADS, RATE, Signal, StoredLead

DESIGN, REST = PARTS = ("design", "rest")


def part_of(name: str) -> str:
    """Half of the records, or of PTB-XL's patients, are for design and training."""
    return PARTS[zlib.crc32(name.encode()) % 2]


def read_table(path: Path) -> dict[str, dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return {next(iter(line.values())): line for line in csv.DictReader(file)}


def signals_in(folder: Path) -> Iterator[tuple[str, Signal]]:
    with open_recordings(folder) as listing:
        for file in listing.files:
            signal = file.open().reading().as_read  # with any doubtful leads
            assert signal
            yield Path(file.path).stem, signal


def degraded(
    signal: Signal,
    layout: str = "12x1",
    lowpass_hz: int = 0,
    rate: int = RATE,
    is_causal: bool = False,
) -> Signal:
    mv = signal.mv
    if is_causal:  # as a machine filters while it records; moved back by its delay
        mv = sosfilt(butter(2, lowpass_hz, fs=RATE, output="sos"), mv - mv[:, :1])
        mv = mv[
            :,
            np.minimum(np.arange(mv.shape[1]) + round(0.225 * RATE / lowpass_hz), mv.shape[1] - 1),
        ]
    elif lowpass_hz:
        mv = sosfiltfilt(butter(4, lowpass_hz, fs=RATE, output="sos"), mv)
    if rate != RATE:
        mv = resample_poly(mv, rate, RATE, axis=1, padtype="line")
    stored = [StoredLead(name, lead, rate, "mV") for name, lead in zip(LEADS, mv, strict=True)]
    return Layout.parse(layout).printed(Signal.of(stored))


def ludb_marks(record: Path) -> np.ndarray:
    """Return seconds, as (lead, beat, mark): P's onset and end, those of QRS, and T's end."""
    leads = []
    for name in LEADS:
        found = wfdb.rdann(str(record), name.lower())
        symbols, times, beats = "".join(found.symbol), found.sample / RATE, []
        for at in (i for i in range(1, len(symbols)) if symbols[i - 1 : i + 2] == "(N)"):
            has_p = symbols[max(0, at - 4) : at - 1] == "(p)"
            has_t = symbols[at + 2 : at + 5] == "(t)"
            p = times[[at - 4, at - 2]] if has_p else (np.nan, np.nan)
            beats.append([*p, times[at - 1], times[at + 1], times[at + 4] if has_t else np.nan])
        leads.append(beats)
    marks = np.full((len(LEADS), max(map(len, leads)), 5), np.nan)
    for lead, beats in zip(marks, leads, strict=True):
        lead[: len(beats)] = np.reshape(beats, (-1, 5))
    return marks
