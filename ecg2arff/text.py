"""Users' text: from bytes, and as people mean it."""

import unicodedata

from ftfy import guess_bytes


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
