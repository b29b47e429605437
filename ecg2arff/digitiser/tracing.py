"""Where on its picture a sheet's leads were found, so that they can be shown at any time."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ..signals.signal import LEADS
from .arrangement import Arrangement
from .traces import Traces


class Stretch(NamedTuple):
    """The `points` of one lead or strip, as (x, y). A failed sheet has whole rows, of no `lead`."""

    lead: int | None
    row: int
    is_strip: bool
    points: np.ndarray


@dataclass(frozen=True, eq=False)
class Tracing:
    """Points lie on a canvas of this `size`, which is `zoom` times as fine as the picture.

    `to_picture` maps it onto the picture, after `turns` anticlockwise quarters. `gains` are those
    of the limb and the chest leads, in mm/mV.
    """

    turns: int
    to_picture: np.ndarray
    size: list[int]
    zoom: float
    is_exact: bool
    stretches: list[Stretch]
    layout: str | None = None
    gains: list[float] | None = None

    @classmethod
    def of(cls, traces: Traces, made: Arrangement | None, turns: int) -> "Tracing":
        points = [np.rint(np.column_stack([r.x, r.y])).astype(np.int16) for r in traces.rows]
        canvas, layout, gains = traces.canvas, None, None
        stretches = [Stretch(None, row, False, own) for row, own in enumerate(points)]
        if made:
            stretches = [one for one in stretches if one.row in {s.row for s in made.lone_strips}]
            for trace in (*made.leads, *made.strips):
                piece, across = trace.piece, traces.rows[trace.piece.row].across
                own = points[piece.row][(across >= piece.left) & (across < piece.right)]
                stretches.append(Stretch(trace.lead, piece.row, trace in made.strips, own))
            layout, gains = str(made.layout), [made.leads[at].mm_per_mv for at in (0, -1)]
        size = list(canvas.darkness.shape[1::-1])
        stretches = [one for one in stretches if len(one.points)]
        zoom = float(canvas.zoom)
        return cls(turns, canvas.to_picture, size, zoom, traces.is_exact, stretches, layout, gains)

    @property
    def strips(self) -> list[str]:
        return [LEADS[one.lead] for one in self.stretches if one.is_strip and one.lead is not None]

    @property
    def baselines(self) -> list[float]:
        """The height of each row, from the top."""
        rows = sorted({one.row for one in self.stretches})
        by_row = ([one.points[:, 1] for one in self.stretches if one.row == row] for row in rows)
        return [float(np.median(np.concatenate(heights))) for heights in by_row]

    def record(self) -> dict[str, Any]:
        """Return it ready for JSON."""
        stretches = [(*one[:-1], one.points.ravel().tolist()) for one in self.stretches]
        return asdict(self) | {"to_picture": self.to_picture.tolist(), "stretches": stretches}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Tracing":
        stretches = [
            Stretch(lead, row, is_strip, np.array(points, np.int16).reshape(-1, 2))
            for lead, row, is_strip, points in record["stretches"]
        ]
        arrays: dict[str, Any] = {
            "to_picture": np.array(record["to_picture"]),
            "stretches": stretches,
        }
        return cls(**record | arrays)
