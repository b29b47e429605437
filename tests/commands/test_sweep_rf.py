import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ecg2arff.datasets import synthetic
from tests.builders import blobs, saved, text_file, write_picture, write_sheets

QUICK = ("--trees", "2,5", "--folds", "3", "--repeats", "2", "--jobs", "1")


def fold_rows(folder):
    with Path(folder, "folds.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_json_csv_and_plot_tell_one_story(run):
    report = json.loads(run("sweep-rf", saved(blobs()), *QUICK, "--json").stdout)
    assert report["protocol"] == "strict"
    assert [result["trees"] for result in report["results"]] == [2, 5]
    rows = fold_rows("arff_out/table-sweep")
    assert len(rows) == 2 * 3 * 2
    for result in report["results"]:
        mine = [row for row in rows if row["trees"] == str(result["trees"])]
        for metric in ("accuracy", "balanced_accuracy", "kappa", "specificity", "auc"):
            assert result[metric] == pytest.approx(np.mean([float(row[metric]) for row in mine]))
        recalls = [float(row["sensitivity_c2"]) for row in mine]
        assert result["per_class"]["c2"]["sensitivity"] == pytest.approx(np.mean(recalls))
    assert Image.open("arff_out/table-sweep/plots/boxplot.png").width > 800


def test_the_table_shows_labels_as_they_are(run):
    table = blobs(classes=["[bold]a", "$x^$", "=1+1\x1b[31m"])
    output = run("sweep-rf", saved(table, "$a_$.arff"), *QUICK).stdout
    assert all(text in output for text in ("[bold]a", "$x^$", "=1+1\\x1b[31m", "Kappa", "AUC"))


def test_without_a_file_it_takes_the_newest_training_file(run, refused, sheets):
    assert "run ecg2arff extract first" in refused("sweep-rf")
    run("extract", write_sheets("older", {"a": 3, "b": 3}), "--net", "lenet")
    run("extract", sheets, "--net", "lenet")
    run("extract", write_sheets("test", {"mi": 2}), "--like", "arff_out/sheets-lenet-trace.arff")
    run("extract", write_picture("flat/1.png").parent, "--net", "lenet")
    saved(blobs(), "arff_out/foreign.arff")
    assert "Using arff_out/sheets-lenet-trace.arff" in run("sweep-rf", *QUICK).stderr


def test_another_sweep_gets_another_folder(run):
    for extra in ([], [], ["--no-smote"]):
        run("sweep-rf", saved(blobs()), *QUICK, *extra)
    assert sorted(path.name for path in Path("arff_out").iterdir()) == [
        "table-sweep",
        "table-sweep-2",
    ]


def test_several_files_of_one_name_stay_apart(run):
    files = saved(blobs(), "a/t.arff"), saved(blobs(seed=1), "b/t.arff")
    run("sweep-rf", *files, *QUICK, "--merge", "rest=c1,c2", "-o", "out")
    rows = fold_rows("out")
    assert {row["dataset"] for row in rows} == {"t (1)", "t (2)"}
    assert "auc_rest" in rows[0]


def test_split_copies_are_not_called_strict(run):
    path = saved(blobs().take(np.tile(np.arange(80), 2)))
    assert "NOT strict" in run("sweep-rf", path, *QUICK, "--groups", "none", "-o", "out").stdout
    assert {row["protocol"] for row in fold_rows("out")} == {"ungrouped"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.arff"], "bad.arff, line 1"),
        (["--holdout", "table.arff"], "name files before --holdout"),
        (["absent.arff"], "does not exist"),
        (["table.arff", "--trees", "many"], "write 10..100"),
        (["table.arff", "--folds", "1"], "at least 2"),
        (["table.arff", "--repeats", "99999"], "from 1 to 1,000"),
        (["table.arff", "--classes", "3"], "needs the Khan classes"),
        (["table.arff", "--groups", "absent.csv"], "absent.csv: No such file"),
        (["table.arff", "--class-attribute", "x0"], "'x0' is numeric"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, refused):
    saved(blobs())
    text_file("hello", "bad.arff")
    assert message in refused("sweep-rf", *arguments)


def test_synthetic_sheets_are_called_synthetic_everywhere(run, weka, monkeypatch):
    for rhythm in synthetic._SHEETS_A_CLASS:
        monkeypatch.setitem(synthetic._SHEETS_A_CLASS, rhythm, 4)
    demo = run("demo", "--net", "lenet", "--jobs", "1")
    assert "SYNTHETIC" in demo.stdout
    assert all("synthetic" in path.name for path in Path("arff_out").iterdir())
    assert "SYNTHETIC" in run("extract", "--net", "lenet", "-o", "plain.arff").stderr
    resaved = weka.save(weka.load("plain.arff"), "resaved.arff")
    assert json.loads(run("sweep-rf", resaved, *QUICK, "--json").stdout)["synthetic_sheets"]
    assert "SYNTHETIC" in fold_rows("arff_out/synthetic-resaved-sweep")[0]["dataset"]
