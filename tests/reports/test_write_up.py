"""What a report gives to someone who writes a paper."""

import json
import shlex
import shutil
from pathlib import Path

import docx
import numpy as np
import pypdfium2
import pytest
from PIL import Image

from ecg2arff import ClassPlan, evaluate, evaluate_files, read_arff, write_results
from ecg2arff.evaluation.statistics.metrics import Scores
from ecg2arff.reports.sweep_methods import sweep_methods
from tests.builders import blobs, mixed_table, saved
from tests.hospital import write_study
from tests.reports.test_reports import Page, records

QUICK = {"folds": 3, "repeats": 2, "trees": 9, "jobs": 1}


def test_predictions_errors_importance_figures_and_word_tables():
    table = blobs((60, 40, 20), signal=7, classes=["a", "b\x01", "=c"])
    wrong = int(np.flatnonzero(table.y == 0)[0])
    table.class_values[wrong] = 1
    sweep = evaluate(table, classifier="lda,rf", **QUICK)
    write_results(sweep, "out")

    rows = records("out/predictions.csv")
    assert [row["path"] for row in rows] == [f"row {n + 1}" for n in range(120)]
    scores, expected = sweep.cv.scores[sweep.chosen], np.zeros((120, 3))
    for split, shares in zip(sweep.cv.splits, scores.probabilities, strict=True):
        expected[split.test] += shares / 2
    written = [[float(row[f"p_{label}"]) for label in table.classes] for row in rows]
    np.testing.assert_allclose(written, expected, atol=1e-6)
    assert Scores([table.y], [np.array(written)]).estimate("accuracy").mean > 0.95
    assert records("out/tables/errors.csv")[0]["Recording"] == f"row {wrong + 1}"

    importance = records("out/tables/importance.csv")
    assert {row["Attribute"] for row in importance[:3]} == {"x0", "x1", "x2"}
    assert (falls := [float(row["Importance"]) for row in importance]) == sorted(
        falls, reverse=True
    )
    (pair,) = json.loads(Path("out/results.json").read_text())["datasets"][0]["comparisons"]
    lda, forest = (one["accuracy"] for one in sweep.results)
    assert pair["difference_interval"][0] < pair["difference"] == pytest.approx(lda - forest)

    for png in Path("out/plots").glob("*.png"):
        assert Image.open(png).info["dpi"] == pytest.approx((300, 300), abs=0.1)
        pdf = png.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        text = pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()
        assert "made" not in text and ("x2" in text) == (png.stem == "importance")
    word = docx.Document("out/tables/tables.docx").tables[0]
    assert word.cell(1, 2).text.startswith(f"{100 * sweep.figures.accuracy:.1f} (")
    assert (
        records("out/tables/summary.csv")[0]["Accuracy %"] == f"{100 * sweep.figures.accuracy:.1f}"
    )


def test_several_files_give_one_table_of_features_by_classifiers():
    sweeps = evaluate_files([blobs(signal=6), blobs(signal=0)], classifier="lda,svm", **QUICK)
    write_results(sweeps, "out")
    strong, weak, *_ = records("out/tables/grid.csv")
    assert float(strong["SVM low"]) > float(weak["LDA high"])
    assert float(records("out/tables/comparison.csv")[1]["Gain on the first, points high"]) < 0


STEPS = {
    "SMOTE": {"smote": True},
    "swarm": {"select": "pso", "particles": 4, "iterations": 2},
    "correlation-based": {"select": "fcbf"},
    "set aside": {"holdout": 0.25},
    "forest": {"classifier": "rf"},
    "Bonferroni": {"classifier": "lda,svm,logistic"},
    "optimistic": {"protocol": "paper", "holdout": 0, "select": "su"},
    "labelled d": {"classes": ClassPlan(drop="d")},
    "1 attribute (x1)": {"ignore": "x1"},
}


@pytest.mark.parametrize("words", STEPS)
def test_the_methods_name_what_was_done_and_nothing_else(words):
    options = QUICK | {"classifier": "lda", "smote": False, "repeats": 1} | STEPS[words]
    found = sweep_methods(evaluate(mixed_table(), **options))
    text = " ".join([*found.paragraphs, *found.references])
    assert [one for one in STEPS if one in text] == [words]
    assert "Weka" not in text and "3-fold cross-validation, run once" in text
    assert all(f"[{number + 1}]" in text for number in range(len(found.references)))


def test_the_commands_in_a_report_repeat_it_from_the_sheets(run):
    write_study("study", range(16))
    shutil.copy("study/0-0.png", "study/copy.png")
    Path("study/torn.png").write_bytes(b"no picture")
    with Path("study.csv").open("a") as sheet:
        sheet.write(
            "".join(f"{name}.png,MRN77000,,,20,F,North,heads,Normal\n" for name in ("copy", "torn"))
        )
    study = ("--labels", Path("study.csv").absolute(), "--target", "Diagnoses=Old MI", "--skip-bad")
    run(
        "extract",
        "study",
        "--net",
        "lenet",
        *study,
        "--covariates",
        "age",
        "--meta",
        "site",
        "-o",
        "a.arff",
    )
    run("select", "a.arff", "--method", "fcbf", "--seed", 3, "-o", "b.arff")
    run("evaluate", "b.arff", "--classifier", "lda", "--folds", 3, "--repeats", 1, "-o", "out")
    text, first = Path("out/methods.md").read_text(), Path("out/predictions.csv").read_text()
    for words in (
        "33 ECG images",
        "1 file could not be read",
        "32 distinct recordings from 16 patients",
        "'Old MI'",
        "28 x 28",
    ):
        assert words in text and words in Page("out/report.html").text
    assert str(Path.cwd()) not in text + Path("b.arff").read_text()
    assert first.startswith("path,Age,Site,label,") and "MRN" not in first + text

    columns = read_arff("b.arff").attributes
    for path in [*Path().glob("[ab].*"), Path("out/predictions.csv")]:
        path.unlink()
    commands = [shlex.split(line) for line in text.splitlines() if line.startswith("    ecg2arff")]
    assert [words[1] for words in commands] == ["extract", "select", "evaluate"]
    for words in commands:
        run(*words[1:])
    assert (read_arff("b.arff").attributes, Path("out/predictions.csv").read_text()) == (
        columns,
        first,
    )


def test_users_text_stays_text_in_the_methods():
    table = blobs(classes=["<img src=x>", "[a](b)", "*c*\n# d"])
    write_results(evaluate(saved(table), classifier="lda", **QUICK), "out")
    assert (
        r"\<img src=x\> (40), [a\](b) (25) and \*c\*\\n# d (15)"
        in Path("out/methods.md").read_text()
    )
