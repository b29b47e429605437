"""One ECG, whatever kind of file it came in."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from ..errors import TooManyPixelsError

if TYPE_CHECKING:
    from ..digitiser.digitising import Digitised
    from ..sheets.facts import Facts
    from ..sheets.sheet import Sheet
    from ..signals.signal import Signal
    from ..signals.stated import Stated


MAX_PIXELS = 80_000_000
Beside = Callable[[str], bytes]
"""Reads the file of this name in the same folder, or raises RecordingError."""


def too_many_pixels(limit: int) -> str:
    return f"over the limit of {limit / 1e6:g} megapixels"


def check_pixels(width: float, height: float, limit: int) -> None:
    if width * height > limit:
        raise TooManyPixelsError(f"{width:,.0f} x {height:,.0f} pixels, {too_many_pixels(limit)}")


class Recording(ABC):
    """A file format is a subclass, listed in `listing.FORMATS`. Its methods raise RecordingError.

    `page` is the one that the user asked for, should the file have several.
    """

    SUFFIXES: ClassVar[tuple[str, ...]]
    IS_SHEET: ClassVar[bool] = True

    # Not cached_property, whose one lock for all instances would let only one thread work.
    _sheet: "Sheet | None" = None
    _signal: "Signal | None" = None

    def __init__(self, data: bytes, page: int | None = None) -> None:
        self.data, self.page = data, page

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        """Tell by a file's name or first bytes whether it is of this format. None is perhaps."""
        return name.lower().endswith(cls.SUFFIXES)

    @classmethod
    def opened(cls, data: bytes, page: int | None, beside: Beside) -> "Recording":
        return cls(data, page)

    @property
    def digest(self) -> str:
        """The SHA-256 under which everything about it is cached."""
        return hashlib.sha256(self.data).hexdigest()

    def check(self, max_pixels: int = MAX_PIXELS) -> None:  # noqa: B027
        """Raise for what shows to be wrong without decoding, so that a run fails early."""

    def picture(self) -> "Sheet":
        """Return it as a sheet. It is decoded once, however many extractors ask."""
        if self._sheet is None:
            self._sheet = self._decoded()
        return self._sheet

    def signal(self) -> "Signal":
        """Return its twelve leads. A sheet's are digitised once, less any doubtful ones."""
        if self._signal is None:
            from ..signals.stated import Stated

            self._signal = self.digitised(Stated()).trusted_signal()
        return self._signal

    def digitised(self, stated: "Stated") -> "Digitised":
        from ..digitiser.digitising import digitised

        return digitised(self.picture(), stated)

    def facts(self) -> "Facts":
        return self.picture().facts()

    @abstractmethod
    def _decoded(self) -> "Sheet": ...
