"""Pictures and PDFs, decoded to what a viewer would show: upright, 8-bit, on white."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, UnidentifiedImageError

from ..errors import RecordingError, TooManyPixelsError, some
from ..sheets.facts import Facts
from .our_pictures import drawn_from, is_overlay, with_inherited_facts
from .pdf_files import check_pdf, count_pdf_pages, is_pdf, render_pdf
from .pixel_limit import MAX_PIXELS, check_pixels, too_many_pixels
from .recording import Recording

if TYPE_CHECKING:
    from ..digitiser.digitising import Digitised
    from ..sheets.sheet import Sheet
    from ..signals.stated import Stated

pillow_heif.register_heif_opener()

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF", "GIF")
MAX_SEARCHED_PAGES = 20
_WHITE_IS_ZERO = 0
_THUMBNAIL_OR_MASK = 0b101


class PictureFile(Recording):
    SUFFIXES = (
        ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp",
        ".webp", ".heic", ".heif", ".pdf", ".gif",
    )  # fmt: skip

    _index = 0  # of the page that was decoded

    @classmethod
    def claims(cls, name: str, head: Callable[[], bytes]) -> bool | None:
        return super().claims(name, head) and not is_overlay(name, head)

    @classmethod
    def source_name(cls, name: str, head: bytes) -> str | None:
        return drawn_from(name, head)

    @property
    def digest(self) -> str:
        """Continued with the page's number, if one of several is chosen."""
        if self.page is None or count_pages(self.data) == 1:
            return super().digest
        return hashlib.sha256(self.data + f"page {self.page}".encode()).hexdigest()

    def check(self, max_pixels: int = MAX_PIXELS) -> None:
        with _as_recording_error(self.data):
            for index in pages_to_read(count_pages(self.data), self.page):
                (check_pdf if is_pdf(self.data) else _open)(self.data, index, max_pixels)

    def digitised(self, stated: "Stated") -> "Digitised":
        from ..digitiser.digitising import digitised
        from .drawn_lines import drawn_lines, made_exact

        sheet = self.picture()
        with _as_recording_error(self.data):
            lines, scale = (
                drawn_lines(self.data, self._index, sheet.image.size)
                if is_pdf(self.data)
                else ([], 1)
            )
        return digitised(sheet, stated, partial(made_exact, lines, scale) if lines else None)

    def _facts(self) -> Facts:
        return with_inherited_facts(super()._facts(), self.data)

    def _decoded(self) -> "Sheet":
        """Return the only page, the one asked for, or the only one that has an ECG."""
        from ..sheets.sheet import Sheet

        indices, with_ecg = pages_to_read(count_pages(self.data), self.page), []
        for index in indices:
            sheet = Sheet(load_image(self.data, index), *_file_facts(self.data, index))
            if len(indices) == 1 or sheet.has_traces():
                with_ecg.append(str(index + 1))
                chosen, self._index = sheet, index
        if len(with_ecg) == 1:
            return chosen
        found = f"an ECG on each of the pages {some(with_ecg)}"
        raise RecordingError(
            f"has {found if with_ecg else 'no page with a clear ECG'}; "
            "choose one with --page, or save it alone"
        )


def count_pages(data: bytes) -> int:
    with _as_recording_error(data):
        return count_pdf_pages(data) if is_pdf(data) else len(_frames(_opened(data)))


def load_image(data: bytes, index: int = 0) -> Image.Image:
    """Decode a page to mode L or RGB. The format is told by the content, not by a name."""
    with _as_recording_error(data):
        if is_pdf(data):
            return render_pdf(data, index)
        image = _open(data, index)
        profile = image.info.get("icc_profile")
        ImageOps.exif_transpose(image, in_place=True)
        image = _in_srgb(_on_white(_eight_bit(image)), profile)
        return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _file_facts(data: bytes, index: int) -> tuple[int, int, int]:
    """Return the type's number, its dpi and its mean JPEG step.

    The file's size is left out, since it grows with the amount of ink.
    """
    if is_pdf(data):
        return 0, 0, 0
    image = _open(data, index)
    file_type = _FORMATS.index(image.format) + 1 if image.format in _FORMATS else 1  # MPO is JPEG
    dpi = np.nan_to_num(float(image.info.get("dpi", (0,))[0])).clip(0, 1e6)
    steps = getattr(image, "quantization", {}).get(0, [0])
    return file_type, round(dpi), round(np.mean(steps))


@contextmanager
def _as_recording_error(data: bytes) -> Iterator[None]:
    try:
        yield
    except (RecordingError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise RecordingError("not a picture in a known format" if data else "empty file") from None
    except Image.DecompressionBombError:
        raise TooManyPixelsError(too_many_pixels(MAX_PIXELS)) from None
    except Exception as error:  # decoders raise all sorts on damaged files
        raise RecordingError(f"damaged: {' '.join(str(error).split())}") from None


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=_FORMATS)


def _frames(image: Image.Image) -> list[int]:
    """Return the frames that are pages."""
    if image.format == "TIFF":
        return [
            frame.tell()
            for frame in ImageSequence.Iterator(image)
            if not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK
        ]
    # Phones add previews and depth maps to these two.
    if image.format not in ("MPO", "HEIF") and getattr(image, "n_frames", 1) > 1:
        raise RecordingError("an animation; save one sheet a file")
    return [image.tell()]


def _open(data: bytes, index: int, max_pixels: int = MAX_PIXELS) -> Image.Image:
    image = _opened(data)
    image.seek(_frames(image)[index])
    check_pixels(*image.size, max_pixels)
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    tags = getattr(image, "tag_v2", {})
    white = 4095 if tags.get(ExifTags.Base.BitsPerSample) == (12,) else 65535
    values = np.asarray(image)
    if not image.mode.startswith("I;16") and (image.mode == "F" or values.max() <= 255):
        raise RecordingError("32-bit pixels with no fixed white; save it with 8 or 16 bits")
    if values.min() < 0 or values.max() > white:
        raise RecordingError("pixel values beyond 16 bits; save it with 8 or 16 bits")
    grey = ((values.astype(np.uint32) * 255 + white // 2) // white).astype(np.uint8)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    stated = Image.new("RGBA", image.size, "white")
    stated.alpha_composite(image.convert("RGBA"))
    return stated.convert("L" if image.mode in ("L", "LA") else "RGB")


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile or image.mode not in ("RGB", "CMYK", "LAB"):
        return image
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return image
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    except (OSError, ImageCms.PyCMSError):  # viewers ignore a broken profile too
        return image


def pages_to_read(pages: int, asked: int | None) -> range:
    """Return the indices of the pages that may hold the ECG. `asked` counts from 1."""
    if pages == 1:
        return range(1)
    if asked is None and not 0 < pages <= MAX_SEARCHED_PAGES:
        raise RecordingError(
            f"has {pages} pages, over the {MAX_SEARCHED_PAGES} that are searched; give --page"
        )
    if asked is not None and asked > pages:
        raise RecordingError(f"has {pages} pages, so there is no page {asked}")
    return range(pages) if asked is None else range(asked - 1, asked)
