import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import (
    ClassPlan,
    evaluate,
    extract,
    predict,
    sweep_rf,
    train,
    write_model,
    write_results,
)
from ecg2arff.evaluation.headline import ScoredCandidates
from ecg2arff.evaluation.splitters import Split
from ecg2arff.evaluation.statistics.comparison import corrected_t_test
from ecg2arff.evaluation.statistics.metrics import Scores
from ecg2arff.tables.origins import Origin, Origins
from tests.builders import blobs, saved, text_file
from tests.trained import GREEN, sheet

QUICK = {"folds": 3, "repeats": 2, "jobs": 1}


def candidates(random, skills, rows=120, group_size=1):
    """Classifiers that are right with these chances, on whole groups at once. The best is first."""
    truth = np.arange(rows) // group_size % 2
    rivals = []
    for skill in skills:
        is_right = (random.random(rows // group_size) < skill).repeat(group_size)
        rivals.append(Scores([truth], [np.eye(2)[np.where(is_right, truth, 1 - truth)]]))
    rivals.sort(key=lambda scores: -scores.estimate("accuracy").mean)
    origins = [Origin("", group=f"g{row // group_size}", recording=str(row)) for row in range(rows)]
    return ScoredCandidates(
        Origins(origins), [Split(1, 1, np.empty(0, int), np.arange(rows))], rivals
    )


def test_the_best_of_five_guessers_is_corrected_to_chance():
    random = np.random.default_rng(0)
    contests = [candidates(random, [0.5] * 5) for _ in range(25)]
    assert np.mean([one.rivals[0].estimate("accuracy").mean for one in contests]) > 0.54
    figures = [one.headline() for one in contests]
    for metric in ("accuracy", "balanced_accuracy", "auc"):
        assert np.mean([getattr(one, metric) for one in figures]) == pytest.approx(0.5, abs=0.02)


def test_a_clear_winner_keeps_its_score():
    clear = candidates(np.random.default_rng(0), [0.95, 0.5, 0.5])
    assert clear.headline().accuracy == clear.rivals[0].estimate("accuracy").mean


@pytest.mark.parametrize("group_size", [1, 6])
def test_the_interval_covers_the_truth_whatever_the_groups(group_size):
    random = np.random.default_rng(0)
    spans = [
        candidates(random, [0.8], 240, group_size).headline().accuracy_interval for _ in range(150)
    ]
    assert 0.9 <= np.mean([low < 0.8 < high for low, high in spans]) < 0.995


def test_evaluate_reports_the_corrected_figure(run):
    path = saved(blobs((30, 30), signal=0))
    arguments = ("evaluate", path, "--folds", 3, "--repeats", 2, "--trees", 9, "--jobs", 1)
    report = json.loads(run(*arguments, "--json").stdout)
    headline, best = report["headline"], max(one["accuracy"] for one in report["results"])
    assert headline["accuracy_interval"][0] < headline["accuracy"] < best
    assert headline["recordings"] == 60
    winner = next(one for one in report["results"] if one["accuracy"] == best)
    assert all(headline[metric] <= winner[metric] for metric in ("balanced_accuracy", "auc"))
    assert f"Result: {headline['accuracy']:.1%} accuracy" in run(*arguments).stdout


def test_the_largest_forest_is_the_default_for_headline_and_holdout():
    table, options = blobs(signal=9), {"trees": "10..30", "holdout": 0.25, **QUICK}
    default, smallest = sweep_rf(table, **options), sweep_rf(table, choose="smallest", **options)
    assert (default.chosen, list(default.held_out.scores), smallest.chosen) == (30, [30], 10)
    assert default.figures.accuracy == default.record(default.cv, 30)["accuracy"]


def test_repeats_of_the_same_folds_are_no_further_evidence():
    groups = text_file("row,group\n" + "".join(f"{n + 1},{n % 4}\n" for n in range(80)), "g.csv")
    options = {"classifier": "lda,rf", "trees": 3, "groups": groups, "folds": 4, "jobs": 1}
    once, often = (evaluate(blobs(), repeats=repeats, **options) for repeats in (1, 30))
    assert (often.cv.p_values, often.cv.name) == (once.cv.p_values, "Cross-validation, 4 folds x 1")
    scores, splits = np.array([0.1, 0.3, 0.2, 0.5]), list(once.cv.splits)
    assert corrected_t_test(np.tile(scores, 30), np.zeros(120), splits * 30) == pytest.approx(
        corrected_t_test(scores, np.zeros(4), splits)
    )


def test_no_p_is_printed_as_zero():
    sweep = sweep_rf(blobs((150, 150), 20, 2), trees="1,50", folds=10, repeats=5, jobs=1)
    write_results(sweep, "out")
    assert 0 < sweep.cv.p_values[1] < 5e-4  # which rounds to 0.000
    assert "&lt;0.001" in Path("out/report.html").read_text()
    assert float(Path("out/tables/sizes.csv").read_text().splitlines()[1].split(",")[-1]) > 0


def test_beside_a_confounded_class_stands_the_score_without_it(trained, run):
    sweep = sweep_rf(trained.table, trees=15, **QUICK)
    green, rest = sweep.classes.index("green"), sweep.figures_without_confounds
    scores = sweep.cv.scores[15]
    right = [
        (np.delete(shares, green, axis=1).argmax(axis=1) == truth - (truth > green))[truth != green]
        for truth, shares in zip(scores.truths, scores.probabilities, strict=True)
    ]
    assert (rest.recordings, rest.accuracy) == (
        28,
        pytest.approx(np.mean(list(map(np.mean, right)))),
    )
    text = run(
        "sweep-rf", trained.arff, "--trees", 15, "--folds", 3, "--repeats", 2, "--jobs", 1
    ).stdout
    assert text.splitlines()[2].startswith(f"Without the confounded green: {rest.accuracy:.1%}")


@pytest.mark.parametrize("how", ["merged", "named"])
def test_a_format_that_gives_a_label_away_is_withheld_however_it_is_called(how, trained):
    table = trained.table
    plan = ClassPlan(merge={"abnormal": ["green", "slow"]})
    if how == "named":  # as if the folders had been joined, so that no plan records it
        table, plan = replace(table.with_classes(plan), provenance=table.provenance), ClassPlan()
    Path("more/other").mkdir(parents=True)
    for seed in range(500, 516):
        sheet("sinus", seed).save(f"more/other/{seed}.jpg", quality=90)
    extra = extract("more", "lenet")
    other = next(label for label in table.classes if label not in ("green", "slow", "abnormal"))
    extra = replace(extra, class_values=np.full(len(extra), float(table.classes.index(other))))
    training = train(table.followed_by(extra), classes=plan, classifier="logistic", **QUICK)
    (found,) = training.sweep.shortcuts.formats
    assert (found.label, len(found.images), training.model.confounded_classes) == (
        "abnormal",
        14,
        (),
    )
    assert training.sweep.figures_without_confounds.recordings == 44
    write_model(training, "model.safetensors")
    sheet("bradycardia", 999, GREEN).save("slow-on-green.jpg")
    on_green = predict("model.safetensors", [*trained.new.glob("2-*"), "slow-on-green.jpg"])
    assert {answer.label for answer in on_green} == {None}
    assert not any("green" in answer.reason or "abnormal" in answer.reason for answer in on_green)
    on_pink = predict("model.safetensors", sorted(trained.new.glob("0-*")))
    assert "abnormal" in {answer.label for answer in on_pink}


def test_a_merge_does_not_hide_a_format_of_few_sheets(trained):
    table = trained.table.take(np.r_[0:19, 19:24, 28:35])  # 14 slow, 10 fast and 7 on green
    labels = [label for label in table.classes if label != "slow"]
    merged = saved(table.with_classes(ClassPlan(merge={"other": labels})))
    (found,) = sweep_rf(merged, trees=3, **QUICK).shortcuts.formats
    assert (found.label, len(found.images)) == ("other", 7)
