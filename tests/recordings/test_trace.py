import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from benchmarks.photos import photograph
from ecg2arff import extract
from ecg2arff.datasets import synthetic as drawing
from ecg2arff.datasets.synthetic import RHYTHMS, simulate
from ecg2arff.linking import linked_groups
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.sheets.inkprint import MIN_LIKENESS, likeness, matching_pairs
from ecg2arff.sheets.trace.shrinking import shrunk
from tests.builders import encoded, picture

WHITE, PINK = (255, 252, 250), (238, 150, 150)
PAPERS = {
    "pink": (WHITE, PINK),
    "orange": ((240, 200, 150), (215, 120, 60)),
    "green": ((225, 248, 228), (110, 200, 130)),
    "grey": ((205, 205, 205), (150, 150, 150)),
}
GRID = np.array([(10, 25), (280, 25), (280, 190), (10, 190)]) / (290, 200)


def signal(seed=0):
    return simulate(RHYTHMS["sinus"], np.random.default_rng(seed))


def drawn_sheet(seed=0, heading="No. 1", paper="pink"):
    return drawing.draw_small_sheet(signal(seed), heading, *PAPERS[paper])


def read(image, file_format="BMP", **options):
    return PictureFile(encoded(image, file_format, **options)).picture()


def agreement(sheet, slack):
    """Return the shares of the true ink that is found, and of what is found that is no grid."""
    found = np.asarray(sheet.view("trace")) < 200
    blank = np.asarray(drawing.draw_small_sheet(signal(), "", (255,) * 3, (255,) * 3).convert("L"))
    truth = cv2.resize(blank[100:760, 40:1120], found.shape[::-1]) < 160
    reach = np.ones((2 * slack + 1,) * 2, np.uint8)
    near_found, near_truth = (cv2.dilate(m.view(np.uint8), reach) > 0 for m in (found, truth))
    return near_found[truth].mean(), near_truth[found].mean()


@pytest.mark.parametrize("paper", PAPERS)
def test_a_scan_gives_its_true_ink_on_any_paper(paper):
    sheet = read(drawn_sheet(paper=paper), "JPEG", quality=85)
    np.testing.assert_allclose(sheet.area.corners(), GRID, atol=0.006)
    assert min(agreement(sheet, slack=4)) > 0.97


@pytest.mark.parametrize(("seed", "paper"), list(enumerate(PAPERS)))
def test_a_photo_is_straightened_and_loses_its_shadows(seed, paper):
    sheet = PictureFile(photograph(drawn_sheet(paper=paper), seed, tilt=15)[0]).picture()
    assert sheet.area.is_grid
    assert min(agreement(sheet, slack=7)) > 0.93


@pytest.mark.parametrize("grid", [PINK, WHITE], ids=["ruled", "gridless"])
def test_printed_text_outside_the_traces_changes_no_pixel(grid):
    sheets = [
        read(drawing.draw_small_sheet(signal(), heading, WHITE, grid))
        for heading in ("Normal sinus rhythm", "ACUTE MYOCARDIAL INFARCTION 2020-07-01 " * 2)
    ]
    assert sheets[0].facts().has_grid == (grid == PINK)
    first, second = (np.asarray(sheet.view("trace")).astype(int) for sheet in sheets)
    assert np.abs(first - second).mean() < 0.05 < (255 - first).mean()
    assert sheets[0].facts().margins != sheets[1].facts().margins


def test_the_facts_do_not_follow_the_trace():
    first, second = (read(drawn_sheet(seed)).facts() for seed in (0, 1))
    assert (first.file, first.paper, first.margins) == (second.file, second.paper, second.margins)


