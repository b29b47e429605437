"""A label that depends only on the patient must score chance, whichever way the rows travel."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from ecg2arff import (
    Ecg2ArffError,
    Folds,
    evaluate,
    extract,
    finetune,
    read_arff,
    select,
    smote,
    split,
    sweep_rf,
    train,
    write_tuning,
)
from ecg2arff.files import fingerprint
from ecg2arff.tables.history import History
from ecg2arff_cli.explorer import on_patients
from tests.builders import blobs, saved, text_file
from tests.hospital import write_study

QUICK = {"trees": 15, "folds": 4, "repeats": 1, "jobs": 1}
PATIENTS, VISITS = range(80), range(3)
CHANCE = 0.74  # three standard errors above a half, for half the patients


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patients")
    write_study(folder / "flat", PATIENTS, VISITS)
    write_study(folder / "nested", PATIENTS, VISITS, "{coin}/Ward {patient}x/{visit}.png")
    write_study(folder / "later", range(40, 120), [5])
    return folder


@pytest.fixture
def study(built, monkeypatch):
    monkeypatch.setenv("ECG2ARFF_CACHE", str(built / "cache"))
    return built


def extracted(study, name="flat", **options):
    options = {"labels": study / f"{name}.csv", "target": "coin"} | options
    net = {} if "like" in options else {"net": "lenet", "view": "page"}
    return saved(extract(study / name, **net | options), f"{name}.arff")


def by_folders(study, **options):
    return extracted(study, "nested", labels=None, target=None, **options)


def as_from_0_2_0(study):
    table = read_arff(by_folders(study, groups="files"))
    return replace(table, history=History(table.name))


def tuned(study):
    options = {"labels": study / "flat.csv", "target": "coin"}
    tuning = finetune(study / "flat", "lenet", view="page", tune="head", holdout=0.5, **options)
    assert tuning.figures.accuracy.value < CHANCE
    return extract(study / "flat", write_tuning(tuning, "net.safetensors")[0], **options)


def with_test_file(study):
    training = extracted(study)
    test = extracted(study, "later", like=training, target=None)
    sweep = evaluate(training, test=test, classifier="rf", **QUICK)
    assert (sweep.figures.recordings, sweep.test_file.left_out) == (40, 40)
    return sweep


def with_own_pair(study):
    saved(split(extracted(study), holdout=0.5), "pair.arff")
    return evaluate("pair.arff", test="pair.test.arff", classifier="rf", **QUICK)


def through_files(*steps):
    def route(study):
        path = extracted(study)
        for number, step in enumerate(steps):
            path = saved(step(path), f"step{number}.arff")
        return sweep_rf(path, **QUICK)

    return route


def selected(path):
    return select(path, method="su", top=200, holdout=0.5).table


ROUTES = {
    "a patient column": through_files(),
    "select, then smote": through_files(selected, smote),
    "smote": through_files(smote),
    "--groups CSV": lambda s: sweep_rf(by_folders(s, groups=s / "nested.csv"), **QUICK),
    "--groups folders": lambda s: sweep_rf(by_folders(s, groups="folders"), **QUICK),
    "folders, unasked": lambda s: sweep_rf(by_folders(s), **QUICK),
    "folders in an older file": lambda s: sweep_rf(as_from_0_2_0(s), **QUICK),
    "--leave-out": lambda s: sweep_rf(
        extracted(s, meta="seen on, site"), leave_out="site", **QUICK
    ),
    "--ignore": lambda s: sweep_rf(extracted(s), ignore="*_1?", **QUICK),
    "--like and --test": with_test_file,
    "split": with_own_pair,
    "train": lambda s: train(extracted(s), **QUICK).sweep,
    "finetune": lambda s: sweep_rf(tuned(s), **QUICK),
    "a DataFrame": lambda s: sweep_rf(read_arff(extracted(s)).to_pandas(), **QUICK),
}


@pytest.mark.parametrize("route", ROUTES)
def test_it_scores_chance(route, study):
    sweep = ROUTES[route](study)
    assert sweep.protocol == "strict"
    assert max(sweep.figures.accuracy, sweep.record(sweep.headline)["accuracy"]) < CHANCE


@pytest.mark.parametrize("when", ["extract", "sweep", "side file"])
def test_without_its_patients_it_scores_high_and_is_not_called_strict(when, study):
    path = extracted(study, groups="none" if when == "extract" else None)
    if when == "side file":
        Path("flat.rows.csv").unlink()
    sweep = sweep_rf(path, groups="none" if when == "sweep" else None, **QUICK)
    assert sweep.protocol != "strict"
    assert sweep.figures.accuracy > CHANCE
    if when == "extract":
        assert sweep_rf(path, groups=study / "flat.csv", **QUICK).protocol == "strict"


def test_the_folds_keep_patients_together_in_scikit_learn(study):
    table, near = read_arff(extracted(study)), KNeighborsClassifier(1)
    assert (
        cross_val_score(near, table.X, table.labels, groups=table.groups, cv=Folds(4)).mean()
        < CHANCE
    )
    assert cross_val_score(near, table.X, table.y, groups=range(240), cv=Folds(4)).mean() > CHANCE
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(near, {"p": [2]}, cv=Folds(4, 2)).fit(
            table.X, table.y, groups=table.groups
        )
    assert (search.n_splits_, search.best_score_ < CHANCE) == (8, True)
    with pytest.raises(Ecg2ArffError, match="give groups=table.groups"):
        cross_val_score(near, table.X, table.y, cv=Folds())
    ours = sweep_rf(table, **QUICK).cv.splits
    for own, (_, test) in zip(ours, Folds(4).split(table.X, table.y, table.groups), strict=True):
        np.testing.assert_array_equal(own.test, test)


def test_a_test_file_without_comparable_patients_is_not_strict(study, monkeypatch, caplog):
    training = extracted(study)
    extracted(study, "later", like=training)
    assert "40 of these 80 sheets are of patients in" in caplog.text
    nameless = extracted(study, "later", like=training, groups="files")
    assert "these sheets name none" in caplog.text
    assert evaluate(training, test=nameless, classifier="rf", **QUICK).protocol == "ungrouped"

    monkeypatch.setenv("ECG2ARFF_CONFIG", "another-machine")
    foreign = extracted(study, "later", like=training)
    assert evaluate(training, test=foreign, classifier="rf", **QUICK).protocol == "ungrouped"
    lines = [(study / f"{name}.csv").read_text() for name in ("flat", "later")]
    named = evaluate(
        training, test=foreign, groups=text_file("".join(lines), "g.csv"), classifier="rf", **QUICK
    )
    assert (named.protocol, named.figures.recordings) == ("strict", 40)


def test_weka_takes_the_pair_that_explorers_users_are_told_to_make(study, run, weka):
    said = run(
        "extract",
        study / "flat",
        "--labels",
        study / "flat.csv",
        "--target",
        "coin",
        "--net",
        "lenet",
        "--view",
        "page",
    ).stdout
    assert "Explorer cannot keep a patient's sheets together" in said
    command = re.search(r"by patient: ecg2arff (.*)", said)[1].split()
    pair = json.loads(run(*command, "--json").stdout)
    table = read_arff(pair["path"])
    parts = [{o.path.partition("-")[0] for o in part.origins} for part in (table, table.held_out)]
    assert (len(parts[0]), len(parts[1]), parts[0] & parts[1]) == (60, 20, set())
    assert weka.load(pair["test_path"]).equalHeaders(weka.load(pair["path"]))
    assert pair["test_path"] in on_patients(Path(pair["path"]))[1]
    assert on_patients(saved(blobs())) == []


def test_a_net_of_format_1_still_knows_its_patients(study):
    options = {"labels": study / "flat.csv", "target": "coin"}
    model = finetune(study / "flat", "lenet", tune="head", epochs=1, holdout=0, **options).model
    digests = [fingerprint(f"mrn77{patient:03d}") for patient in PATIENTS]
    assert not set(digests) & set(model.seen_groups)
    replace(model, seen_groups=digests).write(Path("old.safetensors"))
    table = extract(study / "later", "old.safetensors", labels=study / "later.csv", target="coin")
    assert (len(table), len(table.held_out)) == (40, 40)
