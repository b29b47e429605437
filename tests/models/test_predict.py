import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from ecg2arff import explain, extract, finetune, predict, train
from ecg2arff.datasets.synthetic import draw_small_sheet
from ecg2arff.engines.linear import Linear
from ecg2arff.errors import OptionError
from ecg2arff.evaluation.preparing import load_study
from ecg2arff.evaluation.results import Strictness
from ecg2arff.evaluation.statistics.metrics import Scores
from ecg2arff.extractors.nets.loading import region_masks
from ecg2arff.modelfiles.familiarity import Familiarity
from ecg2arff.models.card import Card
from ecg2arff.models.model import Model, load_models
from ecg2arff.models.serving import ServedModels
from ecg2arff.recordings.picture_files import PictureFile
from tests.builders import blobs, encoded, picture
from tests.trained import HOSTILE, PINK, sheet

QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


def shares(predictions):
    return np.array([list(one.probabilities.values()) for one in predictions if one.label])


def test_its_features_are_those_of_extract_from_the_cache_or_live(trained, monkeypatch):
    table, loaded = extract(trained.new, like=trained.arff), load_models([trained.model])[0]
    expected = loaded.model.card.calibrated(loaded.model.probabilities(table.X))
    monkeypatch.setenv("ECG2ARFF_CACHE", "empty")
    paths = [trained.new / origin.path for origin in table.origins][:6]
    predictions, live = predict(trained.model, paths), ServedModels([loaded])
    readings = [
        live.read(PictureFile(path.read_bytes()), str(path), {})[0].prediction for path in paths
    ]
    has_label = [one.label is not None for one in predictions]
    assert sum(has_label) >= 3
    np.testing.assert_allclose(shares(predictions), expected[:6][has_label], atol=1e-4)
    np.testing.assert_allclose(shares(readings), shares(predictions), atol=1e-4)


def test_a_confounded_class_is_never_a_finding(trained):
    answers = predict(trained.model, [trained.new, trained.folder / "train"])
    assert {one.label for one in answers} == {None, "slow", HOSTILE}
    withheld = [one for one in answers if one.status == "paper_format"]
    assert len(withheld) >= 10
    assert all(one.probabilities is None and "not the heart" in one.reason for one in withheld)
    assert [one.seen_in_training for one in answers] == [False] * 18 + [True] * 42
    assert sum(one.status == "unfamiliar" for one in answers) <= 1


def test_what_is_no_ecg_or_unlike_the_training_sheets_is_declined(trained):
    familiar = sheet("bradycardia", 999)
    noise = np.random.default_rng(0).normal(0, 0.15, (12, 2500))
    pictures = {
        "clouds": (picture(size=(800, 600)), "No ECG trace"),
        "white": (Image.new("L", (800, 600), 255), "No ECG trace"),
        "scribbles": (draw_small_sheet(noise, "", *PINK), "another kind of ECG machine"),
        "mirrored": (ImageOps.mirror(familiar), "mirrored"),
    }
    for name, (image, reason) in pictures.items():
        image.save(f"{name}.bmp")
        (answer,) = predict(trained.model, f"{name}.bmp")
        assert answer.label is None, name
        assert reason in answer.reason


@pytest.mark.parametrize("rows", [30, 100, 600])
def test_familiar_rows_pass_though_a_tight_kind_lies_beside_a_varied_one(rows):
    def draw(count, random):
        kinds = random.integers(0, 2, count)
        return random.normal(size=(count, 80)) * (1 + 9 * kinds[:, None]) + 40 * kinds[
            :, None
        ], kinds

    passed, strangers = [], []
    for seed in range(5):
        random = np.random.default_rng(seed)
        familiarity = Familiarity.of(*draw(rows, random), np.arange(rows))
        passed += list(familiarity.compare(draw(400, random)[0])[0] <= 1)
        strangers += list(familiarity.compare(6 * random.normal(size=(50, 80)))[0] <= 1)
    assert np.mean(passed) >= 0.95
    assert np.mean(strangers) < 0.05


def test_an_answer_is_weighed_by_tested_answers_of_like_probability():
    sure, unsure = [[0.95, 0.05]] * 20, [[0.6, 0.4]] * 10
    truth = [0] * 19 + [1] + [0] * 4 + [1] * 6 + [1] * 9
    scores = Scores([np.array(truth)], [np.array(sure + unsure + [[0, 1]] * 9)])
    card = Card.of("", load_study(blobs((9, 9))), "", Strictness("strict"), scores, None, None)
    asked = [("c0", 0.99), ("c0", 0.55), ("c0", 0.8), ("c1", 1)]
    assert [card.right_in_testing(*answer) for answer in asked] == [0.95, 0.4, None, None]


def test_table_csv_and_json_agree_and_keep_text_as_text(trained, run, refused):
    shutil.copy(trained.folder / "train/1-0.jpg", "=a, b.jpg")
    picture().save("clouds.png")
    Path("broken.jpg").write_bytes(b"no")
    arguments = ("predict", trained.model, "=a, b.jpg", "clouds.png", "broken.jpg")
    assert "broken.jpg" in refused(*arguments)
    records = json.loads(run(*arguments, "--skip-bad", "--json").stdout)["predictions"]
    assert [(r["path"], r["label"], r["status"]) for r in records] == [
        ("=a, b.jpg", HOSTILE, "finding"),
        ("clouds.png", None, "not_ecg"),
        ("broken.jpg", None, "unreadable"),
    ]
    rows = list(csv.DictReader(io.StringIO(run(*arguments, "--skip-bad", "--csv").stdout)))
    assert [row["label"] for row in rows] == [f"'{HOSTILE}", "", ""]
    assert float(rows[0]["p_slow"]) == pytest.approx(records[0]["probabilities"]["slow"], abs=1e-6)
    table = run(*arguments, "--skip-bad").stdout
    assert all(text in table for text in (HOSTILE, records[1]["reason"], "not a medical device"))
    assert "does not exist" in refused("predict", trained.model, "nowhere")


