import numpy as np
import pytest

from ecg2arff import ClassPlan, extract, smote, sweep_rf
from ecg2arff.classes import KHAN_CLASSES, can_agree, in_words
from ecg2arff.errors import OptionError
from tests.builders import blobs, mixed_table, write_sheets


def khan():
    return blobs((5, 4, 3, 2, 1), classes=KHAN_CLASSES)


@pytest.mark.parametrize(
    ("plan", "counts"),
    [
        (ClassPlan(2), {"covid": 5, "normal": 4}),
        (ClassPlan(3), {"covid": 5, "normal": 4, "other": 6}),
        (ClassPlan(5), dict(zip(KHAN_CLASSES, (5, 4, 3, 2, 1), strict=True))),
        (ClassPlan(3, drop=["covid"]), {"normal": 4, "other": 6}),
        (
            ClassPlan(merge={"mi": ["mi_history"]}, drop=["covid", "normal"]),
            {"abnormal_heartbeat": 3, "mi": 3},
        ),
    ],
)
def test_plans(plan, counts):
    assert list(khan().with_classes(plan).class_counts.items()) == list(counts.items())


def test_rows_keep_their_features():
    table = khan()
    np.testing.assert_array_equal(table.with_classes(ClassPlan(2)).X, table.X[table.y < 2])


def test_a_three_class_file_gives_two_classes_but_not_five():
    three = khan().with_classes(ClassPlan(3))
    assert three.with_classes(ClassPlan(2)).classes == ("covid", "normal")
    with pytest.raises(OptionError, match="--classes 5 needs the Khan classes"):
        three.with_classes(ClassPlan(5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": 3}, "needs the Khan classes"),
        ({"drop": ["c9"]}, "no class c9; the classes are c0, c1, c2"),
        ({"drop": ["c0", "c1", "c2"]}, "leaves no class"),
        ({"drop": ["c0"], "merge": {"x": ["c0", "c1"]}}, "c0 more than once"),
    ],
)
def test_plans_that_do_not_fit(options, message):
    with pytest.raises(OptionError, match=message):
        blobs().with_classes(ClassPlan(**options))


def test_another_attribute_as_the_class():
    table = mixed_table()
    swapped = table.with_class_attribute("colour")
    assert swapped.classes == ("red", "green", "blue")
    np.testing.assert_array_equal(swapped.class_values, table.X[:, 4])
    np.testing.assert_array_equal(swapped.X[:, 4], table.class_values)


def test_findings_agree_if_one_original_class_gives_both():
    three, five, merged = [ClassPlan(3)], [], [ClassPlan(merge={"infarct": ["mi", "mi_history"]})]
    assert can_agree([("other", three), ("mi", five), ("infarct", merged)])
    assert not can_agree([("normal", three), ("mi", five)])
    assert not can_agree([("abnormal_heartbeat", five), ("infarct", merged)])
    assert (in_words("mi_history", five), in_words("other", five)) == (
        "Past myocardial infarction",
        "other",
    )


def test_a_task_is_a_number_and_a_plan_reaches_the_held_out_rows():
    folder = write_sheets("khan", {"covid": 6, "normal": 6, "mi": 4, "mi_history": 4})
    table, expected = extract(folder, "lenet"), {"covid": 6, "normal": 6, "other": 8}
    assert extract(folder, "lenet", classes=3).class_counts == expected
    assert sweep_rf(table, classes=3, trees=3, folds=2, repeats=1, jobs=1).class_counts == expected
    parted = smote(table, holdout=0.5).with_classes(2)
    assert parted.held_out.class_counts == {"covid": 3, "normal": 3}
    assert sweep_rf(parted, trees=3, folds=2, repeats=1, jobs=1).classes == ("covid", "normal")
