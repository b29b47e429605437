"""Weka's words, quotes, numbers and dates. A date without a zone is in UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple


class ArffSyntaxError(ValueError):
    """A fault in one line. The reader adds the file and the line number."""


class Token(NamedTuple):
    text: str
    quoted: bool = False


OPEN, CLOSE, MISSING = Token("{"), Token("}"), Token("?")

# To Weka a comma is white space, and % starts a comment anywhere outside quotes.
_TOKEN = re.compile(
    r"""(?P<quoted>'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")
      | (?P<word>[{}]|[^\x00-\x20,%'"{}]+)
      | (?P<comment>%)
      | (?P<unclosed>['"])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_UNESCAPED = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ESCAPED = str.maketrans({"\\": "\\\\", "'": "\\'", "\t": "\\t", "\r": "\\r", "\n": "\\n"})
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9_.-]+")
_JAVA_DOUBLE = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFdD]?", re.ASCII)
_JAVA_SPECIAL = re.compile(r"[-+]?(?:NaN|Infinity)")


def tokenize(line: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(line):
        if found["comment"]:
            break
        if found["unclosed"]:
            raise ArffSyntaxError(f"a {found['unclosed']} is never closed; quote the whole value")
        if found["word"]:
            tokens.append(Token(found["word"]))
        else:
            tokens.append(Token(_ESCAPE.sub(_unescape, found["quoted"][1:-1]), quoted=True))
    return tokens


def _unescape(found: re.Match[str]) -> str:
    escape = found[1]
    return chr(int(escape, 8)) if escape[0] in "01234567" else _UNESCAPED.get(escape, escape)


def quote(text: str) -> str:
    """Spell text so that both Weka and liac-arff read it back unchanged."""
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else f"'{text.translate(_ESCAPED)}'"


def parse_number(text: str) -> float:
    text = text.strip(" ")
    if found := _JAVA_DOUBLE.fullmatch(text):
        return float(found[1])
    if _JAVA_SPECIAL.fullmatch(text):
        return float(text)
    raise ArffSyntaxError(f"{shown(text)} is not a number (a missing value is written ?)")


def split_weight(tokens: list[Token], start: int) -> tuple[list[Token], float]:
    """Take a trailing {weight} off the tokens, if it opens at `start` or later."""
    if len(tokens) >= start + 3 and tokens[-3] == OPEN and tokens[-1] == CLOSE:
        return tokens[:-3], parse_number(tokens[-2].text)
    return tokens, 1.0


def shown(text: str) -> str:
    """Quote text for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


DEFAULT_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PIECE = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.")
_BY_FIELD = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"}
_BY_LETTER = {
    "y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a", "a": "%p", "H": "%H",
    "h": "%I", "m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z",
}  # fmt: skip


def date_directives(pattern: str) -> list[str]:
    """Translate a pattern of Java's SimpleDateFormat into pieces of a strptime format."""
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
        moment = datetime.strptime(text, "".join(date_directives(pattern)))
    except (ValueError, re.error):
        raise ArffSyntaxError(f"{shown(text)} is not a date of the form {pattern}") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(milliseconds=1)


def format_date(milliseconds: float, pattern: str) -> str:
    moment = _EPOCH + timedelta(milliseconds=milliseconds)
    special = {"%f": f"{moment.microsecond // 1000:03d}", "%z": "Z" if "X" in pattern else "+0000"}
    return "".join(
        special.get(piece) or moment.strftime(piece) for piece in date_directives(pattern)
    )
