"""One ECG, whatever kind of file it came in."""

import hashlib
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from ..errors import TooManyPixelsError

if TYPE_CHECKING:
    from .sheets.facts import Facts
    from .sheets.sheet import Sheet


MAX_PIXELS = 80_000_000


def too_many_pixels(limit: int) -> str:
    return f"over the limit of {limit / 1e6:g} megapixels"


def check_pixels(width: float, height: float, limit: int) -> None:
    if width * height > limit:
        raise TooManyPixelsError(f"{width:,.0f} x {height:,.0f} pixels, {too_many_pixels(limit)}")


class Recording(ABC):
    """A file format is a subclass, listed in `listing.FORMATS`. Its methods raise ImageError.

    `page` is the one that the user asked for, should the file have several.
    """

    NAME: ClassVar[str]
    SUFFIXES: ClassVar[tuple[str, ...]]

    # Not cached_property, whose one lock for all instances would let only one thread work.
    _sheet: "Sheet | None" = None

    def __init__(self, data: bytes, page: int | None = None) -> None:
        self.data, self.page = data, page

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

    def facts(self) -> "Facts":
        return self.picture().facts()

    @abstractmethod
    def _decoded(self) -> "Sheet": ...
