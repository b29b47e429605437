import csv
import json
from pathlib import Path

import pytest

from ecg2arff import read_arff
from ecg2arff.classes import KHAN_CLASSES
from ecg2arff.engines.sklearn_engine import SklearnEngine
from tests.builders import write_sheets

SMALL = ("--net", "lenet", "--classes", "3", "--repeats", "1", "--fitness", "cfs", "--jobs", "1")


@pytest.fixture
def khan():
    return write_sheets("khan", dict.fromkeys(KHAN_CLASSES, 8))


def test_both_protocols_run_side_by_side_and_resume(run, khan, monkeypatch):
    result = run("reproduce", "forest", khan, *SMALL)
    assert result.stderr.startswith("40 sheets will take")
    assert "81.53" in result.stdout

    folder = Path("arff_out/khan-forest")
    first, second = json.loads((folder / "reproduction.json").read_text())["experiments"]
    scored = [
        (e[k]["protocol"], e[k]["scored_on"]) for e in (first, second) for k in ("paper", "strict")
    ]
    assert scored == [
        ("paper", "cross-validation"),
        ("strict", "cross-validation"),
        ("paper", "cross-validation"),
        ("strict", "holdout"),
    ]
    with (folder / "tables/accuracy.csv").open() as file:
        row = list(csv.DictReader(file))[1]
    assert float(row["Strict %"]) == pytest.approx(100 * second["strict"]["accuracy"])
    selected = read_arff(folder / "lenet-3class-B/lenet-3class-B-strict.arff")
    assert (len(selected), len(selected.held_out)) == (30, 10)
    assert len(selected.attributes) == second["strict"]["features"] < 500
    assert (folder / "lenet-3class-B/paper/report.html").is_file()

    monkeypatch.delattr(SklearnEngine, "forest_probabilities")
    again = json.loads(run("reproduce", "forest", khan, *SMALL, "--json").stdout)
    assert again["experiments"] == [first, second]
    assert list(Path("arff_out").iterdir()) == [folder]


def test_a_dry_run_only_states_the_cost(run, khan):
    def forests(*options):
        output = run("reproduce", "forest", khan, "--dry-run", "--json", *options).stdout
        return json.loads(output)["seconds"]["forests"]

    assert forests("--repeats", "3") == pytest.approx(forests() / 10)
    assert not Path("arff_out").exists()


def test_other_data_and_other_nets_are_refused_before_any_work(refused, khan, sheets):
    assert "needs the Khan classes" in refused("reproduce", "forest", sheets)
    assert "the forest paper has the nets" in refused(
        "reproduce", "forest", khan, "--net", "resnet18"
    )
