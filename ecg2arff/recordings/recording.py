"""One ECG, whatever kind of file it came in."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from ..sheets.facts import Facts
from ..signals.stated import NOTHING_STATED, Stated
from ..signals.verdict import Verdict
from .pixel_limit import MAX_PIXELS
from .reading import Reading

if TYPE_CHECKING:
    from ..digitiser.digitising import Digitised
    from ..sheets.sheet import Sheet


ANY_SUFFIX = ".*"  # ends a `source_name` whose own was not kept
Beside = Callable[[str], bytes]
"""Reads the file of this name in the same folder, or raises RecordingError."""


class Recording(ABC):
    """A file format is a subclass, listed in `listing.FORMATS`. Its methods raise RecordingError.

    `page` is the one that the user asked for, should the file have several. `known_facts` and
    `readings` hold what has been worked out, here or in an earlier run.
    """

    SUFFIXES: ClassVar[tuple[str, ...]]
    IS_SHEET: ClassVar[bool] = True

    # Not cached_property, whose one lock for all instances would let only one thread work.
    _sheet: "Sheet | None" = None

    def __init__(self, data: bytes, page: int | None = None) -> None:
        self.data, self.page = data, page
        self.known_facts: Facts | None = None
        self.readings: dict[Stated, Reading] = {}

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        """Tell by a file's name or first bytes whether it is of this format; None if it may be."""
        return name.lower().endswith(cls.SUFFIXES)

    @classmethod
    def source_name(cls, name: str, head: bytes) -> str | None:
        """Return the name of the file that `digitize` or `render` made this one from, if any."""
        return None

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

    def facts(self) -> Facts:
        self.known_facts = self.known_facts or self._facts()
        return self.known_facts

    def reading(self, stated: Stated = NOTHING_STATED) -> Reading:
        """Return it as a signal. A sheet is digitised once, and may fail without raising."""
        stated = stated if self.IS_SHEET else NOTHING_STATED
        if stated not in self.readings:
            self.readings[stated] = self._read(stated)
        return self.readings[stated]

    def own_verdict(self) -> Verdict | None:
        """Return that of a signal file, which bears on its drawing too. A sheet has none."""
        return None if self.IS_SHEET else self.reading().verdict

    def digitised(self, stated: Stated) -> "Digitised":
        from ..digitiser.digitising import digitised

        return digitised(self.picture(), stated)

    def _read(self, stated: Stated) -> Reading:
        from ..digitiser.tracing import Tracing

        read = self.digitised(stated)
        made = read.arrangement if read.signal else None
        tracing = Tracing.of(read.traces, made, read.turns) if read.traces else None
        if read.signal is None:
            return Reading(None, Verdict(read.verdict.reason), self.facts(), tracing)
        verdict = Verdict(assumed=stated.phrases).and_also(read.verdict)
        return Reading.checked(read.signal, verdict, self.facts(), tracing)

    def _facts(self) -> Facts:
        return self.picture().facts()

    @abstractmethod
    def _decoded(self) -> "Sheet": ...