@pytest.mark.parametrize("tune", ["full", "head"])
def test_a_tuned_net_predicts_alone_and_under_a_trained_model(trained, tune):
    images, labels = trained.folder / "train", trained.folder / "labels.csv"
    tuning = finetune(images, "lenet", labels=labels, tune=tune, epochs=3)
    tuning.model.write(Path("net.safetensors"))
    assert Model.read(Path("net.safetensors")).confounded_classes == ("green",)
    answers = predict("net.safetensors", images)
    assert "green" not in {one.label for one in answers}
    found = next(one for one in answers if one.label)
    by_torch = explain("net.safetensors", found.path, method="grad-cam").probabilities
    assert found.probabilities == pytest.approx(by_torch, abs=1e-4)

    features = extract(images, "net.safetensors", labels=labels)
    train(features, classifier="lda", **QUICK).model.write(Path("model.safetensors"))
    with pytest.raises(OptionError, match="add --net FILE"):
        predict("model.safetensors", trained.new)
    assert any(one.label for one in predict("model.safetensors", images, nets=["net.safetensors"]))


def test_the_region_with_a_planted_mark_weighs_most(trained):
    def marked(seed):
        image = sheet("sinus", seed)
        for line in range(860, 1060, 14):
            image.paste("black", (line, 290, line + 6, 400))  # second row, last column
        return image

    for label in ("marked", "plain"):
        Path("sheets", label).mkdir(parents=True)
    for seed in range(6):
        marked(seed).save(f"sheets/marked/{seed}.jpg", quality=90)
        shutil.copy(trained.folder / f"train/0-{seed}.jpg", "sheets/plain")
    model = train(extract("sheets", "lenet"), classifier="logistic", **QUICK).model
    model.write(Path("model.safetensors"))
    (reading,) = ServedModels(load_models(["model.safetensors"])).read(
        PictureFile(encoded(marked(0), "JPEG", quality=90)), "", {}
    )
    assert reading.prediction.label == "marked"
    assert divmod(reading.regions.argmax(), 4) == (1, 3)


def test_each_lead_region_is_weighed_by_its_own_features(trained, seeded_weights):
    for label, kind in (("slow", 0), ("fast", 1)):
        Path("sheets", label).mkdir(parents=True)
        for number in range(3):
            shutil.copy(trained.folder / f"train/{kind}-{number}.jpg", f"sheets/{label}")
    table = extract("sheets", "leads")
    model = train(table, **QUICK).model
    assert model.card.method.startswith("Logistic")
    is_own = np.array(["_row3_col2_" in a.name for a in table.attributes])
    mean, weights = model.familiarity.mean, np.zeros((len(is_own), 2))
    weights[is_own, 0] = np.sign(table.X[0] - mean)[is_own]
    planted = Linear(mean, np.ones(len(mean)), weights, np.zeros(2))
    replace(model, voters=(planted,)).write(Path("model.safetensors"))
    data = Path("sheets", table.origins[0].path).read_bytes()
    (reading,) = ServedModels(load_models(["model.safetensors"])).read(PictureFile(data), "", {})
    assert np.argwhere(reading.regions > 1e-6).tolist() == [[2, 1]]


@pytest.mark.parametrize("shape", [(7, 7), (8, 10), (1, 3)])
def test_regions_share_out_every_cell_of_a_map(shape):
    masks = region_masks(*shape)
    np.testing.assert_allclose(masks.sum(axis=0), 1)
    np.testing.assert_allclose(masks.mean(axis=(1, 2)), 1 / 16)


def test_a_few_odd_training_rows_do_not_let_strangers_pass():
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 200))
    X[:3] *= 10
    familiarity = Familiarity.of(X, np.arange(80) % 2, np.arange(80))
    assert (familiarity.compare(random.normal(size=(300, 200)))[0] <= 1).mean() >= 0.95
    assert not (familiarity.compare(3 * random.normal(size=(50, 200)))[0] <= 1).any()


def test_without_the_side_file_it_does_not_claim_that_a_sheet_is_new(trained, run):
    run(
        "train",
        shutil.copy(trained.arff, "alone.arff"),
        "--folds",
        3,
        "--jobs",
        1,
        "-o",
        "m.safetensors",
    )
    result = run("predict", "m.safetensors", trained.folder / "train/0-0.jpg", "--json")
    assert json.loads(result.stdout)["predictions"][0]["seen_in_training"] is None
    assert "cannot tell which sheets" in result.stderr


def test_like_tells_of_training_sheets_in_the_test_set(trained, run):
    for template in (trained.arff, trained.model):
        assert "training sheets" not in run("extract", trained.new, "--like", template).stderr
        result = run("extract", trained.folder / "train", "--like", template)
        assert "42 of these 42 sheets are training sheets" in result.stderr


def test_a_file_of_the_wrong_kind_is_named_as_such(trained, refused):
    Path("weka.model").write_bytes(b"\xac\xed\x00\x05")
    assert "is for Weka" in refused("predict", "weka.model", trained.new)
    assert "is for Weka" in refused("extract", trained.new, "--like", "weka.model")
    assert "where an ARFF file is needed" in refused("train", trained.model)
