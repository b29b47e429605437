import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from ecg2arff import Ecg2ArffError, evaluate, extract, select, sweep_rf
from tests.builders import blobs, mixed_table, saved
from tests.hospital import write_study

QUICK = {"trees": 10, "folds": 4, "repeats": 2, "jobs": 1}


def at_sites(table, sites, patients=None):
    columns = [{"Site": site, "age": str(20 + row % 60)} for row, site in enumerate(sites)]
    names = [(f"p.{name}",) for name in patients or range(len(table))]
    groups = [f"g{row}" for row in range(len(table))]
    return replace(
        table, origins=table.origins.changed(columns=columns, patients=names, group=groups)
    )


def answers(sweep):
    scores = sweep.headline.scores[sweep.chosen]
    rows = np.concatenate([split.test for split in sweep.headline.splits])
    return rows, np.concatenate(scores.truths), np.concatenate(scores.probabilities).argmax(axis=1)


@pytest.mark.parametrize("options", [{"by": "site"}, {"leave_out": "site"}], ids=str)
def test_each_subgroups_scores_are_scikit_learns_on_its_rows(options):
    sites = np.array(["b10"] * 50 + ["b9"] * 20 + ["B9 "] * 10)
    sweep = sweep_rf(at_sites(blobs(), sites.tolist()), **options, **QUICK)
    rows, truth, called = answers(sweep)
    assert [(one.value, one.figures.recordings) for one in sweep.subgroups] == [
        ("b9", 30),
        ("b10", 50),
    ]
    for one in sweep.subgroups:
        is_in = (sites[rows] == "b10") == (one.value == "b10")
        assert one.figures.accuracy == pytest.approx(accuracy_score(truth[is_in], called[is_in]))
        assert one.figures.balanced_accuracy == pytest.approx(
            balanced_accuracy_score(truth[is_in], called[is_in])
        )
    assert sweep.figures.accuracy == pytest.approx(accuracy_score(truth, called))


def test_a_left_out_sites_patients_stay_out_of_training(caplog):
    sites, patients = np.array([*"abc" * 26, "", ""]), np.arange(80) % 50
    sweep = sweep_rf(
        at_sites(blobs(), sites.tolist(), patients.tolist()), leave_out="site", **QUICK
    )
    assert "Leaving out 2 rows whose site is unknown" in caplog.text
    assert [split.name for split in sweep.cv.splits] == ["a", "b", "c"]
    for split in sweep.cv.splits:
        assert split.test.tolist() == np.flatnonzero(sites == split.name).tolist()
        strangers = ~np.isin(patients[:78], patients[split.test])
        assert split.train.tolist() == np.flatnonzero(strangers).tolist()


def test_a_class_that_a_site_gives_away_scores_well_in_folds_and_not_across_sites():
    table = blobs((40, 40), signal=0)
    sites = 2 * table.y + np.arange(80) % 2
    table.X[:] += 6 * np.eye(6, dtype=np.float32)[sites]
    table = at_sites(table, list(map(str, sites)))
    assert sweep_rf(table, **QUICK).figures.accuracy > 0.9
    assert sweep_rf(table, leave_out="site", **QUICK).figures.accuracy < 0.6


def test_many_numbers_are_cut_into_bands_and_an_attribute_serves_as_a_column():
    sweep = sweep_rf(at_sites(blobs(), ["a"] * 80), by=["age"], **QUICK)
    assert [one.value for one in sweep.subgroups] == [
        "20 to 29",
        "30 to 39",
        "40 to 59",
        "60 to 79",
    ]
    by_colour = sweep_rf(mixed_table(), by="colour", ignore="colour", **QUICK)
    assert [one.value for one in by_colour.subgroups] == ["blue", "green", "red", "?"]
    assert by_colour.features == sweep_rf(mixed_table(), leave_out="colour", **QUICK).features == 5


def test_features_selected_across_sites_are_not_strict_for_any():
    table = select(at_sites(blobs(), list("ab" * 40)), method="su", top=3).table
    assert sweep_rf(table, by="site", **QUICK).protocol == "strict"
    across = sweep_rf(table, leave_out="site", **QUICK)
    assert (across.protocol, across.figures.recordings) == ("leaky", 80)


def test_ignored_attributes_count_as_if_the_file_lacked_them():
    table = blobs(features=12)
    ignoring = sweep_rf(table, ignore=["X1*", "x3"], **QUICK)
    lacking = sweep_rf(table.take_columns(np.array([0, 2, 4, 5, 6, 7, 8, 9])), **QUICK)
    assert ignoring.results == lacking.results


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "ward"}, "no column 'ward', only Site, age; extract with --meta ward"),
        ({"by": "patient_id"}, "identifies patients"),
        ({"leave_out": "site"}, "at least two values"),
        ({"leave_out": "age", "holdout": 0.2}, "does not go with --holdout"),
        ({"leave_out": "age", "test": blobs(seed=1)}, "without --holdout or --leave-out"),
        ({"by": "site", "protocol": "paper"}, "knows no subgroups"),
        ({"ignore": "y*"}, "fits no attribute; there are x0"),
        ({"ignore": "*"}, "no numeric or nominal attribute"),
    ],
)
def test_unfit_options_are_refused(options, message):
    with pytest.raises(Ecg2ArffError, match=re.escape(message)):
        evaluate(at_sites(blobs(), ["a"] * 80), **options, **QUICK)


def test_the_report_has_a_row_a_site_and_the_baseline_on_the_same_splits(run):
    from PIL import Image

    folder = write_study("study", range(24))
    for path in folder.iterdir():  # at the first site alone, the page's size gives the label away
        patient = int(path.stem.partition("-")[0])
        if patient // 4 % 3 == 0 and patient % 2:
            Image.open(path).resize((200, 64)).save(path)
    Path("study.csv").write_text(Path("study.csv").read_text().replace("West", "=<i>West"))
    path = saved(extract(folder, "lenet", labels="study.csv", target="coin", meta="site,sex"))
    arguments = ("--trees", 5, "--jobs", 1, "--leave-out", "site", "--by", "sex", "-o", "out")
    assert "site North" in run("sweep-rf", path, *arguments).stdout
    found = json.loads(Path("out/results.json").read_text())
    assert [(one["column"], one["value"], one["recordings"]) for one in found["subgroups"]] == [
        *(("site", site, 16) for site in ("=<i>West", "North", "South")),
        *(("sex", sex, 24) for sex in "FM"),
    ]
    assert [one["no_trace"]["accuracy"] for one in found["subgroups"][:3]] == [0.5] * 3
    assert found["datasets"][0]["no_trace"]["file"]["accuracy"] > 0.55
    assert found["datasets"][0]["no_trace_on_same_splits"]["accuracy"] == 0.5
    assert "site =&lt;i&gt;West" in Path("out/report.html").read_text()
    assert all(
        Path("out", name).exists() for name in ("tables/subgroups.csv", "plots/subgroups.png")
    )
