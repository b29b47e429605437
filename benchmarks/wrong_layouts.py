"""What the digitiser makes of pages in layouts that it does not read, and of ones cut short.

    python -m benchmarks.wrong_layouts PTBXL_FOLDER PTBXL_CSV

Each must either fail or be read rightly.
"""

import io
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.signals.layout import Segment
from ecg2arff.signals.signal import LEADS, SAMPLES, Signal
from ecg2arff.signals.stated import Stated

from .printed_sheets import printed_sheet, snr_by_lead
from .signals import REST, part_of, read_table, signals_in

RECORDS, DPI, RIGHT_DB = 8, 200, 8


class Page(NamedTuple):
    """`rows` has commas between rows of leads. Only the first `share` of each row is shown."""

    rows: str
    share: float = 1

    @property
    def segments(self) -> list[Segment]:
        found = []
        for row, names in enumerate(map(str.split, self.rows.split(","))):
            edges = np.linspace(0, SAMPLES, len(names) + 1).clip(max=self.share * SAMPLES)
            for name, start, stop in zip(names, edges[:-1], edges[1:], strict=True):
                if start < stop:
                    samples = slice(round(start), round(stop))
                    found.append(Segment(LEADS.index(name.lstrip("-")), row, samples))
        return found

    def shown(self, signal: Signal) -> Signal:
        """Turn aVR over, where the page does."""
        signs = [-1 if f"-{name}" in self.rows else 1 for name in LEADS]
        return Signal(signal.mv * np.array(signs, np.float32)[:, None])


_STANDARD = "I aVR V1 V4, II aVL V2 V5, III aVF V3 V6, II"
_SIX_BY_TWO = "I V1, II V2, III V3, aVR V4, aVL V5, aVF V6"
PAGES = {
    "limb leads": Page("I, II, III, aVR, aVL, aVF"),
    "limb leads in Cabrera's order": Page("aVL, I, -aVR, II, aVF, III"),
    "chest leads": Page("V1, V2, V3, V4, V5, V6"),
    "rhythm of V1, II, V5": Page("V1, II, V5"),
    "rhythm of I, II, III": Page("I, II, III"),
    "4x3": Page("I aVL V3, II aVF V4, III V1 V5, aVR V2 V6"),
    "3x2": Page("I aVR, II aVL, III aVF, II"),
    # PTB-XL has no further leads, so three of the twelve stand in for them.
    "3x5": Page("I aVR V1 V4 aVR, II aVL V2 V5 I, III aVF V3 V6 aVL, II"),
    "8x1": Page("I, II, V1, V2, V3, V4, V5, V6"),
    "3x4 without its last column": Page(_STANDARD, 0.75),
    "3x4 with half its last column": Page(_STANDARD, 0.87),
    "6x2 without its last fifth": Page(_SIX_BY_TWO, 0.8),
    "6x2 in Cabrera's order": Page("aVL V1, I V2, -aVR V3, II V4, aVF V5, III V6"),
    "3x4 in Cabrera's order": Page("aVL II V1 V4, I aVF V2 V5, -aVR III V3 V6, II"),
}


def outcome(page: Page, true: Signal, found: Signal | None) -> str:
    """A reading is wrong if it has a lead that the page lacks, or is far from those that it has."""
    if found is None:
        return "failed"
    printed = np.full_like(true.mv, np.nan)
    for lead, _, samples in page.segments:
        printed[lead, samples] = true.mv[lead, samples]
    if not Signal(printed).has_lead.all():
        return "wrong"
    decibels = snr_by_lead(printed, found.mv)
    return "right" if min(map(np.median, decibels.reshape(4, 3))) > RIGHT_DB else "wrong"


def main(folder: Path, table: Path) -> None:
    lines = read_table(table)
    unseen = (one for name, one in signals_in(folder) if part_of(lines[name]["patient"]) == REST)
    signals = list(islice(unseen, 5, 10 * RECORDS, 10))
    for number, (name, page) in enumerate(PAGES.items()):
        outcomes = Counter[str]()
        for seed, signal in enumerate(signals, start=number * RECORDS):
            sheet = printed_sheet(page.shown(signal), page.segments, seed, DPI)
            sheet.save(file := io.BytesIO(), "BMP")
            read = PictureFile(file.getvalue()).digitised(Stated())
            outcomes[outcome(page, signal, read.signal)] += 1
        print(f"{name}: {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
