"""The largest picture that is decoded."""

from ..errors import TooManyPixelsError

MAX_PIXELS = 80_000_000


def too_many_pixels(limit: int) -> str:
    return f"over the limit of {limit / 1e6:g} megapixels"


def check_pixels(width: float, height: float, limit: int) -> None:
    if width * height > limit:
        raise TooManyPixelsError(f"{width:,.0f} x {height:,.0f} pixels, {too_many_pixels(limit)}")
