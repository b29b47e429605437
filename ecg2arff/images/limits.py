"""What one sheet may be."""

from ..errors import ImageError

MAX_PIXELS = 80_000_000
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"


def check_pixels(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width:,.0f} x {height:,.0f} pixels, {TOO_MANY_PIXELS}")


def check_pages(pages: int) -> None:
    # Taking the first page would lose sheets; taking all would label covers and blank backs.
    if pages != 1:
        raise ImageError(f"has {pages} pages; save one sheet a file")
