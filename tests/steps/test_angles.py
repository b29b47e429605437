"""170 and -175 degrees are neighbours, for SMOTE and for every linear classifier."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import circmean

from ecg2arff import Balancer, evaluate, smote, train
from ecg2arff.models.model import Model
from ecg2arff.recipe import Recipe
from ecg2arff.steps.smote import fill_missing
from ecg2arff.tables.from_frame import as_table
from ecg2arff.tables.schema import Provenance
from tests.builders import saved

QUICK = {"folds": 3, "repeats": 1, "trees": 10, "jobs": 1}


def apart(first, second):
    return np.abs(np.degrees(np.angle(np.exp(1j * np.radians(first - second)))))


def hearts(rows=90):
    """An extreme axis lies either side of 180, so no straight line parts it from a usual one."""
    random, is_extreme = np.random.default_rng(0), np.arange(rows) % 3 == 0
    axis = (180 * is_extreme + random.normal(0, 20, rows) + 180) % 360 - 180
    columns = {"qrs_ms": random.normal(90, 9, rows), "qrs_axis_deg": axis}
    frame = pd.DataFrame(columns | {"qt_ms": random.normal(400, 9, rows)}, dtype=np.float32)
    return frame.assign(label=np.where(is_extreme, "extreme", "usual"))


@given(st.integers(-180, 180), st.integers(0, 99))
def test_new_rows_and_filled_gaps_lie_among_their_class_wherever_it_points(centre, seed):
    own = (centre + np.random.default_rng(seed).uniform(-15, 15, (8, 1)) + 180) % 360 - 180
    X, y = np.vstack([own, np.zeros((30, 1))]), np.repeat([0, 1], [8, 30])
    made = Balancer(random_state=seed, angles=[0]).fit_resample(X, y)[0][38:]
    assert len(made) == 22 and apart(made, centre).max() <= 15 and np.abs(made).max() <= 180
    _, filled = fill_missing([], own, np.array([[np.nan]]), angles=[0])
    assert apart(filled.item(), circmean(own, 180, -180)) < 1e-6


def test_smote_knows_the_angles_of_a_table_by_their_names():
    frame = smote(hearts()).to_pandas()
    extreme = frame["qrs_axis_deg"][frame["label"] == "extreme"]
    assert len(extreme) == 60 and extreme.abs().min() > 110


@pytest.mark.parametrize("engine", ["fast", "sklearn", "weka"])
def test_linear_classifiers_part_axes_that_lie_either_side_of_180(engine):
    sweep = evaluate(hearts(), classifier="lda,svm,logistic", engine=engine, **QUICK)
    assert min(one["accuracy"] for one in sweep.results) > 0.97
    assert sweep.importances["attributes"][0].name == "qrs_axis_deg"


@pytest.mark.parametrize(
    ("classifier", "engine"), [("blocks", "fast"), ("svm", "fast"), ("logistic", "weka")]
)
def test_a_saved_model_does_so_too(classifier, engine, weka):
    recipe = Recipe("signal", "clinical", "clinical.v2", "pool", 0, 0)
    table = replace(as_table(hearts()), provenance=Provenance(recipe, "hearts", "", "train", ()))
    training = train(table, classifier=classifier, engine=engine, **QUICK)
    training.model.write(Path("m.safetensors"))
    X = np.float32([[90, axis, 400] for axis in (170, -175, 10)])
    assert Model.read(Path("m.safetensors")).probabilities(X).argmax(axis=1).tolist() == [0, 0, 1]
    if training.weka_model:
        Path("m.model").write_bytes(training.weka_model)
        in_weka = weka.distributions("m.model", saved(table))
        np.testing.assert_allclose(in_weka, training.model.probabilities(table.X), atol=1e-3)