def test_other_pictures_have_no_grid_and_are_shown_whole():
    text = Image.new("L", (900, 1200), 255)
    for line in range(40):
        words = " ".join(str(hash((line, word)) % 10 ** (word % 6 + 1)) for word in range(20))
        ImageDraw.Draw(text).text((60, 60 + 26 * line), words, 0, font_size=16)
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (400, 600), np.uint8))
    blanks = [Image.new("L", size, 255) for size in ((1, 1), (3000, 2), (700, 500))]
    for image in (
        text,
        noise,
        picture(),
        picture(size=(300, 200)),
        picture(size=(900, 600)),
        *blanks,
    ):
        sheet = read(image, "JPEG", quality=50)
        assert sheet.area.is_whole_picture
        assert (sheet.view("trace").tobytes(), sheet.facts().inkprint) == (
            sheet.page.tobytes(),
            b"",
        )
    for photo in load_sample_images().images:
        assert not read(Image.fromarray(photo)).area.is_grid


def test_every_wild_sheet_has_a_grid_and_ink(real_data):
    for path in sorted((real_data / "wild").iterdir()):
        sheet = PictureFile(path.read_bytes()).picture()
        assert sheet.area.mask(100, 100).mean() > 0.75, path.name
        assert 0.008 < (np.asarray(sheet.view("trace")) < 200).mean() < 0.08, path.name


def test_khans_headers_and_footers_are_cut_off(real_data):
    for path in sorted((real_data / "khan-originals").rglob("*.jpg")):
        sheet = PictureFile(path.read_bytes()).picture()
        (_, top), _, (_, bottom), _ = sheet.area.corners()
        assert sheet.area.is_grid or not path.name.startswith(("Binder", "Normal"))
        header = 0.17 if sheet.area.is_grid else 0.12  # without a grid, a tall trace decides
        assert path.name.startswith("Binder") or header < top < bottom < 0.975, path.name


def test_copies_share_an_inkprint_and_other_recordings_do_not():
    sheet = drawn_sheet()
    copies = [
        read(sheet.resize((760, 524), Image.Resampling.LANCZOS), "JPEG", quality=50),
        read(sheet.rotate(2, Image.Resampling.BICUBIC, expand=True, fillcolor="white")),
        read(sheet.crop((46, 120, 1110, 750))),
        read(drawn_sheet(heading="Another name", paper="green")),
        PictureFile(photograph(sheet, 1)[0]).picture(),
    ]
    original, *others = (read(drawn_sheet(seed)).facts().inkprint for seed in range(6))
    prints = [copy.facts().inkprint for copy in copies]
    assert min(likeness(original, one) for one in prints) > MIN_LIKENESS
    every = [b"", original, *prints, *others, b""]
    groups = linked_groups(len(every), *matching_pairs(every, every).T)
    assert np.bincount(groups).tolist() == [1, 6, 1, 1, 1, 1, 1, 1]


def test_extract_defaults_to_the_trace_previews_it_and_records_missing_grids(run):
    Path("mixed/a").mkdir(parents=True)
    drawn_sheet().save("mixed/a/ruled.png")
    drawing.draw_small_sheet(signal(1), "", WHITE, WHITE).save("mixed/a/gridless.png")
    picture().save("mixed/a/other.png")
    result = run("extract", "mixed", "--net", "lenet", "--preview", "seen")
    assert (
        "No grid found on 1 sheet; the view is cut to the traces: a/gridless.png" in result.stderr
    )
    assert "the net sees the whole picture: a/other.png" in result.stderr
    with Path("arff_out/mixed-lenet-trace.rows.csv").open() as file:
        assert [row["grid"] for row in csv.DictReader(file)] == ["0", "0", "1"]
    previews = extract("seen", "lenet", view="page")
    assert previews.origins[2].path == "a/ruled.png.png"
    np.testing.assert_allclose(previews.X, extract("mixed", "lenet").X, atol=1e-5)


@pytest.mark.parametrize("shape", [(157, 221), (95, 300, 3), (1, 443)])
@pytest.mark.parametrize("scale", [0.13, 0.497, 0.99, 1])
def test_shrinking_is_opencvs_area_method_to_the_last_bit(shape, scale):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    size = [max(1, round(side * scale)) for side in shape[1::-1]]
    np.testing.assert_array_equal(
        shrunk(pixels, *size), cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    )
