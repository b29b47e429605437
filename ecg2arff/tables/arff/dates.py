"""Date attributes, whose formats are Java's SimpleDateFormat patterns. Zoneless dates are UTC."""

import re
from datetime import UTC, datetime, timedelta

from .syntax import ArffSyntaxError, shown

DEFAULT_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PIECE = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.")
_BY_FIELD = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"}
_BY_LETTER = {
    "y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a", "a": "%p", "H": "%H",
    "h": "%I", "m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z",
}  # fmt: skip


def directives(pattern: str) -> list[str]:
    """Translate a Java pattern into pieces of a strptime format."""
    pieces = []
    for found in _PIECE.finditer(pattern):
        piece, letter = found[0], found[1]
        if letter is None:
            literal = piece[1:-1].replace("''", "'") or "'" if len(piece) > 1 else piece
            pieces.append(literal.replace("%", "%%"))
        elif letter in _BY_LETTER:
            pieces.append(_BY_FIELD.get(piece, _BY_LETTER[letter]))
        else:
            raise ArffSyntaxError(f"the letter {letter} in a date format is not supported")
    return pieces


def parse_date(text: str, pattern: str) -> float:
    try:
        moment = datetime.strptime(text, "".join(directives(pattern)))
    except (ValueError, re.error):
        raise ArffSyntaxError(f"{shown(text)} is not a date of the form {pattern}") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(milliseconds=1)


def format_date(milliseconds: float, pattern: str) -> str:
    moment = _EPOCH + timedelta(milliseconds=milliseconds)
    special = {"%f": f"{moment.microsecond // 1000:03d}", "%z": "Z" if "X" in pattern else "+0000"}
    return "".join(special.get(piece) or moment.strftime(piece) for piece in directives(pattern))
