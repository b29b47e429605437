"""Users' text: from bytes, and as people mean it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ftfy import guess_bytes

Names = str | Sequence[str]


def decoded(data: bytes) -> str:
    """Read UTF-8, Excel's "Unicode text", or the Cp1252 that Excel and Weka save on Windows."""
    return guess_bytes(data)[0].removeprefix("\ufeff")


def plain(name: str) -> str:
    """Drop the differences that a writer would not mean: case, spacing and Unicode's forms."""
    spaced = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return " ".join("".join(filter(str.isprintable, spaced)).split())


def identifier(text: str) -> str:
    """Undo what spreadsheets and typing do to a name or a number."""
    text = plain(text)
    try:
        number = float(text)
    except ValueError:
        return text
    return f"{number:.0f}" if number.is_integer() else repr(number)


def names_in(given: Names) -> tuple[str, ...]:
    """Read age,sex or a list. In a list, a comma is part of a name."""
    listed = given.split(",") if isinstance(given, str) else given or ()
    return tuple(dict.fromkeys(name.strip() for name in listed if name.strip()))


def in_natural_order(texts: Iterable[str]) -> list[str]:
    """Put site 2 before site 10, and ? last."""

    def key(text: str) -> tuple[bool, str, str]:
        return text == "?", re.sub(r"\d+", lambda digits: digits[0].zfill(20), plain(text)), text

    return sorted(texts, key=key)


def printable(text: str) -> str:
    """Spell out line breaks and terminal codes in users' text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
