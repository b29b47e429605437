"""The columns, in the order in which the net pools them."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ..columns import RHYTHM, Column, numbered
from ..extractor import REGION_COLUMNS, REGION_ROWS

_CHANNELS = {"stage2": 128, "stage3": 256}
_KIND = "Features of leads"
_PARTS = ("sheet", "strip")
# Rates are beats across the trace's width, which is ten seconds on most sheets.
MEASURES = ("rate", "periodicity", "unevenness", "shortest", "longest")
# Models and ARFF files of 0.2.0 also hold soft steps of the rate and of the unevenness.
RATES, UNEVENNESS = np.geomspace(8, 30, 100), np.geomspace(0.01, 0.4, 25)
STEPS = (
    *(f"rate_over_{rate:.2f}" for rate in RATES),
    *(f"unevenness_over_{limit:.3f}" for limit in UNEVENNESS),
)


def by_region() -> Iterator[tuple[Column, np.ndarray]]:
    """Yield each column that is of a part of the sheet, with its share in each region."""
    cells = np.eye(REGION_ROWS * REGION_COLUMNS).reshape(REGION_ROWS, REGION_COLUMNS, -1)
    for row in (*range(REGION_ROWS), None):
        for column in range(REGION_COLUMNS):
            if row is None:
                where, stage, cell, shares = "", "stage3", None, cells[:, column].mean(axis=0)
            else:
                where, stage, shares = f"row{row + 1}_", "stage2", cells[row, column]
                cell = f"Row {row + 1}, column {column + 1} of the sheet"
            regions = cell, f"All of column {column + 1}"
            for name in numbered(f"leads_{where}col{column + 1}_{stage}", _CHANNELS[stage]):
                yield Column(name, kind=_KIND, is_measurement=False, regions=regions), shares


@cache
def columns(with_steps: bool) -> tuple[Column, ...]:
    whole = (
        Column(name, kind=_KIND, is_measurement=False)
        for stage, channels in _CHANNELS.items()
        for figure in ("mean", "spread")
        for name in numbered(f"leads_sheet_{figure}_{stage}", channels)
    )
    rhythm = (
        Column(f"leads_{part}_{measure}", kind=RHYTHM, is_measurement=False)
        for part in _PARTS
        for measure in (MEASURES + STEPS if with_steps else MEASURES)
    )
    return (*(column for column, _ in by_region()), *whole, *rhythm)
