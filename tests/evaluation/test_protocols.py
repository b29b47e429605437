"""However commands are chained, a score is either honest or labelled as not."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ecg2arff import ClassPlan, extract, read_arff, select, smote, sweep_rf
from ecg2arff.errors import DataError, OptionError
from ecg2arff.steps.pso import Pso
from ecg2arff.steps.uncertainty import SuSettings
from ecg2arff.tables.history import History
from ecg2arff.tables.origins import Origin
from tests.builders import blobs, mixed_table, saved, text_file, write_sheets

QUICK = {"trees": [15], "folds": 4, "repeats": 1, "jobs": 1}
CFS = {"fitness": "cfs", "jobs": 1}


def noise():
    return blobs((480, 120, 60), features=60, signal=0)


def selected(source, name="selected.arff", **options):
    return saved(select(source, **CFS | options).table, name)


def balanced(source, name="balanced.arff", **options):
    return saved(smote(source, **options), name)


STRICT_ROUTES = {
    "plain": lambda t: sweep_rf(t, **QUICK),
    "holdout": lambda t: sweep_rf(t, holdout=0.25, **QUICK),
    "select in folds": lambda t: sweep_rf(t, select="pso", **QUICK),
    "smote": lambda t: sweep_rf(balanced(t), **QUICK),
    "smote, no more smote": lambda t: sweep_rf(balanced(t), smote=False, **QUICK),
    "smote twice": lambda t: sweep_rf(balanced(balanced(t), "again.arff"), **QUICK),
    "smote with holdout": lambda t: sweep_rf(balanced(t, holdout=0.25), **QUICK),
    "select": lambda t: sweep_rf(selected(t), **QUICK),
    "select twice": lambda t: sweep_rf(selected(selected(t), "again.arff", seed=2), **QUICK),
    "select, smote": lambda t: sweep_rf(balanced(selected(t)), **QUICK),
    "smote, select": lambda t: sweep_rf(selected(balanced(t)), **QUICK),
    "select in memory": lambda t: sweep_rf(smote(select(t, **CFS).table), **QUICK),
    "select, test file": lambda t: sweep_rf(selected(t).with_suffix(".test.arff"), **QUICK),
}


@pytest.mark.parametrize("route", STRICT_ROUTES)
def test_on_noise_every_strict_route_scores_chance(route):
    sweep = STRICT_ROUTES[route](noise())
    assert sweep.protocol == "strict"
    for evaluation in sweep.evaluations:
        if evaluation.strictness.protocol == "strict":
            (record,) = sweep.records(evaluation)
            # Three standard errors of guessing, on the 165 held-out rows.
            assert record["balanced_accuracy"] == pytest.approx(1 / 3, abs=0.15)
            assert record["kappa"] == pytest.approx(0, abs=0.18)


def wide_noise(seed):
    """With few rows and thousands of features, some features fit the labels by chance."""
    return blobs((30, 30), features=4000, signal=0, seed=seed)


TOP = {"method": "su", "top": 15}
SELECTING_ROUTES = {
    "in folds": lambda t: sweep_rf(t, select="su", top=15, **QUICK),
    "before, with held-out rows": lambda t: sweep_rf(select(t, holdout=0.5, **TOP).table, **QUICK),
    "between smote and smote": lambda t: sweep_rf(
        smote(select(smote(t), holdout=0.5, **TOP).table), **QUICK
    ),
}


def mean_on_wide_noise(route):
    return np.mean([route(wide_noise(seed)).figures.accuracy for seed in range(4)])


@pytest.mark.parametrize("route", SELECTING_ROUTES)
def test_on_wide_noise_strict_selection_scores_chance(route):
    assert mean_on_wide_noise(SELECTING_ROUTES[route]) < 0.64  # three standard errors of 120 rows


def test_on_wide_noise_selection_that_sees_the_test_rows_fails_that_limit(monkeypatch):
    def leaky_sweep(table):
        ranking = SuSettings(top=15).rank(table.attributes, table.X, table.y)
        with monkeypatch.context() as patch:
            patch.setattr(SuSettings, "rank", lambda *arguments: ranking)
            return SELECTING_ROUTES["in folds"](table)

    assert mean_on_wide_noise(leaky_sweep) > 0.75


def test_on_noise_the_paper_protocol_scores_far_above_chance_and_says_why():
    sweep = sweep_rf(noise(), protocol="paper", **QUICK)
    assert (sweep.protocol, sweep.held_out.strictness.protocol) == ("paper", "paper")
    assert sweep.results[0]["balanced_accuracy"] > 0.75
    assert "SMOTE came before the folds" in sweep.cv.strictness.leaks[0]
    assert sweep.records(sweep.held_out)[0]["balanced_accuracy"] < 0.48


def test_a_smote_file_gives_the_sweep_of_the_file_that_it_came_from():
    for table in (blobs(), mixed_table()):
        direct, chained = sweep_rf(table, **QUICK), sweep_rf(balanced(table), **QUICK)
        np.testing.assert_array_equal(
            chained.cv.scores[15].confusions, direct.cv.scores[15].confusions
        )


def test_the_paper_protocol_is_the_experimenter_on_the_smote_file(weka):
    sweep = sweep_rf(blobs(), protocol="paper", engine="weka", **QUICK)
    theirs = weka.experiment(balanced(blobs(), holdout=0.25), trees=15, folds=4, runs=1)
    ours = sweep.cv.scores[15].by_fold["accuracy"]
    np.testing.assert_allclose(100 * ours, theirs["Percent_correct"], atol=1e-6)


@pytest.fixture
def rows_searched(monkeypatch):
    seen, search = [], Pso.search

    def recording(self, *arguments, **options):
        seen.append({row.tobytes() for row in self.X})
        return search(self, *arguments, **options)

    monkeypatch.setattr(Pso, "search", recording)
    return seen


def test_selection_in_a_sweep_sees_training_rows_only_and_is_announced(rows_searched, caplog):
    table = blobs()
    sweep = sweep_rf(table, select="pso", **QUICK)
    assert rows_searched == [{row.tobytes() for row in table.X[s.train]} for s in sweep.cv.splits]
    assert "PSO runs in each of 4 training folds: under a minute" in caplog.text


def test_held_out_rows_reach_no_search(rows_searched):
    sweep = sweep_rf(blobs(), select="pso", holdout=0.25, **QUICK)
    assert len(set.union(*rows_searched)) == 60
    assert len(sweep.held_out.splits[0].test) == 20
    assert list(sweep.held_out.scores) == [sweep.chosen]


def test_select_writes_two_files_that_weka_accepts(weka, rows_searched):
    table = blobs(features=30)
    train = read_arff(selected(table))
    assert weka.load("selected.arff").equalHeaders(weka.load("selected.test.arff"))
    assert list(train.held_out.class_counts.values()) == [10, 6, 4]
    columns = [int(attribute.name[1:]) for attribute in train.attributes]
    for part in (train.held_out, train):
        rows = [int(origin.path.removeprefix("row ")) - 1 for origin in part.origins]
        np.testing.assert_array_equal(part.X, table.X[np.ix_(rows, columns)])
        np.testing.assert_array_equal(part.y, table.y[rows])
    assert rows_searched == [{row.tobytes() for row in table.X[rows]}]


def test_the_headline_of_a_selected_file_is_its_held_out_score():
    sweep = sweep_rf(selected(blobs()), **QUICK | {"trees": [5, 15]})
    assert [(r["scored_on"], r["trees"]) for r in sweep.results] == [("holdout", sweep.chosen)]
    assert sweep.cv.strictness.protocol == "leaky"


def lose(path, suffix):
    Path(path).with_suffix(suffix).unlink()
    return path


def renamed(relation):
    return saved(replace(blobs(), history=History.parse(relation)))


def with_foreign_partner(weka):
    selected(blobs(seed=1), "other.arff")
    path = selected(blobs())
    shutil.copy("other.test.arff", "selected.test.arff")
    return path


def saved_from_select_attributes_tab(weka):
    selector = weka.new("weka.attributeSelection.AttributeSelection")
    instances = weka.load(saved(blobs()))
    selector.SelectAttributes(instances)
    return weka.save(selector.reduceDimensionality(instances), "reduced.arff")


def through(weka, path, name):
    return weka.save(weka.filtered(path, f"weka.filters.{name}"), path)


def grouped_file(weka):
    pairs = "".join(f"{row + 1},{row // 2}\n" for row in range(80))
    selected(blobs(), groups=text_file(f"row,group\n{pairs}", "groups.csv"))
    return lose("selected.test.arff", ".rows.csv")


def without_hard_rows(weka):
    name = "weka.filters.unsupervised.instance.RemoveMisclassified"
    options = ("-W", "weka.classifiers.bayes.NaiveBayes")
    return weka.save(weka.filtered(saved(blobs()), name, *options), "easy.arff")


LEAKY_ROUTES = {
    "groups lost": grouped_file,
    "Weka's RemoveMisclassified": without_hard_rows,
    "holdout 0": lambda w: selected(blobs(), holdout=0),
    "holdout 0, select": lambda w: selected(selected(blobs(), holdout=0), "again.arff"),
    "test file lost": lambda w: lose(selected(blobs()), ".test.arff"),
    "test file lost, select": lambda w: selected(lose(selected(blobs()), ".test.arff"), "b.arff"),
    "another test file": with_foreign_partner,
    "side file lost": lambda w: lose(balanced(blobs()), ".rows.csv"),
    "side file lost, smote": lambda w: balanced(lose(balanced(blobs()), ".rows.csv"), "b.arff"),
    "side file lost, select": lambda w: selected(lose(balanced(blobs()), ".rows.csv")),
    "saved by Explorer": lambda w: w.save(w.load(balanced(blobs())), "balanced.arff"),
    "Weka's selection": lambda w: through(
        w, saved(blobs()), "supervised.attribute.AttributeSelection"
    ),
    "Weka's Discretize": lambda w: through(
        w, saved(blobs(signal=4)), "supervised.attribute.Discretize"
    ),
    "Weka's reduced data": saved_from_select_attributes_tab,
    "select, rescaled": lambda w: through(w, selected(blobs()), "unsupervised.attribute.Normalize"),
    "Weka's SMOTE": lambda w: renamed("a-weka.filters.supervised.instance.SMOTE-C0-K5-P100.0-S1"),
}


@pytest.mark.parametrize("route", LEAKY_ROUTES)
def test_a_leak_that_cannot_be_undone_is_not_called_strict(route, weka):
    sweep = sweep_rf(LEAKY_ROUTES[route](weka), holdout=0.25, **QUICK | {"folds": 2})
    assert {evaluation.strictness.protocol for evaluation in sweep.evaluations} == {"leaky"}
    assert sweep.headline.strictness.leaks


def test_a_missing_test_file_is_named(caplog):
    read_arff(lose(selected(blobs()), ".test.arff"))
    assert "are not in selected.test.arff" in caplog.text


@pytest.mark.parametrize("name", ["attribute.Normalize", "instance.Randomize"])
def test_filters_that_see_no_label_stay_strict(name, weka):
    path = through(weka, saved(blobs()), f"unsupervised.{name}")
    assert sweep_rf(path, **QUICK).protocol == "strict"


def test_copies_and_groups_stay_on_one_side_of_the_hold_out():
    doubled = blobs().take(np.tile(np.arange(80), 2))
    lines = "".join(f"{row + 1},{row // 2}\n" for row in range(80))
    train = read_arff(selected(doubled, groups=text_file(f"row,group\n{lines}", "groups.csv")))

    def patients(part):
        return {(int(origin.path.split()[1]) - 1) % 80 // 2 for origin in part.origins}

    assert not patients(train) & patients(train.held_out)


def test_groups_given_only_later_remove_related_held_out_rows(caplog):
    table = replace(blobs(), origins=tuple(Origin(f"{row}.png", f"{row:02}") for row in range(80)))
    path = selected(table)
    train = read_arff(path)
    related = f"path,group\n{train.origins[0].path},p\n{train.held_out.origins[0].path},p\n"
    sweep = sweep_rf(path, groups=text_file(related, "groups.csv"), **QUICK)
    assert len(sweep.held_out.splits[0].test) == len(train.held_out) - 1
    assert "Leaving out 1 held-out row" in caplog.text
    with pytest.raises(DataError, match="renumber rows"):
        sweep_rf(path, groups=text_file("row,group\n1,p\n", "rows.csv"), **QUICK)


def test_rows_that_look_alike_only_after_selection_are_not_copies():
    table = blobs((40, 40), features=8, signal=0)
    table.X[:, 0] = table.y
    sweep = sweep_rf(selected(table), **QUICK)
    assert (sweep.features, len(sweep.held_out.splits[0].test)) == (1, 20)


def test_like_a_selected_file_gives_its_columns_and_remembers_who_chose_them(weka):
    images = write_sheets("train", {"covid": 6, "normal": 6, "mi": 3, "mi_history": 3})
    full = extract(images, "lenet")
    train = read_arff(selected(full, classes=ClassPlan(3)))
    same = extract(images, like="selected.arff")
    assert weka.load(saved(same, "same.arff")).equalHeaders(weka.load("selected.arff"))
    columns = [full.attributes.index(attribute) for attribute in train.attributes]
    np.testing.assert_array_equal(same.X, full.X[:, columns])
    assert sweep_rf(same, **QUICK).protocol == "leaky"
    fresh = extract(write_sheets("new", {"covid": 4, "mi": 4}), like="selected.arff")
    assert sweep_rf(fresh, **QUICK).protocol == "strict"

    for file in images.rglob("*.png"):
        Image.open(file).save(file, "TIFF")
    for like in ("selected.arff", "selected.test.arff", saved(fresh, "fresh.arff")):
        assert sweep_rf(extract(images, like=like), **QUICK).protocol == "leaky"


def test_row_numbers_are_not_applied_to_a_file_that_may_have_shifted():
    groups = text_file("row,group\n1,p\n81,p\n", "groups.csv")
    with pytest.raises(DataError, match="line 3: '81' is not a row number from 1 to 80"):
        sweep_rf(blobs(), groups=groups)
    with pytest.raises(DataError, match="renumber rows"):
        sweep_rf(balanced(blobs(), classes=ClassPlan(drop=["c1"])), groups=groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 25}, "takes a fraction"),
        ({"holdout": float("nan")}, "takes a fraction"),
        ({"fitness": "tree"}, "need --select pso"),
        ({"protocol": "paper", "groups": "groups.csv"}, "knows no groups"),
        ({"select": "pso", "particles": 1}, "--particles"),
    ],
)
def test_options_that_do_not_fit(options, message):
    with pytest.raises(OptionError, match=message):
        sweep_rf(blobs(), **options)
