import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, TiffImagePlugin

from ecg2arff.errors import RecordingError
from ecg2arff.recordings.picture_files import PictureFile, load_image
from tests.builders import encoded, picture

CLEAN = picture(size=(150, 101))
GREY = CLEAN.convert("L")
DEEP = np.asarray(GREY).astype(np.uint16) * 257
UNDO_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def difference(data, clean=GREY):
    loaded = load_image(data)
    assert loaded.mode in ("L", "RGB")
    assert loaded.size == clean.size
    return np.abs(np.asarray(loaded.convert("L"), int) - np.asarray(clean, int)).mean()


def ink_on_nothing(mode):
    black = Image.new("L", GREY.size)
    return Image.merge("LA", (black, ImageOps.invert(GREY))).convert(mode)


EXACT = {
    "png": lambda: encoded(CLEAN),
    "bmp": lambda: encoded(CLEAN, "BMP"),
    "lzw tiff": lambda: encoded(CLEAN, "TIFF", compression="tiff_lzw"),
    "cmyk tiff": lambda: encoded(CLEAN.convert("CMYK"), "TIFF"),
    "lossless webp": lambda: encoded(CLEAN, "WEBP", lossless=True),
    "palette": lambda: encoded(GREY.convert("P")),
    "16-bit png": lambda: encoded(Image.fromarray(DEEP)),
    "16-bit tiff": lambda: encoded(Image.fromarray(DEEP), "TIFF"),
    "big-endian tiff": lambda: encoded(Image.fromarray(DEEP.astype(">u2")), "TIFF"),
    "white-is-zero tiff": lambda: encoded(Image.fromarray(~DEEP), "TIFF", tiffinfo={262: 0}),
    "transparent rgba": lambda: encoded(ink_on_nothing("RGBA")),
    "transparent grey": lambda: encoded(ink_on_nothing("LA")),
    "broken profile": lambda: encoded(CLEAN, icc_profile=b"nonsense"),
    "srgb profile": lambda: encoded(
        CLEAN, icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    ),
}
LOSSY = {
    "jpeg": lambda: encoded(CLEAN, "JPEG", quality=95),
    "cmyk jpeg": lambda: encoded(CLEAN.convert("CMYK"), "JPEG", quality=95),
    "phone jpeg": lambda: encoded(CLEAN, "MPO", save_all=True, append_images=[picture(1)]),
    "heic": lambda: encoded(CLEAN, "HEIF", quality=95),
    "pdf at 72 dpi": lambda: encoded(CLEAN, "PDF"),
    "pdf at 300 dpi": lambda: encoded(CLEAN, "PDF", resolution=300),
}


@pytest.mark.parametrize("case", EXACT)
def test_lossless_files_give_the_clean_picture(case):
    assert difference(EXACT[case]()) == 0


@pytest.mark.parametrize("case", LOSSY)
def test_lossy_files_give_nearly_the_clean_picture(case):
    assert difference(LOSSY[case]()) < 2


@pytest.mark.parametrize("dpi", [96, 150, 200, 300, 600])
def test_a_scan_in_a_pdf_is_not_resampled(dpi):
    speckles = Image.fromarray(np.random.default_rng(0).random((211, 307)) < 0.5)
    assert difference(encoded(speckles, "PDF", resolution=dpi), speckles.convert("L")) == 0


def test_a_drawn_pdf_is_rendered_at_200_dpi_on_white():
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3, 2))
    figure.subplots().plot([0, 1, 0], "k")
    figure.savefig("drawn.pdf", transparent=True)
    sheet = load_image(Path("drawn.pdf").read_bytes()).convert("L")
    assert (sheet.size, sheet.getpixel((0, 0)), sheet.getextrema()[0]) == ((600, 400), 255, 0)


@pytest.mark.parametrize("orientation", UNDO_ORIENTATION)
@pytest.mark.parametrize("file_format", ["JPEG", "TIFF", "PNG", "WEBP", "HEIF"])
def test_exif_orientation_is_applied_once(orientation, file_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = CLEAN.transpose(UNDO_ORIENTATION[orientation])
    quality = {} if file_format == "TIFF" else {"quality": 95}
    assert difference(encoded(stored, file_format, exif=exif.tobytes(), **quality)) < 2


def test_a_tiff_thumbnail_is_not_a_page():
    with TiffImagePlugin.AppendingTiffWriter("scan.tif", new=True) as file:
        for image, kind in ((CLEAN, 0), (CLEAN.reduce(4), 1)):
            image.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert difference(Path("scan.tif").read_bytes()) == 0


def png_claiming(width, height):
    data = encoded(GREY)
    chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"<html>", "not a picture"),
        (b"%PDF-1.4 and no more", "damaged"),
        (png_claiming(10_000, 9_000), "10,000 x 9,000 pixels, over the limit of 80 megapixels"),
        (png_claiming(60_000, 60_000), "over the limit of 80 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_from_the_header_alone(data, reason):
    for function in (lambda data: PictureFile(data).check(), load_image):
        with pytest.raises(RecordingError, match=reason):
            function(data)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "BMP", "WEBP", "TIFF"])
def test_a_cut_off_file_is_not_padded(file_format):
    data = encoded(CLEAN, file_format)
    with pytest.raises(RecordingError):
        load_image(data[: len(data) * 3 // 4])


def test_floating_point_pixels_are_not_guessed_at():
    with pytest.raises(RecordingError, match="no fixed white"):
        load_image(encoded(GREY.convert("F"), "TIFF"))
