"""Other people's ARFF files: what is predicted, and from what."""

from dataclasses import replace

import numpy as np
import pytest

from ecg2arff import Ecg2ArffError, evaluate, select, smote, sweep_rf
from ecg2arff.tables.schema import Attribute
from tests.builders import blobs, saved, table_of, text_file

QUICK = {"trees": 15, "folds": 4, "repeats": 2, "jobs": 1}
ROWS = np.arange(80)


def sorted_noise(name, column):
    noise = np.random.default_rng(0).normal(size=(80, 3))
    table = table_of(np.column_stack([column, noise]), ROWS // 40)
    return replace(table, attributes=(Attribute(name), *table.attributes[1:]))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("n", ROWS + 1),
        ("n", 80 - ROWS),
        ("n", ROWS**2),
        ("n", 300 - 3 * ROWS),
        ("n", np.where(ROWS == 9, np.nan, ROWS - (ROWS == 50))),
        ("ecg_id", 1000 * (ROWS // 40) + ROWS * 7 % 40),
        ("Patient ID", ROWS // 4),
    ],
)
def test_a_number_that_names_rows_is_left_out_and_named(name, column, caplog):
    sweep = sweep_rf(sorted_noise(name, column), **QUICK)
    assert (sweep.features, sweep.figures.accuracy < 0.65) == (3, True)
    assert f"only number rows or patients: {name}" in caplog.text
    if "Patient" in name:
        assert all(not set(column[s.train]) & set(column[s.test]) for s in sweep.cv.splits)


def test_a_measurement_that_parts_the_classes_is_kept():
    age = 30 + 30 * (ROWS // 40) + ROWS * 7 % 25
    assert sweep_rf(sorted_noise("age", age), **QUICK).figures.accuracy > 0.9


@pytest.mark.parametrize("count", [2, -2])
def test_a_meka_file_needs_a_choice_and_loses_its_other_labels(count, run):
    random = np.random.default_rng(0)
    labels, features = random.integers(0, 2, 60), random.normal(size=60)
    declared = ["mi {0,1}", "af {0,1}", "x numeric"]
    rows = [[label, label, x] for label, x in zip(labels, features, strict=True)]
    order = (0, 1, 2) if count > 0 else (2, 0, 1)
    lines = [f"@relation 'ecg: -C {count}'", *(f"@attribute {declared[i]}" for i in order), "@data"]
    path = text_file("\n".join(lines + [",".join(str(row[i]) for i in order) for row in rows]))
    with pytest.raises(Ecg2ArffError, match="labels mi, af; choose one with --class-attribute"):
        sweep_rf(path, **QUICK)
    sweep = sweep_rf(path, class_attribute="mi", **QUICK)
    assert (sweep.features, sweep.figures.accuracy < 0.7) == (1, True)
    selected = saved(select(path, class_attribute="af", method="su", top=1).table, "su.arff")
    assert "predicting 'af'" in run("sweep-rf", selected, "--repeats", 1, "--jobs", 1).stdout


def test_a_numeric_class_of_two_values_is_two_classes_and_advice_for_more_works(weka):
    def numeric(values, name):
        X = np.random.default_rng(len(values)).normal(size=(len(values), 2))
        table = replace(table_of(X, ROWS[: len(X)]), class_attribute=Attribute("label"))
        return saved(replace(table, class_values=np.array(values, float)), name)

    training, test = numeric([-1, 1, np.nan] * 20, "two.arff"), numeric([1] * 5, "one.arff")
    sweep = evaluate(training, test=test, classifier="lda", folds=2, jobs=1)
    assert sweep.class_counts == {"-1": 20, "1": 25}
    for values, name, options in (
        (ROWS % 3, "NumericToNominal", ("-R", "last")),
        (ROWS / 7, "Discretize", ("-R", "last", "-B", "3", "-unset-class-temporarily")),
    ):
        with pytest.raises(Ecg2ArffError, match=name):
            sweep_rf(path := numeric(values, f"{name}.arff"), **QUICK)
        filtered = weka.filtered(path, f"weka.filters.unsupervised.attribute.{name}", *options)
        assert len(sweep_rf(weka.save(filtered, "nominal.arff"), **QUICK).classes) == 3


@pytest.mark.parametrize("kind", ["nominal", "string"])
def test_test_rows_of_a_training_patient_are_left_out(kind):
    def of_patients(first):
        table = table_of(np.random.default_rng(first).normal(size=(80, 2)), ROWS % 2)
        table.X[:, 0] = ROWS // 8
        names = tuple(f"{'Ann  ' if first else 'ann '}{first + number}" for number in range(10))
        attributes = (Attribute("patient", kind, names), table.attributes[1])
        return saved(replace(table, attributes=attributes), f"{first}.arff")

    sweep = evaluate(of_patients(0), test=of_patients(7), classifier="lda", folds=2, jobs=1)
    assert (sweep.protocol, sweep.figures.recordings) == ("strict", 56)


def test_rows_of_two_derived_files_are_not_taken_for_copies_by_their_numbers():
    training, test = (saved(smote(blobs(seed=seed)), f"{seed}.arff") for seed in (0, 1))
    assert evaluate(training, test=test, classifier="lda", folds=2, jobs=1).recordings == 160
