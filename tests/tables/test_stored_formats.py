"""Files from every released format must keep opening whole."""

from pathlib import Path

from ecg2arff import ClassPlan, extract, read_arff, sweep_rf
from tests.builders import write_sheets

VERSION_1 = Path(__file__).parents[1] / "stored/v1/chained.arff"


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
