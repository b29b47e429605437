from dataclasses import fields, replace

import numpy as np
import pytest

from ecg2arff import ClassPlan, sweep_files, sweep_rf
from ecg2arff.engines import make_engine
from ecg2arff.engines.fast.engine import FastEngine
from ecg2arff.errors import DataError, OptionError
from ecg2arff.evaluation.runner import Runner
from ecg2arff.evaluation.settings import SweepSettings, forest_sizes
from ecg2arff.evaluation.splitters import Split
from ecg2arff.tables.groups import with_patients_named
from ecg2arff.tables.origins import Origin
from ecg2arff.tables.schema import Attribute
from tests.builders import blobs, table_of, text_file

QUICK = {"trees": [3, 8], "folds": 4, "repeats": 2, "jobs": 1}


@pytest.fixture
def folds_seen(monkeypatch):
    seen, grow = [], FastEngine.forest_probabilities
    monkeypatch.setattr(
        FastEngine,
        "forest_probabilities",
        lambda self, fold, *rest: seen.append(fold) or grow(self, fold, *rest),
    )
    return seen


def accuracy(sweep):
    return sweep.results[-1]["accuracy"]


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("10..100", range(10, 101, 10)),
        ("10..30:5", [10, 15, 20, 25, 30]),
        ("50, 10", [10, 50]),
        ("5..30,100", [5, 15, 25, 30, 100]),
        ("7", [7]),
    ],
)
def test_forest_sizes(text, sizes):
    assert forest_sizes(text) == tuple(sizes)


@pytest.mark.parametrize("text", ["", "0", "ten", "100..10", "1..9:0", "1..999999999:1", "10001"])
def test_bad_forest_sizes(text):
    with pytest.raises(OptionError, match="--trees"):
        forest_sizes(text)


def test_training_rows_are_balanced_and_test_rows_are_real(folds_seen):
    table = blobs()
    sweep = sweep_rf(table, **QUICK)
    for fold, split in zip(folds_seen, sweep.cv.splits, strict=True):
        np.testing.assert_array_equal(fold.X_test, table.X[split.test])
        assert np.bincount(fold.y_train).tolist() == [30] * 3


def test_changing_the_test_rows_changes_nothing_in_training(folds_seen):
    table = blobs()
    table.X[::7, 0] = np.nan
    test = sweep_rf(table, **QUICK).cv.splits[0].test
    table.X[test] += 1000
    sweep_rf(table, **QUICK)
    np.testing.assert_array_equal(folds_seen[0].X_train, folds_seen[8].X_train)


def test_the_result_does_not_depend_on_jobs(monkeypatch):
    alone = sweep_rf(blobs(), **QUICK).results
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    assert sweep_rf(blobs(), **QUICK | {"jobs": 2}).results == alone


