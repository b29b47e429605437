"""Weka's words, quotes and numbers."""

import re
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
