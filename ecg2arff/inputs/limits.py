"""What one sheet may be."""

from ..errors import ImageError, TooManyPixelsError

MAX_PIXELS = 80_000_000
MAX_SEARCHED_PAGES = 20


def too_many_pixels(limit: int) -> str:
    return f"over the limit of {limit / 1e6:g} megapixels"


def check_pixels(width: float, height: float, limit: int) -> None:
    if width * height > limit:
        raise TooManyPixelsError(f"{width:,.0f} x {height:,.0f} pixels, {too_many_pixels(limit)}")


def pages_to_read(pages: int, asked: int | None) -> range:
    """Return the indices of the pages that may hold the ECG. `asked` counts from 1."""
    if pages == 1:
        return range(1)
    if asked is None and not 0 < pages <= MAX_SEARCHED_PAGES:
        raise ImageError(
            f"has {pages} pages, over the {MAX_SEARCHED_PAGES} that are searched; give --page"
        )
    if asked is not None and asked > pages:
        raise ImageError(f"has {pages} pages, so there is no page {asked}")
    return range(pages) if asked is None else range(asked - 1, asked)
