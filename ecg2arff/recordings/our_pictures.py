"""The marks by which the PNG files of `render` and `digitize` are known again."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ..errors import RecordingError
from ..sheets.facts import Facts
from .recording import ANY_SUFFIX

_OVERLAY, _FACTS = "ecg2arff overlay", "ecg2arff source"
_WITHIN = 200  # bytes; the first text of a PNG file lies there


def overlay_bytes(picture: Image.Image) -> bytes:
    return _png(picture, _OVERLAY, "1")


def is_overlay(name: str, head: Callable[[], bytes]) -> bool:
    """A file that cannot be read is taken for a sheet, so that it is reported."""
    with suppress(RecordingError):
        return name.endswith(".png") and _OVERLAY.encode() in head()[:_WITHIN]
    return False


def drawn_bytes(sheet: Image.Image, dpi: int, inherited: Facts) -> bytes:
    return _png(sheet, _FACTS, replace(inherited, sketch=b"").text(), dpi=(dpi, dpi))


def drawn_from(name: str, head: bytes) -> str | None:
    """Return the name of the signal file that this sheet was drawn from, with any suffix."""
    return PurePosixPath(name).stem + ANY_SUFFIX if _is_drawn(head) else None


def _is_drawn(head: bytes) -> bool:
    return b"tEXt" + _FACTS.encode() in head[:_WITHIN]


def with_inherited_facts(own: Facts, data: bytes) -> Facts:
    """A drawn sheet keeps its source's identity, and what might give its class away."""
    if not _is_drawn(data):
        return own
    source = Facts.from_text(Image.open(io.BytesIO(data)).info.get(_FACTS, ""))
    own = replace(own, signal=source.signal, sources=source.sources)
    if source.is_signal:
        return own
    page = {name: getattr(source, name) for name in ("file", "paper", "margins", "trace_rows")}
    return replace(own, **page)


def _png(picture: Image.Image, key: str, text: str, **options: object) -> bytes:
    marks = PngInfo()
    marks.add_text(key, text)
    picture.save(file := io.BytesIO(), "PNG", compress_level=1, pnginfo=marks, **options)
    return file.getvalue()
