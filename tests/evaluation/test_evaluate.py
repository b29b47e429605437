import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import precision_recall_fscore_support

from ecg2arff import Heads, evaluate, select, smote
from ecg2arff.errors import DataError
from ecg2arff.tables.origins import Origins
from ecg2arff.tables.schema import Attribute
from tests.builders import blobs, mixed_table, saved

QUICK = {"trees": 10, "folds": 3, "repeats": 1, "jobs": 1}


def pooled_noise():
    table = blobs((100, 100), features=300, signal=0)
    names = [f"{'ab'[column % 2]}_pool_{column}" for column in range(300)]
    return replace(table, attributes=tuple(map(Attribute, names)))


def test_the_command_compares_all_five_and_weka_reads_the_results(run, weka):
    options = ("--trees", 10, "--folds", 3, "--repeats", 2, "--jobs", 1)
    path = saved(blobs(signal=2))
    report = json.loads(run("evaluate", path, *options, "--json", "-o", "out").stdout)
    names = [result["classifier"] for result in report["results"]]
    assert (report["protocol"], names) == ("strict", ["rf", "lda", "svm", "logistic", "vote"])
    assert min(result[key] for result in report["results"] for key in ("accuracy", "f1")) > 0.6
    assert "Each pair" in Path("out/report.html").read_text(encoding="utf-8")
    assert "Precision" in run("evaluate", path, *options).stdout

    tester, results = weka.tester("out/experimenter.arff")
    order = [str(tester.getResultsetName(i)).split()[0].removeprefix("fast.") for i in range(5)]
    column = results.attribute("Percent_correct").index()
    pairs = report["datasets"][0]["comparisons"]
    assert len(pairs) == 10
    for pair in pairs:
        first, second = order.index(pair["first"]), order.index(pair["second"])
        theirs = tester.calculateStatistics(results.instance(0), first, second, column)
        assert pair["p"] == pytest.approx(theirs.differencesProbability, abs=1e-9)


def test_precision_and_f1_equal_scikit_learns():
    sweep = evaluate(blobs((60, 30, 6)), classifier="svm", smote=False, **QUICK)
    scores = sweep.cv.scores["svm"]
    for fold, (truth, shares) in enumerate(zip(scores.truths, scores.probabilities, strict=True)):
        precision, _, f1, _ = precision_recall_fscore_support(
            truth, shares.argmax(1), zero_division=0
        )
        np.testing.assert_allclose(scores.by_class["precision"][fold], precision)
        np.testing.assert_allclose(scores.by_class["f1"][fold], f1)
    assert scores.by_class["precision"][:, 2].max() == 0


@pytest.mark.parametrize("step", [{"heads": True}, {"select": "su", "top": 30}])
def test_on_noise_steps_inside_the_folds_score_chance_and_before_them_do_not(step):
    strict, paper = (
        evaluate(
            pooled_noise(), classifier="logistic", protocol=protocol, holdout=0, **step, **QUICK
        )
        for protocol in ("strict", "paper")
    )
    assert strict.results[0]["accuracy"] == pytest.approx(0.5, abs=0.11)
    assert "rows that are scored" in paper.cv.strictness.leaks[0]
    if "heads" in step:
        assert (strict.cv.features, paper.results[0]["accuracy"] > 0.9) == (4, True)


def test_heads_keep_other_columns_and_need_pooled_ones():
    table = blobs(signal=4)
    outputs = Heads([[0, 1, 2]]).fit_transform(table.X, table.y)
    np.testing.assert_array_equal(outputs[:, :3], table.X[:, 3:])
    assert (outputs[:, 3:].argmax(axis=1) == table.y).mean() > 0.95
    with pytest.raises(DataError, match="--layer pool"):
        evaluate(table, heads=True, **QUICK)


