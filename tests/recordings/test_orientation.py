import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from ecg2arff import predict
from ecg2arff.recordings.picture_files import PictureFile
from tests.builders import encoded
from tests.recordings.test_trace import WHITE, drawing, drawn_sheet, read, signal


def view(image):
    return np.asarray(read(image).view("trace"))


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_sheet_has_the_view_of_the_upright_one(angle, is_ruled):
    upright = (
        drawn_sheet(angle)
        if is_ruled
        else drawing.draw_small_sheet(signal(angle), "", WHITE, WHITE)
    )
    turned = read(upright.rotate(angle, expand=True))
    np.testing.assert_array_equal(turned.view("trace"), view(upright))
    assert turned.facts().quarter_turns == 4 - angle // 90
    assert turned.view("page").size == turned.image.size
    # `explain` paints on the picture as it was given.
    expected = np.rot90(read(upright).area.mask(200, 200), angle // 90)
    assert (turned.area.mask(200, 200) != expected).mean() < 0.01


def test_white_on_black_has_the_view_of_black_on_white_and_a_dim_photo_is_left_alone():
    np.testing.assert_array_equal(view(ImageOps.invert(drawn_sheet())), view(drawn_sheet()))
    assert not read(drawn_sheet().point(lambda value: value // 3)).facts().is_negative


@pytest.mark.parametrize("sign", [1, -1])
def test_one_beat_on_black_is_inverted_and_never_turned(sign):
    plot = Image.new("RGB", (432, 288))
    beat = signal()[1, 150:400]
    ImageDraw.Draw(plot).line(
        [(50 + 1.3 * x, 144 - 90 * sign * v) for x, v in enumerate(beat)], "lime", 2
    )
    sheet = read(plot)
    assert (sheet.facts().is_negative, sheet.facts().quarter_turns) == (True, 0)
    assert 0.9 < (np.asarray(sheet.view("trace")) > 200).mean() < 0.999


def test_extract_says_how_many_and_predict_answers_alike(run, trained, tmp_path):
    upright = trained.new / "1-15.jpg"
    (tmp_path / "odd").mkdir()
    Image.open(upright).rotate(90, expand=True).save("odd/sideways.png")
    ImageOps.invert(Image.open(upright)).save("odd/negative.png")
    remarks = run("extract", "odd", "--net", "lenet").stderr
    assert "Turned upright: 1 sheet (sideways.png)" in remarks
    assert "light on dark: 1 sheet (negative.png)" in remarks
    first, *others = predict(trained.model, [upright, "odd"])
    assert first.label
    assert [one.probabilities for one in others] == [
        pytest.approx(first.probabilities, abs=1e-4)
    ] * 2


def test_no_real_upright_sheet_is_turned_and_most_are_turned_back(real_data):
    paths = [
        *sorted((real_data / "wild").iterdir()),
        *sorted((real_data / "scans").glob("*.png")),
        *sorted((real_data / "khan").rglob("*.webp"))[::80],
    ]
    restored = 0
    for number, path in enumerate(paths):
        sheet, quarters = PictureFile(path.read_bytes()).picture(), 1 + number % 3
        assert (sheet.lifted.quarter_turns, sheet.lifted.is_negative) == (0, False), path.name
        turned = PictureFile(
            encoded(sheet.image.rotate(-90 * quarters, expand=True), "BMP")
        ).picture()
        restored += turned.lifted.quarter_turns == quarters
    assert restored >= 0.9 * len(paths)
