import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.photos import photograph
from ecg2arff import explain, finetune, write_tuning
from ecg2arff.datasets.synthetic import RHYTHMS, draw_small_sheet, simulate
from ecg2arff.extractors.catalogue import extractor_named
from ecg2arff.extractors.options import NetOptions
from ecg2arff.models.finetune.cam import score_cam
from ecg2arff.models.finetune.network import load_network
from tests.builders import marked_picture, write_marked
from tests.trained import PINK

METHODS = ("score-cam", "grad-cam")


def stamped(sheet, x, y):
    """Hatch a square whose middle is at these shares of the page."""
    sheet = sheet.copy()
    box = np.add((x, y, x, y), (-0.06, -0.06, 0.06, 0.06)) * (sheet.size * 2)
    left, top, right, bottom = box.astype(int).tolist()
    for line in range(left, right, 12):
        sheet.paste("black", (line, max(top, 0), line + 9, bottom))
    return sheet


def model_of_stamps(drawn, view, places):
    for number, path in enumerate(sorted(drawn.rglob("*.png"))):
        label = ("stamped", "clean")[number % 2]
        Path("stamps", label).mkdir(parents=True, exist_ok=True)
        sheet = Image.open(path)
        sheet = stamped(sheet, *places[number // 2 % len(places)]) if label == "stamped" else sheet
        sheet.save(f"stamps/{label}/{number}.bmp")
    tuning = finetune(
        "stamps", "lenet", view=view, epochs=30, batch_size=4, holdout=0, validation=0
    )
    return write_tuning(tuning, "model.safetensors")[0]


def hottest(explanation):
    y, x = np.unravel_index(explanation.heat.argmax(), explanation.heat.shape)
    return np.divide((x, y), explanation.sheet.size)


def test_the_heat_lands_on_a_planted_mark_and_is_measured_against_the_grid(drawn):
    in_header, in_grid = (0.75, 0.04), (0.3, 0.6)
    model = model_of_stamps(drawn, "page", [in_header, in_grid])
    sheet = Image.open(next(drawn.rglob("*.png")))
    for method in METHODS:
        shares = []
        for place in (in_header, in_grid):
            stamped(sheet, *place).save("sheet.bmp")
            explanation = explain(model, "sheet.bmp", method=method)
            assert (explanation.label, explanation.heat.shape) == ("stamped", (800, 1160))
            np.testing.assert_allclose(hottest(explanation), place, atol=0.11)
            assert explanation.outside_area == pytest.approx(1 - 270 * 165 / (290 * 200), abs=0.02)
            inside = explanation.heat[100:760, 40:1120].sum() / explanation.heat.sum()
            assert explanation.outside == pytest.approx(1 - inside, abs=0.02)
            shares.append(explanation.outside)
        assert shares[0] > shares[1]


def test_under_the_trace_view_the_heat_follows_the_photos_tilt(drawn):
    place = (0.75, 0.35)
    model = model_of_stamps(drawn, "trace", [place, (0.3, 0.7)])
    photo, corners = photograph(stamped(Image.open(next(drawn.rglob("*.png"))), *place), 3, tilt=20)
    Path("photo.jpg").write_bytes(photo)
    explanation = explain(model, "photo.jpg", label="stamped")
    across, down = corners[1] - corners[0], corners[3] - corners[0]
    expected = (corners[0] + place[0] * across + place[1] * down) / explanation.sheet.size
    np.testing.assert_allclose(hottest(explanation), expected, atol=0.1)
    assert explanation.outside < 0.02


@pytest.fixture
def model():
    tuning = finetune(write_marked("marked"), "lenet", view="page", epochs=8, batch_size=4)
    marked_picture(99, corner=1).save("sheet.png")
    return write_tuning(tuning, "model.safetensors")[0]


def test_score_cam_runs_in_batches_that_do_not_change_it(model):
    network, sizes = load_network(extractor_named(str(model), NetOptions())), []
    network.backbone.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    picture = torch.tensor(np.asarray(marked_picture(99, corner=1, size=(28, 28))))
    small = score_cam(network, picture, 0, 7, lambda *_: None)
    assert max(sizes) == 7
    np.testing.assert_allclose(
        small, score_cam(network, picture, 0, 64, lambda *_: None), atol=1e-4
    )


def test_the_command(model, run, refused):
    report = json.loads(run("explain", model, "sheet.png", "--json", "--whole-page").stdout)
    assert report["path"] == "arff_out/sheet-marked-score-cam.png"
    assert (report["predicted"], report["heat_outside_grid"]) == ("marked", None)
    assert not report["seen_in_training"]
    red, _, blue = np.asarray(Image.open(report["path"])).astype(int).transpose(2, 0, 1)
    assert red.shape == (112, 112)
    grey, heat = np.asarray(Image.open("sheet.png")), explain(model, "sheet.png").heat
    assert (
        (red - blue)[heat < 0.01].max() < 5 < 100 < (red - blue)[(heat > 0.8) & (grey > 170)].min()
    )

    text = run("explain", model, "sheet.png", "--class", "plain", "--method", "grad-cam").stdout
    assert "Grad-CAM is for plain" in text
    assert "its classes are marked, plain" in refused("explain", model, "sheet.png", "--class", "x")
    assert "overwrite the input" in refused("explain", model, "sheet.png", "-o", "sheet.png")
    marked_picture(1).save("another.png")
    assert "did not write" in refused("explain", model, "sheet.png", "-o", "another.png")
    run("explain", model, "sheet.png", "-o", report["path"])
    Path("empty.png").touch()
    assert "empty file" in refused("explain", model, "empty.png")


def test_a_model_from_train_is_explained_by_regions_and_without_the_header(trained, run, refused):
    page = draw_small_sheet(
        simulate(RHYTHMS["bradycardia"], np.random.default_rng(0)), "Quixley 77001", *PINK
    )
    page.save("sheet.png")
    shown, whole = (
        explain(trained.model, "sheet.png", whole_page=asked) for asked in (False, True)
    )
    assert (shown.method, shown.label, shown.heat.max()) == ("Regions", "slow", 1)
    grey, original = (np.asarray(one.sheet.convert("L")) for one in (shown, whole))
    assert original[:90].min() < 50 and grey[:90].min() == grey[765:].min() == 255
    np.testing.assert_array_equal(grey[200:680, 60:1100], original[200:680, 60:1100])
    assert "leave it out" in refused("explain", trained.model, "sheet.png", "--method", "grad-cam")
    assert (
        "predict gives no answer"
        in run("explain", trained.model, next(trained.new.glob("2-*"))).stdout
    )
