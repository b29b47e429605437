"""Signals as CSV: a column of time, and a column for each lead."""

import io
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import RecordingError
from ..signals.signal import StoredLead, lead_named
from ..signals.writing import TIME_HEADING
from ..text import decoded, plain
from .signal_file import SignalFile, Stored

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("v", "volt", "volts"), "V"),
    **dict.fromkeys(("mv", "millivolt", "millivolts"), "mV"),
    **dict.fromkeys(("uv", "\N{GREEK SMALL LETTER MU}v", "microvolt", "microvolts"), "uV"),
}
_SECONDS = {"s": 1, "ms": 1e-3}
_WITH_UNIT = re.compile(rf"(.+?)[ _(\[/]+({'|'.join(_UNITS)})[)\]]?")
_NUMBER = re.compile(r" *[-+]?[\d.]+([eE][-+]?\d+)? *")
_TIME_NAMES = ("t", "time", "elapsed time", "timestamp")
_TITLE_LINES, _LEAST_COLUMNS = 30, 8


class _Header(NamedTuple):
    """`lines` counts those before the numbers."""

    names: list[str]
    units: list[str]
    delimiter: str
    lines: int

    @property
    def leads(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if lead_named(name)]

    @property
    def time(self) -> int | None:
        is_time = (
            n in _TIME_NAMES or u in _SECONDS for n, u in zip(self.names, self.units, strict=True)
        )
        return next((column for column, found in enumerate(is_time) if found), None)


class CsvSignal(SignalFile):
    SUFFIXES = (".csv", ".tsv")

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        """A study's spreadsheet may lie among the recordings."""
        if not super().claims(name, head):
            return False
        lines = decoded(head()).splitlines()
        if _header(lines):
            return True
        cells = re.split(r"[,;\t]", lines[-2]) if len(lines) > 2 else []
        are_numbers = len(cells) >= _LEAST_COLUMNS and all(map(_NUMBER.fullmatch, cells))
        return None if not lines or (are_numbers and "-" in "".join(lines[1:])) else False

    def stored(self) -> Stored:
        lines = decoded(self.data).splitlines()
        if not (header := _header(lines)):
            raise RecordingError(
                f"has no line of lead names, such as {TIME_HEADING},I (mV),II (mV)"
            )
        if header.time is None or header.units[header.time] not in _SECONDS:
            raise RecordingError(
                f"has no column {TIME_HEADING} or time_ms, so its sampling rate is unknown"
            )
        time, *samples = _columns(lines, header, [header.time, *header.leads])
        rate = _rate(time * _SECONDS[header.units[header.time]])
        # What digitize writes is in millivolts.
        is_ours = _cells(lines[header.lines - 1], header.delimiter)[header.time] == TIME_HEADING
        units = [header.units[column] or ("mV" if is_ours else "") for column in header.leads]
        if not all(units):
            raise RecordingError("gives no unit for its leads; head them as I (mV) or I (uV)")
        names = (header.names[column] for column in header.leads)
        return Stored(
            "CSV",
            [StoredLead(n, s, rate, u) for n, s, u in zip(names, samples, units, strict=True)],
        )


def _header(lines: list[str]) -> _Header | None:
    """Find the line that names mostly leads. Their units may stand on the next."""
    for number, line in enumerate(lines[:_TITLE_LINES], start=1):
        delimiter = max(",;\t|", key=line.count)
        cells = _cells(line, delimiter)
        parts = [_WITH_UNIT.fullmatch(cell) for cell in cells]
        names = [found[1] if found else cell for found, cell in zip(parts, cells, strict=True)]
        units = [
            _UNITS[found[2]] if found else _UNITS.get(cell, "")
            for found, cell in zip(parts, cells, strict=True)
        ]
        header = _Header(names, units, delimiter, number)
        others = sum(map(bool, names)) - len(header.leads) - (header.time is not None)
        if len(header.leads) > others and (
            header.time is not None or len(header.leads) >= _LEAST_COLUMNS
        ):
            below = [
                _UNITS.get(cell, "")
                for cell in _cells("".join(lines[number : number + 1]), delimiter)
            ]
            if len(below) != len(names) or not any(below):
                return header
            return _Header(
                names, [a or b for a, b in zip(units, below, strict=True)], delimiter, number + 1
            )
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return [plain(cell).strip("#\"' ") for cell in line.split(delimiter)]


def _columns(lines: list[str], header: _Header, wanted: list[int]) -> np.ndarray:
    import pandas as pd

    body = "\n".join(lines[header.lines :]).replace("\N{MINUS SIGN}", "-")
    body = body if header.delimiter == "," else body.replace(",", ".")
    try:
        frame = pd.read_csv(
            io.StringIO(body),
            sep=header.delimiter,
            header=None,
            skipinitialspace=True,
            low_memory=False,
        )
        if frame.iloc[:, len(header.names) :].notna().any(axis=None):
            raise ValueError
        cells = frame[wanted].replace(r"^\s*$", np.nan, regex=True)
        return cells.dropna(how="all").to_numpy(float).T
    except (ValueError, KeyError):
        raise RecordingError(
            "below its lead names, not every line has a number or an empty cell for each"
        ) from None


def _rate(seconds: np.ndarray) -> float:
    """Times may be rounded, by up to half a step."""
    span = seconds[-1] - seconds[0] if len(seconds) else 0
    even = np.linspace(0, span, len(seconds))
    if not span > 0 or not (np.abs(seconds - seconds[0] - even) <= 0.6 * even[1]).all():
        raise RecordingError("its times do not rise in even steps")
    rate = 1 / even[1]
    return round(rate) if abs(rate - round(rate)) < 2e-4 * rate else rate
