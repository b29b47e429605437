import numpy as np
import pytest

from ecg2arff.signals import checks
from ecg2arff.signals.checks import judged
from ecg2arff.signals.signal import INDEPENDENT, LEADS, Signal, StoredLead
from ecg2arff.signals.verdict import Verdict
from tests.hearts import as_signal, heart

MV = heart()
LIMBS = list(range(6))


def scaled(mv, leads, factor):
    return mv * np.where(np.isin(np.arange(12), leads), factor, 1)[:, None]


def exchanged(mv, first, second):
    order = np.arange(12)
    order[[first, second]] = second, first
    return mv[order]


def with_arms_exchanged(mv):
    return scaled(exchanged(exchanged(mv, 1, 2), 3, 4), [0], -1)


def as_sheet(mv):
    """Four columns and a strip of II, each lead with a noise of its own."""
    is_printed = np.arange(5000) // 1250 == np.arange(12)[:, None] // 3
    is_printed[1] = True
    return np.where(is_printed, mv + np.random.default_rng(0).normal(0, 0.02, mv.shape), np.nan)


@pytest.mark.parametrize("printed", [np.asarray, as_sheet])
@pytest.mark.parametrize(
    "options", [{}, {"axis": -60}, {"axis": 150}, {"axis": 150, "has_p": False}, {"odd": (3, 6)}]
)
def test_true_hearts_pass_whatever_their_axis(options, printed):
    assert judged(as_signal(printed(heart(**options)))) == Verdict()


MISWIRED = {
    "aVL and aVF exchanged": exchanged(MV, 4, 5),
    "II and III exchanged": exchanged(MV, 1, 2),
    "II inverted": scaled(MV, [1], -1),
    "aVR inverted": scaled(MV, [3], -1),
    "I at half its gain": scaled(MV, [0], 0.5),
    "V5 stored as aVF": MV[[0, 1, 2, 3, 4, 10, *range(6, 12)]],
}


@pytest.mark.parametrize("fault", MISWIRED)
def test_limb_leads_that_disagree_all_go_and_the_chest_leads_stay(fault):
    signal = as_signal(MISWIRED[fault])
    doubts = judged(signal).doubts
    assert set(doubts.values()) == {checks.DISAGREE}
    assert signal.without(doubts).has_lead.tolist() == [False] * 6 + [True] * 6


def test_a_glitch_in_one_lead_is_no_disagreement():
    mv = MV.copy()
    mv[5, -15:] -= 3
    assert judged(as_signal(mv)) == Verdict()


def test_on_a_sheet_one_misread_column_gives_no_values_and_the_other_does():
    signal = as_signal(as_sheet(scaled(MV, [3], -1)))
    doubts = judged(signal).doubts
    assert list(doubts) == [3, 4, 5]
    assert np.flatnonzero(~signal.without(doubts).has_lead).tolist() == [3, 4, 5]
    assert judged(as_signal(as_sheet(scaled(MV, [0], 0.8)))) == Verdict()


def test_leads_scaled_to_one_height_are_kept_with_a_caution():
    mv = MV / np.ptp(MV, axis=1, keepdims=True)
    assert judged(as_signal(mv)) == Verdict(cautions=(checks.OWN_SCALES,))


@pytest.mark.parametrize(("factor", "why"), [(1000, checks.TOO_TALL), (0.001, checks.TOO_FLAT)])
def test_leads_in_another_unit_go_with_those_derived_from_them(factor, why):
    assert judged(as_signal(scaled(MV, [7, 8], factor))).doubts == {7: why, 8: why}
    mv = scaled(MV, [0], factor)
    eight = Signal.of([StoredLead(LEADS[lead], mv[lead], 500, "mV") for lead in INDEPENDENT])
    assert list(judged(eight).doubts) == LIMBS


@pytest.mark.parametrize("printed", [np.asarray, as_sheet])
def test_exchanged_arms_are_told_from_dextrocardia(printed):
    mv = with_arms_exchanged(MV)
    assert judged(as_signal(printed(mv))).doubts == dict.fromkeys(LIMBS, checks.ARMS_EXCHANGED)
    # With the heart on the right, the chest leads all look at it from afar, as V1 does.
    mv[6:] = MV[6] * np.linspace(1, 0.3, 6)[:, None]
    assert not judged(as_signal(printed(mv))).doubts


def test_without_chest_leads_exchanged_arms_are_only_suspected():
    limbs = scaled(MV, range(6, 12), np.nan)
    assert judged(as_signal(limbs)) == Verdict()
    assert judged(as_signal(with_arms_exchanged(limbs))) == Verdict(
        cautions=(checks.ARMS_MAY_BE_EXCHANGED,)
    )


@pytest.mark.parametrize("kept", [np.s_[:0], np.s_[1], np.s_[0], np.s_[6:], np.s_[:, :100]])
def test_little_or_nothing_raises_no_alarm(kept):
    mv = np.full_like(MV, np.nan)
    mv[kept] = heart(st=0.1)[:, np.r_[200:5000, :200]][kept]
    assert judged(as_signal(mv)) == Verdict()
