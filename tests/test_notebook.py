import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ecg2arff import (
    Ecg2ArffError,
    FeatureExtractor,
    evaluate,
    extract,
    read_arff,
    select,
    smote,
    sweep_rf,
    train,
    write_arff,
    write_results,
)
from tests.builders import blobs, mixed_table
from tests.hospital import write_study

QUICK = {"trees": 5, "folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture
def table():
    options = {"target": "coin", "covariates": "age,sex", "meta": "site"}
    return extract(write_study("study"), "lenet", view="page", labels="study.csv", **options)


def test_a_frame_has_the_features_groups_study_columns_and_labels(table):
    frame = table.to_pandas()
    assert list(frame.columns[-5:]) == ["Age", "Sex", "group", "Site", "class"]
    assert frame.loc["10-1.png", ["Age", "Sex", "Site", "class"]].tolist() == [
        40,
        "M",
        "West",
        "heads",
    ]
    assert frame.groupby("group").size().tolist() == [2] * 12
    np.testing.assert_array_equal(frame.iloc[:, :500], table.X[:, :500])


def test_a_frame_scores_as_its_table_even_after_pandas_has_worked_on_it(table):
    frame = table.to_pandas()
    assert (
        sweep_rf(frame, by="site", **QUICK).results[0]["kappa"]
        == sweep_rf(table, **QUICK).results[0]["kappa"]
    )
    worked = (
        frame[frame["Site"] != "West"]
        .assign(decade=lambda rows: rows["Age"] // 10)
        .sample(frac=1, random_state=0)
    )
    sweep = sweep_rf(worked, leave_out="site", **QUICK)
    assert (sweep.features, sweep.patients, sweep.protocol, len(sweep.subgroups)) == (
        503,
        8,
        "strict",
        2,
    )
    assert train(pickle.loads(pickle.dumps(frame)), **QUICK).model.covariates[0].name == "Age"
    for changed in (worked, frame.assign(lenet_fc1_7=frame["lenet_fc1_7"] + 1)):
        with pytest.raises(Ecg2ArffError, match="does not record how its features were made"):
            train(changed, **QUICK)
    frame.attrs.clear()
    assert sweep_rf(frame, **QUICK).features == 502


def test_a_frame_does_not_forget_what_was_done_to_its_table():
    assert (
        sweep_rf(select(blobs(), method="su", top=2).table.to_pandas(), **QUICK).protocol == "leaky"
    )
    frame = smote(blobs()).to_pandas()
    assert sweep_rf(frame.reset_index(drop=True), **QUICK).protocol == "leaky"
    balanced = sweep_rf(frame.reset_index(), **QUICK)
    assert (balanced.protocol, balanced.recordings) == ("strict", 80)


def test_a_table_of_any_kinds_comes_back_from_its_frame():
    table = mixed_table()
    write_arff(table.to_pandas(), "again.arff")
    again = read_arff("again.arff")
    assert (again.attributes, again.class_attribute) == (table.attributes, table.class_attribute)
    np.testing.assert_array_equal(again.X, table.X)


def test_a_frame_of_ones_own(caplog):
    made = blobs()
    frame = pd.DataFrame(made.X).assign(
        label=made.y, patient=np.arange(80) // 4, ward=list("ab") * 40
    )
    frame["smoker"], frame["visits"] = made.X[:, 0] > 0, pd.array([1, None] * 40, "Int64")
    sweep = evaluate(frame[:60], test=frame[56:], by="ward", classifier="lda", **QUICK)
    assert (sweep.class_attribute, sweep.features, sweep.figures.recordings) == ("label", 8, 20)
    assert (sweep.protocol, len(sweep.subgroups)) == ("strict", 2)
    assert "Not learning from the text in ward" in caplog.text


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_groups_as_an_array_are_kept_together_and_not_written_down(kind):
    patients = np.array([f"secret{row // 4}" for row in range(80)])
    sweep = sweep_rf(blobs(), groups=kind(patients), **QUICK)
    assert not any(set(patients[s.train]) & set(patients[s.test]) for s in sweep.cv.splits)
    assert "secret" not in write_results(sweep, "out")[1].read_text()
    with pytest.raises(Ecg2ArffError, match="one value for each of the 80 rows"):
        sweep_rf(blobs(), groups=kind(patients[1:]), **QUICK)


def test_a_series_of_groups_goes_by_its_index():
    frame, patients = pd.DataFrame(blobs().X).assign(label=blobs().y), pd.Series(np.arange(80) // 4)
    shuffled = frame.sample(frac=1, random_state=0)
    for split in sweep_rf(shuffled, groups=patients, **QUICK).cv.splits:
        assert not set(shuffled.index[split.train] // 4) & set(shuffled.index[split.test] // 4)


def test_a_list_of_paths_keeps_its_order(table):
    paths = [Path("study", origin.path) for origin in table.origins][::-2]
    sheet = pd.read_csv("study.csv")
    listed = extract(
        iter(paths), "lenet", view="page", labels=["x", "y", None] * 4, groups=[1, 2] * 6
    )
    np.testing.assert_array_equal(listed.X, table.X[::-2, :500])
    assert (listed.labels[:3], listed.groups[:3].tolist()) == (["x", "y", None], [0, 1, 0])
    assert extract(paths, "lenet", labels=sheet, target="coin").labels == table.labels[::-2]


def test_the_extractor_is_a_transformer(table):
    frame = pd.DataFrame({"sheet": [f"study/{origin.path}" for origin in table.origins]}).iloc[
        [3, 3, 0, 5]
    ]
    features = clone(FeatureExtractor("lenet", view="page")).set_output(transform="pandas")
    found = features.fit_transform(frame)
    assert (list(found.columns), list(found.index)) == (
        [a.name for a in table.attributes[:500]],
        [3, 3, 0, 5],
    )
    np.testing.assert_array_equal(found, table.X[[3, 3, 0, 5], :500])
    pipeline = make_pipeline(features, LogisticRegression(C=100)).fit(frame["sheet"], list("aabb"))
    assert pickle.loads(pickle.dumps(pipeline)).predict(frame["sheet"].tolist()).tolist() == list(
        "aabb"
    )
    with pytest.raises(Ecg2ArffError, match="gone.png"):
        features.transform(["gone.png"])
