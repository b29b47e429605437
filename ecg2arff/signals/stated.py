"""What a user may state of sheets, since it cannot always be seen."""

import re
from dataclasses import dataclass

from ..errors import OptionError
from .layout import Layout

STANDARD_ORDER, CABRERA = ORDERS = ("standard", "cabrera")
SPEEDS = (12.5, 25, 50)


@dataclass(frozen=True)
class Stated:
    """None is left to the digitiser. `gain` is as machines print it: 10, or 10/5 for limb/chest."""

    layout: str | None = None
    speed: float | None = None
    gain: str | float | None = None
    order: str | None = None

    def __post_init__(self) -> None:
        self.shape, self.gains  # noqa: B018 (they raise)
        if self.speed not in (None, *SPEEDS):
            raise OptionError(f"--speed takes 12.5, 25 or 50 mm/s, not {self.speed}")
        if self.order not in (None, *ORDERS):
            raise OptionError(f"--order takes {' or '.join(ORDERS)}, not '{self.order}'")

    @property
    def shape(self) -> tuple[int, int] | None:
        layout = Layout.parse(self.layout) if self.layout else None
        return (layout.rows, layout.columns) if layout else None

    @property
    def gains(self) -> tuple[float, float] | None:
        if self.gain is None:
            return None
        number = r"(2\.5|5|10|20|40)(?:\.0)?"
        if not (found := re.fullmatch(rf"{number}(?:/{number})?", str(self.gain))):
            raise OptionError(
                f"--gain takes 2.5, 5, 10, 20 or 40 mm/mV, or two as in 10/5, not '{self.gain}'"
            )
        return float(found[1]), float(found[2] or found[1])