def test_an_interrupted_sweep_resumes(folds_seen, monkeypatch):
    def interrupt(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep_rf(blobs(), **QUICK, progress=interrupt)
    resumed = sweep_rf(blobs(), **QUICK)
    assert len(folds_seen) == 8
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    assert resumed.results == sweep_rf(blobs(), **QUICK).results


def test_every_setting_that_a_fold_reads_is_in_its_key():
    """The settings are watched while folds run, so one that is added later is covered too."""
    read = set()

    class Watched(SweepSettings):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    names = [Attribute(f"net_pool_{number}") for number in range(6)]
    table, split = (
        replace(blobs(), attributes=tuple(names)),
        Split(1, 1, np.arange(60), np.arange(60, 80)),
    )
    engine, found = make_engine("sklearn"), set()
    for steps in ({"select": "pso", "heads": True}, {"select": "su", "classifiers": ["rf"]}):
        trial = Runner(table, engine, Watched([3], **steps))
        read.clear()
        trial(split)
        found |= read & {field.name for field in fields(SweepSettings)}
    assert found >= {"top", "threshold", "particles", "heads", "neighbors", "seed"}
    for name in found | {"engine"}:
        changed = SweepSettings()
        object.__setattr__(changed, name, "something else")
        assert Runner(table, engine, changed).key != Runner(table, engine, SweepSettings()).key, (
            name
        )


@pytest.mark.parametrize(
    "change",
    [{"smote": False}, {"neighbors": 2}, {"seed": 2}, {"trees": [3, 9]}, {"folds": 5}],
    ids=str,
)
def test_other_settings_do_not_reuse_folds(change, folds_seen):
    sweep_rf(blobs(), **QUICK)
    changed = sweep_rf(blobs(), **QUICK | change)
    assert len(folds_seen) == 8 + len(changed.cv.splits)


def test_copies_do_not_turn_noise_into_a_score():
    doubled = blobs((50, 50), signal=0).take(np.tile(np.arange(100), 2))
    options = {"trees": [25], "folds": 5, "repeats": 1, "jobs": 1}
    strict, loose = sweep_rf(doubled, **options), sweep_rf(doubled, groups="none", **options)
    assert (strict.protocol, loose.protocol) == ("strict", "ungrouped")
    assert accuracy(strict) < 0.65 < 0.8 < accuracy(loose)


@pytest.mark.parametrize("by_path", [True, False])
def test_a_groups_file_keeps_rows_together_when_classes_are_dropped(by_path):
    table = replace(
        blobs(), origins=tuple(Origin(f"a/{row}.png", f"{row:02}") for row in range(80))
    )
    lines = [f"{f'{row}.png' if by_path else row + 1};P{row // 4}" for row in range(80)]
    groups = text_file("\n".join([f"{'file' if by_path else 'row'};patient", *lines]), "groups.csv")
    sweep = sweep_rf(table, groups=groups, classes=ClassPlan(drop=["c1"]), **QUICK)
    patients = np.flatnonzero(table.y != 1) // 4
    for split in sweep.cv.splits:
        assert not set(patients[split.train]) & set(patients[split.test])


def test_numbers_as_a_spreadsheet_rewrites_them():
    groups = text_file("Row,Group\n1.0,007\n2E+00,7.0\n3,P1\n4,p1\n", "groups.csv")
    assert with_patients_named(blobs((2, 2)), groups).groups.tolist() == [0, 0, 1, 1]


def test_groups_by_path_need_the_side_file():
    with pytest.raises(DataError, match="no matching .rows.csv"):
        sweep_rf(blobs(), groups=text_file("path,group\na.png,1\n", "groups.csv"))


def test_unlabelled_rows_and_string_attributes_are_left_out_aloud(caplog):
    table = blobs()
    table.class_values[:5], table.X[:, 0] = np.nan, 0
    text = Attribute("file", "string", ("a.png",))
    sweep = sweep_rf(replace(table, attributes=(text, *table.attributes[1:])), **QUICK)
    assert (sum(sweep.class_counts.values()), sweep.features) == (75, 5)
    assert "5 rows whose class is ?" in caplog.text
    assert "string attributes, which a forest cannot use: file" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            replace(blobs(), class_attribute=Attribute("price")),
            "'price' is numeric.*NumericToNominal",
        ),
        (replace(blobs(), weights=np.full(80, 2.0)), "rows have weights"),
        (blobs((20,)), "every row is of the class 'c0'"),
        (replace(blobs(), class_values=np.full(80, np.nan)), "no labelled rows"),
        (blobs((3, 3)), "6 rows cannot fill 10 folds; use --folds 6"),
        (table_of(np.array([[1.0], [np.inf]]), [0, 1]), "'x0' holds Infinity"),
        (table_of(np.empty((2, 0)), [0, 1]), "no numeric or nominal attribute"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsuitable_tables_are_refused_before_any_file_is_swept(table, message, folds_seen):
    with pytest.raises(DataError, match=message):
        sweep_files([blobs(), table], jobs=1)
    assert not folds_seen


@pytest.mark.parametrize(
    ("name", "at_least"),
    [("glass", 0.65), ("soybean", 0.88), ("weather.numeric", 0.3), ("labor", 0.8), ("vote", 0.92)],
)
def test_wekas_sample_files(name, at_least, real_data):
    sweep = sweep_rf(real_data / f"arff/{name}.arff", trees=[20], repeats=1, jobs=1)
    assert accuracy(sweep) > at_least


def test_the_khan_features_score_what_the_reference_does(real_data):
    sweep = sweep_rf(real_data / "khan-vgg16.arff.gz", trees=[100], repeats=1)
    assert accuracy(sweep) == pytest.approx(0.768, abs=0.02)


def test_an_attribute_that_is_only_present_or_missing_survives_the_filling_of_gaps():
    y = (np.arange(60) % 3 == 0).astype(int)
    table = table_of(np.where(y, 0, np.nan)[:, None], y)
    table = replace(table, attributes=(Attribute("bought", "nominal", ("t",)),))
    assert sweep_rf(table, groups="none", **QUICK).figures.balanced_accuracy == 1
