"""PDFs. A scanned one is read at the resolution of its scan, and a drawn one at 200 dpi."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL import Image

from .pixel_limit import MAX_PIXELS, check_pixels

_DRAWING_SCALE = 200 / 72
FORM_DEPTH = 15
_PDFIUM_LOCK = threading.Lock()  # PDFium must not be entered from two threads


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip().startswith(b"%PDF-")


def count_pdf_pages(data: bytes) -> int:
    with pdf_document(data) as document:
        return len(document)


def check_pdf(data: bytes, index: int, max_pixels: int) -> None:
    with pdf_document(data) as document:
        _scale(document[index], max_pixels)


def render_pdf(data: bytes, index: int) -> Image.Image:
    with pdf_document(data) as document:
        page = document[index]
        # PDFium rounds sizes up, so an exact scale can add a pixel and blur a scan.
        scale = _scale(page, MAX_PIXELS) * (1 - 1e-5)
        with closing(page.render(scale=scale)) as bitmap:
            return bitmap.to_pil().convert("RGB")


@contextmanager
def pdf_document(data: bytes) -> Iterator[pdfium.PdfDocument]:
    with _PDFIUM_LOCK, closing(pdfium.PdfDocument(data)) as document:
        yield document


def _scale(page: pdfium.PdfPage, max_pixels: int) -> float:
    """Return pixels a point."""
    width, height = page.get_size()
    scan_scales = []
    for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE], FORM_DEPTH):
        pixel_size = picture.get_px_size()
        check_pixels(pixel_size[0], pixel_size[1], max_pixels)
        if (area := _area_on_page(picture)) > width * height / 2:
            scan_scales.append(math.sqrt(math.prod(pixel_size) / area))
    scale = max(scan_scales, default=_DRAWING_SCALE)
    check_pixels(width * scale, height * scale, max_pixels)
    return scale


def _area_on_page(picture: pdfium.PdfObject) -> float:
    """Its bounds are in the units of the form that holds it, and each form has its own scale."""
    left, bottom, right, top = picture.get_bounds()
    area, form = (right - left) * (top - bottom), picture.container
    while form is not None:
        matrix = form.get_matrix()
        area, form = area * abs(matrix.a * matrix.d - matrix.b * matrix.c), form.container
    return area
