"""Files from every released format must keep opening whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import wfdb
from PIL import Image
from scipy.special import softmax

from ecg2arff import (
    ClassPlan,
    draw_synthetic_sheets,
    extract,
    predict,
    read_arff,
    read_signal,
    sweep_rf,
)
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.tables.copies import files_left_out
from ecg2arff.tables.overlap import shares_image_with
from tests.builders import write_sheets
from tests.hearts import heart, write_wfdb

STORED = Path(__file__).parents[1] / "stored"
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


def stored_heart(seed):
    """Those of the stored measurements, whose classes differ only in voltage."""
    height = 0.8 + 0.35 * (seed % 2) + 0.04 * (seed % 7)
    return height * heart(55 + seed % 30, axis=seed * 11 % 80, irregularity=0.03, seed=seed)


def test_a_model_of_smoothed_measurements_keeps_its_answers():
    paths = [write_wfdb(f"r{seed}", stored_heart(seed)) for seed in range(100, 106)]
    draw_sheet(stored_heart(101)).save("sheet.png")
    answers = predict(STORED / "models/clinical-v2.safetensors", [*paths, "sheet.png"])
    assert [one.label for one in answers] == ["low", "tall"] * 3 + ["tall"]
    as_released = [0.012, 0.982, 0.050, 0.996, 0.267, 0.911, 0.975]
    assert [one.probabilities["tall"] for one in answers] == pytest.approx(as_released, abs=0.1)


def test_a_table_of_smoothed_measurements_gets_test_rows_on_its_own_scale():
    stored, path = read_arff(STORED / "v3/clinical.arff"), write_wfdb("low/r0", stored_heart(0))
    like = extract(path, like=STORED / "v3/clinical.arff")
    assert (like.attributes, like.provenance.recipe) == (
        stored.attributes,
        stored.provenance.recipe,
    )
    names = ["sokolow_lyon_mv", "V5_r_mv", "V2_s_mv", "qrs_ms"]
    old, smoothed, true = (
        table.to_pandas()[names].to_numpy()[0]
        for table in (
            stored,
            extract(path, "clinical", preprocess="smooth"),
            extract(path, "clinical"),
        )
    )
    np.testing.assert_array_equal(like.to_pandas()[names].to_numpy()[0], smoothed)
    np.testing.assert_allclose(smoothed, old, rtol=0.03)
    assert true[0] == pytest.approx(0.8 * (1 + 1.5), rel=0.02) != old[0]


def test_a_digitised_sheet_of_version_1_keeps_its_samples_and_its_verdict():
    header = Path(shutil.copytree(STORED / "digitised", "old"), "sheet.hea")
    reading = read_signal(header)
    stored = wfdb.rdrecord("old/sheet").p_signal.T
    is_stored = np.isfinite(stored)
    np.testing.assert_allclose(reading.mv[is_stored], stored[is_stored], atol=1e-6)
    assert (reading.status, reading.assumed) == ("ok", ["25 mm/s"])
    header.write_text(header.read_text() + "# Doubtful leads: V2\n# Reason: V2: it is flat\n")
    assert read_signal(header).reason == "V2: it is flat"
