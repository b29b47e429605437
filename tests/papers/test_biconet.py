import json
from pathlib import Path

import pytest

from ecg2arff import read_arff
from ecg2arff.classes import KHAN_CLASSES
from tests.builders import write_sheets

SMALL = ("--net", "lenet", "--per-class", 16, "--jobs", 1, "--json")


@pytest.fixture
def khan():
    return write_sheets("khan", dict.fromkeys(KHAN_CLASSES, 18))


def test_heads_on_noise_score_high_under_the_paper_protocol_only(run, khan):
    records = json.loads(run("reproduce", "biconet", khan, "--classes", 3, *SMALL).stdout)[
        "experiments"
    ]
    assert [(r["scenario"], r["classifier"]) for r in records] == [
        *((s, c) for s in ("I", "II", "III", "IV") for c in ("lda", "svm", "rf")),
        ("V", "vote"),
    ]
    assert [records[row]["strict"]["features"] for row in (0, 3, 6)] == [3, 16, 19]
    vote = records[-1]
    assert vote["published_percent"]["cv"] == 91.73
    assert (vote["paper"]["protocol"], vote["strict"]["protocol"]) == ("paper", "strict")
    assert vote["strict"]["accuracy"] < 0.55 < 0.8 < vote["paper"]["accuracy"]
    assert (
        list(read_arff("arff_out/khan-biconet/3class/paper.arff").class_counts.values()) == [16] * 3
    )
    assert Path("arff_out/khan-biconet/3class/scenario-IV/strict/report.html").is_file()


def test_fully_tuned_nets_are_strict_only_on_held_out_sheets(run, khan, monkeypatch):
    monkeypatch.setattr("ecg2arff.papers.biconet.write_results", lambda *arguments: None)
    options = ("--classes", 2, "--tune", "full", "--epochs", 1)
    records = json.loads(run("reproduce", "biconet", khan, *options, *SMALL).stdout)["experiments"]
    assert {(r["paper"]["scored_on"], r["strict"]["scored_on"]) for r in records} == {
        ("cross-validation", "holdout")
    }
    assert {r["strict"]["protocol"] for r in records} == {"strict"}
    assert len(read_arff("arff_out/khan-biconet/2class/strict.arff").held_out) == 8
