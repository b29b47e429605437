"""Files from every released format must keep opening whole."""

from pathlib import Path

import pytest
from PIL import Image
from scipy.special import softmax

from ecg2arff import ClassPlan, draw_synthetic_sheets, extract, predict, read_arff, sweep_rf
from ecg2arff.tables.copies import files_left_out
from ecg2arff.tables.overlap import shares_image_with
from tests.builders import write_sheets

VERSION_1 = Path(__file__).parents[1] / "stored/v1/chained.arff"
VERSION_2 = Path(__file__).parents[1] / "stored/v2"


def test_version_1_keeps_its_recipe_history_and_held_out_rows():
    table = read_arff(VERSION_1)
    assert table.provenance.recipe.weights == "lenet.mnist_v1"
    merge = {"abnormal": ["tachycardia", "bradycardia"]}
    assert table.provenance.classes == (ClassPlan(merge=merge, drop=["fibrillation"]),)
    assert any(origin.synthetic for origin in table.origins)
    assert all(origin.path.endswith(".png") for origin in table.held_out.origins)

    sweep = sweep_rf(VERSION_1, trees=[3], folds=2, repeats=1, jobs=1)
    assert (sweep.protocol, sweep.results[0]["scored_on"]) == ("strict", "holdout")
    assert (sweep.synthetic_sheets, sweep.class_counts) == (True, {"abnormal": 6, "sinus": 8})


def test_version_1_still_serves_as_a_template():
    test = extract(write_sheets("new", {"tachycardia": 1}), like=VERSION_1)
    assert (test.attributes, test.labels) == (read_arff(VERSION_1).attributes, ["abnormal"])


def test_version_2_keeps_its_fusion_facts_and_seen_rows():
    table = read_arff(VERSION_2 / "fused.arff")
    (member,) = table.provenance.recipe.members
    assert (member.net, member.preprocess, table.provenance.recipe.level) == (
        "lenet_tuned",
        ("gamma",),
        7,
    )
    assert all(origin.seen_by_net and origin.facts.has_grid for origin in table.origins)
    sweep = sweep_rf(table, trees=[3], folds=2, repeats=1, jobs=1)
    assert (sweep.protocol, sweep.cv.strictness.protocol) == ("strict", "leaky")
    assert sweep.shortcuts.confounded == ()


def test_version_3_keeps_its_copies_and_sketches():
    table = read_arff(VERSION_2.parent / "v3/copies.arff")
    assert files_left_out(table) == [("tachycardia/mirrored.png", "tachycardia/synthetic-001.png")]
    sheets = draw_synthetic_sheets("sheets", counts={"bradycardia": 1})
    Image.open(sheets / "bradycardia/synthetic-001.png").rotate(40).save("turned.png")
    assert shares_image_with(extract("turned.png", "lenet"), table).all()
    assert sweep_rf(table, trees=[3], folds=2, repeats=1, jobs=1).protocol == "strict"


def test_a_stored_net_still_gives_its_outputs_and_knows_its_sheets():
    sheets = draw_synthetic_sheets("sheets", counts={"tachycardia": 1})
    table = extract(sheets, VERSION_2.parent / "models/finetune-v1.safetensors", layer="classes")
    assert table.origins[0].seen_by_net
    assert softmax(table.X[0]).max() == pytest.approx(0.894, abs=0.03)


@pytest.mark.parametrize(
    ("name", "expected"), [("train-v1", 0.998), ("finetune-v1", 0.894), ("train-v2", 0.869)]
)
def test_a_stored_model_still_predicts(name, expected):
    sheets = draw_synthetic_sheets("sheets", counts={"tachycardia": 1})
    (answer,) = predict(VERSION_2.parent / f"models/{name}.safetensors", sheets)
    assert (answer.label, answer.seen_in_training) == ("tachycardia", True)
    assert answer.probabilities["tachycardia"] == pytest.approx(expected, abs=0.03)
