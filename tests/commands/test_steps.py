import csv
import json
from pathlib import Path

import pytest

from tests.builders import blobs, saved

CFS = ("--fitness", "cfs", "--jobs", "1")


def test_select_names_its_files_and_keeps_other_selections(run):
    path = saved(blobs(features=40))
    report = json.loads(run("select", path, *CFS, "--json").stdout)
    assert (report["rows"], report["held_out_rows"], report["features"]) == (60, 20, 40)
    assert "x0" in report["selected"]
    assert Path("arff_out/table-pso.convergence.png").is_file()
    run("select", path, *CFS)
    run("select", path, *CFS, "--seed", "2")
    assert sorted(file.name for file in Path("arff_out").glob("*.arff")) == [
        "table-pso-2.arff",
        "table-pso-2.test.arff",
        "table-pso.arff",
        "table-pso.test.arff",
    ]


def test_smote_balances_for_weka_and_marks_its_rows(run, weka):
    assert "Added 40 synthetic rows to 80" in run("smote", saved(blobs()), "-o", "b.arff").stdout
    assert list(weka.load("b.arff").attributeStats(6).nominalCounts) == [40, 40, 40]
    with Path("b.rows.csv").open() as file:
        assert [row["synthetic"] for row in csv.DictReader(file)] == ["0"] * 80 + ["1"] * 40


def test_held_out_rows_replace_only_held_out_rows(run, refused):
    path, mine = saved(blobs()), saved(blobs(seed=1), "mine.test.arff")
    assert "would overwrite mine.test.arff" in refused("select", path, *CFS, "-o", "mine.arff")
    run("smote", path, "-o", "mine.arff")
    assert mine.exists()
    for extra in ([], ["--seed", "2"], ["--holdout", "0"]):
        run("select", path, *CFS, *extra, "-o", "q.arff")
    assert not list(Path().glob("q.test.*"))


def test_test_sets_for_different_training_files_get_different_names(run, sheets):
    run("extract", sheets, "--net", "lenet", "-o", "all.arff")
    run("select", "all.arff", *CFS, "-o", "some.arff")
    for like in ("all.arff", "some.arff", "all.arff"):
        run("extract", sheets, "--like", like)
    assert len(list(Path("arff_out").glob("*.arff"))) == 2


def test_the_same_rows_under_other_labels_get_another_name(run):
    path = saved(blobs((10, 10, 10, 10)))
    for partner, rest in (("c1", "c2,c3"), ("c2", "c1,c3")):
        run("smote", path, "--merge", f"a=c0,{partner}", "--merge", f"b={rest}")
    assert len(list(Path("arff_out").glob("*.arff"))) == 2


def test_a_bare_sweep_passes_over_derived_files(run, sheets):
    run("extract", sheets, "--net", "lenet")
    run("smote", "arff_out/sheets-lenet-trace.arff")
    result = run("sweep-rf", "--trees", "2", "--folds", "2", "--repeats", "1", "--jobs", "1")
    assert "Using arff_out/sheets-lenet-trace.arff" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["smote", "a.arff", "-o", "a.arff"], "would overwrite the input"),
        (["smote", "a.arff", "-o", "a.test.arff"], "would overwrite the input"),
        (["select", "a.test.arff", "-o", "a.arff"], "would overwrite the input"),
        (["select", "a.arff", "-o", "b.txt"], "must end in .arff"),
        (["select", "table.arff", "--holdout", "1"], "takes a fraction below 1"),
        (["select", "table.arff", "--holdout", "0.001"], "too few rows"),
        (["smote", "table.arff", "--neighbors", "0"], "at least 1"),
    ],
)
def test_refusals(arguments, message, run, refused):
    run("select", saved(blobs()), *CFS, "-o", "a.arff")
    assert message in refused(*arguments)


def test_coinciding_selected_rows_are_not_dropped_as_copies(run, refused):
    table = blobs()
    table.X[:, 0] = table.y
    run("select", saved(table), "--method", "su", "--top", 1, "-o", "few.arff")
    options = ("--folds", 2, "--repeats", 1, "--jobs", 1)
    assert "Leaving out" not in run("sweep-rf", "few.arff", *options).stderr
    Path("few.test.rows.csv").unlink()
    assert ".rows.csv" in refused("sweep-rf", "few.arff", *options)
    Path("few.rows.csv").unlink()
    assert ".rows.csv" in refused("evaluate", "few.arff", "--test", "table.arff", *options)
