"""What a user may state of sheets, since it cannot always be seen."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from ..errors import OptionError
from .layout import Layout

STANDARD_ORDER, CABRERA = ORDERS = ("standard", "cabrera")
SPEEDS = (12.5, 25, 50)
AUTO = "auto"  # takes back what a training file or a model has stated
STATED_OPTIONS = "--speed, --gain, --layout and --order"


@dataclass(frozen=True)
class Stated:
    """None is left to the digitiser. `gain` is as machines print it: 10, or 10/5 for limb/chest."""

    layout: str | None = None
    speed: float | None = None
    gain: str | float | None = None
    order: str | None = None

    def __post_init__(self) -> None:
        self.shape  # noqa: B018 (it raises)
        if gains := self.gains:  # in one spelling, since it is a key
            object.__setattr__(self, "gain", "/".join(f"{g:g}" for g in dict.fromkeys(gains)))
        if self.speed is not None:
            spelled = {text: one for one in SPEEDS for text in (f"{one:g}", f"{one:.1f}")}
            if str(self.speed) not in spelled:
                raise OptionError(f"--speed takes 12.5, 25 or 50 mm/s, not {self.speed}")
            object.__setattr__(self, "speed", float(spelled[str(self.speed)]))
        if self.order not in (None, *ORDERS):
            raise OptionError(f"--order takes {' or '.join(ORDERS)}, not '{self.order}'")

    @classmethod
    def of(cls, *sources: dict[str, Any]) -> "Stated":
        """Take each value from the last of `sources` that has one, such as a call's arguments."""
        values = {n: one[n] for one in sources for n in asdict(cls()) if one.get(n) is not None}
        return cls(**{name: value for name, value in values.items() if value != AUTO})

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def phrases(self) -> tuple[str, ...]:
        """Say what was stated, as a verdict lists it among its assumptions."""
        words = {"speed": "{:g} mm/s", "gain": "{} mm/mV", "layout": "the layout {}"}
        words["order"] = "Cabrera's order" if self.order == CABRERA else "the standard order"
        return tuple(f"{words[n].format(value)}, as stated" for n, value in self.record().items())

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


NOTHING_STATED = Stated()
