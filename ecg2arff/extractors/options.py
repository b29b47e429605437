"""The options that say how an extractor is to be made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import OptionError
from ..files import StrPath
from ..sheets.views import VIEWS
from ..signals.stated import Stated
from ..text import names_in

POOL, DWT, CLASSES = LAYERS = ("pool", "dwt", "classes")
_NO_STEPS = "none"


@dataclass(frozen=True)
class NetOptions:
    """Options that are left out take the net's defaults, or a fine-tuned model's own."""

    view: str | None = None
    preprocess: str | Sequence[str] | None = None
    layer: str | None = None
    members: Sequence[StrPath] = ()
    without: Sequence[str] = ()
    wavelet: str | None = None
    level: int | None = None
    weights: Mapping[str, StrPath] = field(default_factory=dict)
    speed: float | str | None = None
    gain: str | float | None = None
    layout: str | None = None
    order: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", self.weights or {})
        if self.view not in (None, *VIEWS):
            raise OptionError(f"there is no view '{self.view}'; choose from {', '.join(VIEWS)}")
        self.stated()

    def stated(self, earlier: Mapping[str, Any] | None = None) -> Stated:
        """Return what is stated of the sheets: here, or else by an `earlier` recipe."""
        return Stated.of(dict(earlier or {}), vars(self))

    @property
    def steps(self) -> list[str]:
        """Those of `preprocess`, which may be meant for different members of a join."""
        names = (name.lower() for name in names_in(self.preprocess or ()))
        return [name for name in names if name != _NO_STEPS]

    def steps_among(self, offered: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in offered if name in self.steps)

    def layers(self, default: list[str], offered: list[str], net: str) -> str:
        asked = {name.strip().lower() for name in self.layer.split(",")} if self.layer else default
        if missing := sorted(set(asked) - set(offered)):
            hint = "; only a model from finetune has class outputs" if CLASSES in missing else ""
            raise OptionError(
                f"{net} has the layers {', '.join(offered)}, not '{missing[0]}'{hint}"
            )
        return ",".join(name for name in LAYERS if name in asked)
