"""The regions of a trace, and the columns of `--net leads` that are named after them."""

import numpy as np

from .rhythm import NAMES as RHYTHM_NAMES

# On the usual sheet, each cell is one lead or a quarter of the rhythm strip.
ROWS = COLUMNS = 4
_CHANNELS = {"stage2": 128, "stage3": 256}


def lead_names() -> list[str]:
    """Follow the order in which LeadsNet pools."""
    rows, columns = range(1, ROWS + 1), range(1, COLUMNS + 1)
    regions = [
        *((f"row{row}_col{column}", "stage2") for row in rows for column in columns),
        *((f"col{column}", "stage3") for column in columns),
        *((f"sheet_{figure}", stage) for stage in _CHANNELS for figure in ("mean", "spread")),
    ]
    pooled = [f"{where}_{stage}_{c}" for where, stage in regions for c in range(_CHANNELS[stage])]
    return [f"leads_{name}" for name in (*pooled, *RHYTHM_NAMES)]


def region_masks(height: int, width: int) -> np.ndarray:
    """Return, region by region, the share of each cell of a small map that lies in it."""
    down, across = (
        np.eye(parts, dtype=np.float32).repeat(cells, axis=1).reshape(parts, cells, parts).mean(2)
        for parts, cells in ((ROWS, height), (COLUMNS, width))
    )
    return np.einsum("ry,cx->rcyx", down, across).reshape(-1, height, width)
