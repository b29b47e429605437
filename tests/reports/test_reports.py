import base64
import csv
import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ecg2arff import sweep_files, sweep_rf, write_results
from ecg2arff.evaluation.statistics.comparison import corrected_t_test
from ecg2arff.reports.export import latex
from ecg2arff.reports.sweep_tables import comparison_table
from ecg2arff.reports.tables import Number, ResultTable
from tests.builders import blobs, saved

QUICK = {"trees": [1, 3, 25], "folds": 4, "repeats": 3, "jobs": 1}
PLOTS = ("boxplot", "confusion", "roc", "importance", "calibration")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def records(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_p_values_equal_those_of_wekas_tester(weka):
    # Among many noise features, one random tree is clearly worse than a forest.
    sweep = sweep_rf(blobs((121, 80, 42), features=60, signal=3), **QUICK)
    write_results(sweep, "out")
    tester, results = weka.tester("out/experimenter.arff")
    sizes = [int(str(tester.getResultsetName(i)).split("-I ")[1].split("'")[0]) for i in range(3)]
    column = results.attribute("Percent_correct").index()
    for index, trees in enumerate(sizes):
        best = sizes.index(sweep.cv.best)
        theirs = tester.calculateStatistics(results.instance(0), index, best, column)
        assert sweep.cv.p_values[trees] == pytest.approx(theirs.differencesProbability, abs=1e-9)
        assert theirs.xStats.mean == pytest.approx(
            100 * sweep.cv.scores[trees].estimate("accuracy").mean
        )
    assert sweep.cv.p_values[1] < 0.05 < sweep.cv.p_values[sweep.cv.recommended]
    assert all(p <= 0.05 for trees, p in sweep.cv.p_values.items() if trees < sweep.cv.recommended)


def test_differences_without_scatter():
    splits = sweep_rf(blobs(), **QUICK).cv.splits
    scores = np.linspace(0.5, 0.9, len(splits))
    assert corrected_t_test(scores, scores, splits) == 1
    assert corrected_t_test(scores, scores + 0.1, splits) == 2 * 0.5 ** len(splits)  # a sign test


def test_the_report_is_self_contained_and_complete(run):
    path = saved(blobs(classes=["<script>alert(1)</script>", "=a", "_$b^$"]), "a & <b>.arff")
    run(
        "sweep-rf",
        path,
        "--trees",
        "2,5",
        "--repeats",
        "1",
        "--jobs",
        "1",
        "--holdout",
        "-o",
        "out",
    )
    page = Page("out/report.html")
    assert not page.tags & {"script", "b"}
    assert all(address.startswith("data:") for address in page.addresses)
    pictures = [base64.b64decode(a.partition(",")[2]) for a in page.addresses if "png" in a[:20]]
    assert [Image.open(io.BytesIO(picture)).format for picture in pictures] == ["PNG"] * 5
    for text in (
        "<script>alert(1)</script>",
        "ecg2arff sweep-rf 'a & <b>.arff' --trees 2,5 --repeats 1 --jobs 1 --holdout -o out",
        "Always the largest class",
        "Hold-out, 20 rows",
        "scikit-learn",
        "seed=1",
    ):
        assert text in page.text
    assert {file.name for file in Path("out/plots").iterdir()} - {"captions.txt"} == {
        f"{name}.{kind}" for name in PLOTS for kind in ("png", "pdf")
    }

    dataset = json.loads(Path("out/results.json").read_text())["datasets"][0]
    _, baseline, held_out = records("out/tables/summary.csv")
    assert float(baseline["Accuracy %"]) == pytest.approx(50)
    assert float(held_out["Accuracy %"]) == pytest.approx(
        100 * dataset["holdout"]["accuracy"], abs=0.05
    )
    confusion = records("out/tables/confusion.csv")
    assert confusion[1]["True class"] == "'=a"
    totals = [sum(float(v) for k, v in row.items() if k.startswith("Called")) for row in confusion]
    assert totals == pytest.approx([30, 19, 11], abs=0.15)


def test_paper_numbers_carry_their_label_everywhere():
    sweep = sweep_rf(blobs(), protocol="paper", **QUICK)
    write_results(sweep, "out")
    texts = [
        path
        for path in Path("out").rglob("[!.]*.*")
        if path.suffix not in (".png", ".pdf", ".docx")
    ]
    assert len(texts) == 21
    assert [path for path in texts if "paper" not in path.read_text(encoding="utf-8")] == []
    assert {record["protocol"] for record in sweep.results} == {"paper"}
    assert (
        Path("out/report.html").read_text(encoding="utf-8").count('(paper, NOT strict)." width')
        == 5
    )


def test_files_are_paired_only_when_rows_and_folds_are_the_same():
    strong, weak, other = blobs(signal=5), blobs(signal=0), blobs(signal=5, seed=1)
    sweeps = sweep_files([strong, weak, other], **QUICK)
    first, paired, unpaired = (row[-1].value for row in comparison_table(sweeps).rows)
    assert np.isnan([first, unpaired]).all()
    assert paired < 0.01
    write_results(sweeps, "out")
    assert "The files compared" in Page("out/report.html").text
    assert len(records("out/tables/comparison.csv")) == 3

    Path("out/plots/mine.png").touch()
    write_results(sweeps[0], "out")
    assert {file.stem for file in Path("out/plots").iterdir()} == {*PLOTS, "captions", "mine"}


def test_latex_keeps_text_as_text():
    table = ResultTable(
        "t", "50% of a_b", ["Class", "x"], [["[1]\\input{x} & $y", Number(1, 1, 0.25)]]
    )
    lines = latex(table).splitlines()
    assert r"\caption{50\% of a\_b.}" in lines
    assert r"{[}1]\textbackslash{}input\{x\} \& \$y & 1.0$\pm$0.2 \\" in lines
