import numpy as np
import pytest
from scipy.stats import beta, norm

from ecg2arff import evaluate
from ecg2arff.evaluation.splitters import Split
from ecg2arff.evaluation.statistics.calibration import Calibration, Fidelity
from ecg2arff.evaluation.statistics.intervals import intervals
from ecg2arff.evaluation.statistics.metrics import Scores
from tests.builders import blobs


def of(truth, shares, groups=None, kind=intervals):
    rows = np.arange(len(truth))
    splits = [Split(1, 1, rows[:0], rows)]
    return kind(Scores([truth], [shares]), splits, rows if groups is None else groups)


def marker(random, patients, visits, share=0.3, gap=1.5):
    """A normal marker that is `gap` higher in the ill, and mostly the patient's own."""
    truth = (np.arange(patients) < share * patients).repeat(visits).astype(int)
    noise = 0.9 * random.normal(size=patients).repeat(visits)
    value = gap * truth + noise + np.sqrt(1 - 0.81) * random.normal(size=len(truth))
    ill = 1 / (1 + np.exp(gap / 2 - value))
    return truth, np.column_stack([1 - ill, ill]), np.arange(patients).repeat(visits)


def test_for_single_recordings_they_are_jeffreys_and_never_a_point():
    truth, called = np.repeat([0, 1], [50, 12]), np.repeat([0, 1, 2, 1], [40, 7, 3, 12])
    found = of(truth, np.eye(3)[called])
    assert list(found.by_class) == [0, 1]
    jeffreys = (0.8, *beta.ppf([0.025, 0.975], 40.5, 10.5))
    assert found.by_class[0]["sensitivity"] == pytest.approx(jeffreys, abs=0.012)
    assert found.by_class[1]["sensitivity"] == pytest.approx((1, 0.81, 1), abs=0.02)
    assert found.accuracy == pytest.approx(
        (52 / 62, *beta.ppf([0.025, 0.975], 52.5, 10.5)), abs=0.012
    )
    assert of(truth, np.eye(2)[truth]).overall["auc"].low < 0.97


@pytest.mark.parametrize(("patients", "visits"), [(100, 1), (40, 6)])
def test_every_interval_covers_the_truth(patients, visits):
    random, right = np.random.default_rng(0), norm.cdf(0.75)
    precision = 0.3 * right / (0.3 * right + 0.7 * (1 - right))
    called = 0.3 * right + 0.7 * (1 - right)
    chance = 0.3 * called + 0.7 * (1 - called)
    overall = {
        "accuracy": right,
        "balanced_accuracy": right,
        "auc": norm.cdf(1.5 / np.sqrt(2)),
        "kappa": (right - chance) / (1 - chance),
    }
    of_the_ill = {
        "sensitivity": right,
        "specificity": right,
        "precision": precision,
        "f1": 2 / (1 / right + 1 / precision),
    }
    covers = []
    for _ in range(150):
        found = of(*marker(random, patients, visits))
        pairs = [(found.overall, overall), (found.by_class[1], of_the_ill)]
        covers.append(
            [
                own[m].low <= true <= own[m].high
                for own, truths in pairs
                for m, true in truths.items()
            ]
        )
    assert np.mean(covers, axis=0).min() >= 0.9
    assert np.mean(covers) < 0.99


def test_a_patients_repeated_ecgs_are_no_further_evidence():
    truth, shares, groups = marker(np.random.default_rng(0), 200, 1)
    once = of(truth, shares).accuracy
    copied = of(*(one.repeat(8, axis=0) for one in (truth, shares, groups))).accuracy
    assert copied == pytest.approx(once, abs=0.01)


def test_among_many_equal_classifiers_a_clear_difference_is_rare():
    random, alarms = np.random.default_rng(0), []
    for _ in range(40):
        equals = [of(*marker(random, 100, 1)) for _ in range(5)]
        differences = [a.less(b, 10) for at, a in enumerate(equals) for b in equals[:at]]
        assert all((p < 0.05) != (gap.low <= 0 <= gap.high) for gap, p in differences)
        alarms.append(any(p < 0.05 for _, p in differences))
    assert np.mean(alarms) <= 0.1
    better = of(*marker(random, 100, 1, gap=5)).less(equals[0], 10)
    assert better.interval.low > 0


def test_records_have_an_interval_round_each_figure():
    sweep = evaluate(blobs(), classifier="lda,rf", trees=9, folds=4, repeats=2, jobs=1)
    for record in [
        *sweep.results,
        *sweep.results[0]["per_class"].values(),
        sweep.figures._asdict(),
    ]:
        figures = {
            key.removesuffix("_interval"): ends
            for key, ends in record.items()
            if key.endswith("_interval")
        }
        assert {"auc"} < figures.keys()
        assert all(
            low <= record[name] <= high and low < high for name, (low, high) in figures.items()
        )


def test_calibration_recovers_the_true_probabilities_of_a_rare_class():
    truth, balanced, _ = marker(np.random.default_rng(0), 6000, 1, share=0.1)
    true = 1 / (1 + 9 * (balanced[:, 0] / balanced[:, 1]) ** 1.5)  # by Bayes' rule
    found = of(truth, balanced, kind=Calibration.of)
    assert abs(found.corrected[:, 1] - true).mean() < 0.01 < 0.2 < abs(balanced[:, 1] - true).mean()
    given, calibrated, class_shares = found.fidelities.values()
    assert calibrated.brier < class_shares.brier == pytest.approx(2 * 0.1 * 0.9)
    assert calibrated.error < 0.02 < given.error
    assert Fidelity.of(np.array([0, 1]), np.array([[0.8, 0.2]] * 2)) == pytest.approx((0.68, 0.3))
