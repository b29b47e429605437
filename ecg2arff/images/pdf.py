"""One-page PDFs: scans at the resolution they were scanned at, drawings at 200 dpi."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL import Image

from .limits import MAX_PIXELS, check_pages, check_pixels

_DRAWING_SCALE = 200 / 72
_PDFIUM_LOCK = threading.Lock()  # PDFium must not be entered from two threads


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip().startswith(b"%PDF-")


def check_pdf(data: bytes, max_pixels: int) -> None:
    with _only_page(data) as page:
        _scale(page, max_pixels)


def render_pdf(data: bytes) -> Image.Image:
    with _only_page(data) as page:
        # PDFium rounds sizes up, so an exact scale can add a pixel and blur a scan.
        scale = _scale(page, MAX_PIXELS) * (1 - 1e-5)
        with closing(page.render(scale=scale)) as bitmap:
            return bitmap.to_pil().convert("RGB")


@contextmanager
def _only_page(data: bytes) -> Iterator[pdfium.PdfPage]:
    with _PDFIUM_LOCK, closing(pdfium.PdfDocument(data)) as document:
        check_pages(len(document))
        yield document[0]


def _scale(page: pdfium.PdfPage, max_pixels: int) -> float:
    """Return pixels a point."""
    width, height = page.get_size()
    scan_scales = []
    for picture in page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        pixel_size = picture.get_px_size()
        check_pixels(pixel_size[0], pixel_size[1], max_pixels)
        left, bottom, right, top = picture.get_bounds()
        area = (right - left) * (top - bottom)
        if area > width * height / 2:
            scan_scales.append(math.sqrt(math.prod(pixel_size) / area))
    scale = max(scan_scales, default=_DRAWING_SCALE)
    check_pixels(width * scale, height * scale, max_pixels)
    return scale
