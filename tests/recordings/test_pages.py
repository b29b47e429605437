import io

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw

from ecg2arff import extract
from ecg2arff.errors import RecordingError
from ecg2arff.recordings.picture_files import PictureFile, load_image
from tests.builders import encoded, picture, text_file
from tests.recordings.test_trace import drawn_sheet


def cover():
    page = Image.new("RGB", (850, 1100), "white")
    pen = ImageDraw.Draw(page)
    for row in range(14):
        for column in range(5):
            left, top = 50 + 150 * column, 200 + 45 * row
            pen.rectangle((left, top, left + 150, top + 45), outline="black")
            pen.text((left + 8, top + 12), f"Item {row * column}", "black", font_size=18)
    return page


def pages(file_format, first, *others):
    return encoded(first, file_format, save_all=True, append_images=others)


@pytest.mark.parametrize("file_format", ["PDF", "TIFF"])
def test_the_page_with_the_ecg_is_taken(file_format):
    blank = Image.new("RGB", (400, 300), "white")
    sheet = PictureFile(pages(file_format, cover(), drawn_sheet(), blank)).picture()
    assert sheet.image.size == (1160, 800)
    with pytest.raises(RecordingError, match="no page with a clear ECG; choose one with --page"):
        PictureFile(pages(file_format, cover(), blank)).picture()


def test_several_ecgs_need_page_and_each_page_has_its_own_row(refused):
    path = text_file(pages("TIFF", cover(), drawn_sheet(1), drawn_sheet(2)), "three.tif")
    assert "an ECG on each of the pages 2, 3; choose one with --page" in refused(
        "extract", path, "--net", "lenet"
    )
    for page in (2, 3):
        drawn_sheet(page - 1).save("alone.png")
        expected = extract("alone.png", "lenet", page=page).X
        np.testing.assert_allclose(extract(path, "lenet", page=page).X, expected, atol=1e-5)
    assert "there is no page 4" in refused("extract", path, "--net", "lenet", "--page", 4)
    assert "counts from 1" in refused("extract", path, "--net", "lenet", "--page", 0)


def test_many_pages_and_animations_are_refused_from_the_header():
    frames = [picture(seed) for seed in range(21)]
    with pytest.raises(RecordingError, match="has 21 pages, over the 20"):
        PictureFile(pages("PDF", *frames)).check()
    PictureFile(pages("PDF", *frames), page=21).check()
    with pytest.raises(RecordingError, match="an animation"):
        PictureFile(pages("GIF", *frames[:2])).check()


@pytest.mark.parametrize("depth", [1, 3])
def test_a_scan_inside_forms_keeps_its_resolution(depth):
    document = pdfium.PdfDocument(encoded(drawn_sheet(), "PDF", resolution=72))
    for _ in range(depth):
        source, document = document, pdfium.PdfDocument.new()
        form = source.page_as_xobject(0, document).as_pageobject()
        form.transform(pdfium.PdfMatrix().scale(0.5, 0.5))
        page = document.new_page(*np.divide(source[0].get_size(), 2))
        page.insert_obj(form)
        page.gen_content()
    document.save(file := io.BytesIO())
    assert load_image(file.getvalue()).size == (1160, 800)