def test_a_test_file_loses_its_training_rows_and_may_order_things_otherwise(weka):
    table = blobs((60, 40, 20), signal=2)
    train, new = table.take(np.arange(80)), table.take(np.arange(80, 120))
    expected = evaluate(train, test=new, **QUICK)
    mixed = table.take(np.arange(70, 120)).take_columns(np.arange(6)[::-1])
    relabelled = replace(
        mixed,
        class_attribute=Attribute("class", "nominal", mixed.classes[::-1]),
        class_values=2 - mixed.class_values,
    )
    resaved = weka.save(weka.load(saved(relabelled)), "resaved.arff")
    sweep = evaluate(saved(train, "train.arff"), test=resaved, **QUICK)
    assert (sweep.protocol, sweep.test_file.left_out) == ("strict", 10)
    assert [r["scored_on"] for r in sweep.results] == ["test file"] * 5
    assert [r["accuracy"] for r in sweep.results] == [r["accuracy"] for r in expected.results]

    first, second = (
        sweep.held_out.scores[c].probabilities[0].argmax(1) == new.y for c in ("rf", "lda")
    )
    wins, losses = (first & ~second).sum(), (second & ~first).sum()
    mcnemar = min(1, 2 * binom.cdf(min(wins, losses), wins + losses, 0.5))
    assert sweep.held_out.p_value("rf", "lda") == pytest.approx(mcnemar)


def test_test_rows_follow_nominal_labels_not_their_order():
    train, test = mixed_table(0), mixed_table(1)
    X = test.X.copy()
    X[:, 4] = 2 - X[:, 4]
    colour = replace(test.attributes[4], labels=test.attributes[4].labels[::-1])
    turned = replace(test, X=X, attributes=(*test.attributes[:4], colour, test.attributes[5]))
    assert (
        evaluate(train, test=turned, **QUICK).results == evaluate(train, test=test, **QUICK).results
    )


def test_chains_into_a_test_file_are_strict_or_say_why_not():
    table, options = blobs((80, 60), signal=2), {"classifier": "lda", **QUICK}
    selected = select(table, method="su", top=3).table
    whole = evaluate(smote(selected), test=table, **options)
    assert (whole.protocol, whole.test_file.left_out) == ("strict", len(selected))
    assert whole.results[0]["accuracy"] == evaluate(selected, **options).results[0]["accuracy"]

    on_all = smote(select(table, method="su", top=3, holdout=0).table, holdout=0.25)
    assert evaluate(on_all, test=table, **options).protocol == "leaky"
    other = smote(blobs((30, 10), seed=1))
    assert len(evaluate(table, test=other, **options).held_out.splits[0].test) == 40
    assert evaluate(table, test=replace(other, origins=Origins()), **options).protocol == "leaky"


def test_the_rows_that_chose_the_features_are_no_strict_test_file():
    table = blobs((80, 60), signal=2)
    held_out = select(table, method="su", top=3).table.held_out
    assert evaluate(held_out, test=table, classifier="lda", **QUICK).protocol == "leaky"


def test_rows_are_not_taken_for_copies_because_a_selected_feature_is_equal():
    table = blobs((80, 60), signal=3, dtype=np.float64)
    table = replace(table, X=np.column_stack([table.X[:, 2:], np.zeros(140), table.X[:, 0] > 1.5]))
    path, options = saved(select(table, method="su", top=1).table), {"classifier": "lda", **QUICK}
    own = evaluate(path, test="table.test.arff", **options)
    assert (own.protocol, own.test_file.left_out) == ("strict", 0)
    assert own.results[0]["accuracy"] == evaluate(path, **options).results[0]["accuracy"]
    with pytest.raises(DataError, match="do not tell rows apart"):
        evaluate(path, test=table, **options)


def test_unfit_test_files_are_refused(refused):
    table = blobs()
    unfit = {
        "every row of the test file was seen": table,
        "lacks the attributes x5": blobs(features=5, seed=1),
        "the class has the value z": blobs(seed=1, classes=["c0", "c1", "z"]),
        "no labelled rows": replace(blobs(seed=1), class_values=np.full(80, np.nan)),
    }
    for cause, test in unfit.items():
        assert cause in refused("evaluate", saved(table), "--test", saved(test, "other.arff"))
    assert "one forest size" in refused("evaluate", saved(table), "--trees", "10..30")
