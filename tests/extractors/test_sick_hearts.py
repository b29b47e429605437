"""Measurements on made-up hearts that are too fast, too slow, blocked, paced or infarcted."""

import numpy as np
import pytest
from scipy.signal import butter, resample_poly, sosfiltfilt

from benchmarks.signals import degraded
from ecg2arff.extractors.clinical import remarks
from ecg2arff.extractors.clinical.columns import COLUMNS
from ecg2arff.extractors.clinical.measurements import Analysis
from ecg2arff.extractors.clinical.preview import draw_analysis
from ecg2arff.signals.signal import LEADS, RATE, SAMPLES, Signal, StoredLead
from tests.hearts import as_signal, heart

TIME = np.arange(SAMPLES) / RATE
ONSETS = np.arange(0.5, 10, 0.9)
LAYOUTS = ["12x1", "3x4"]
SPIKE_MV = np.array([1, -2, -3, 0.5, 2, -2.5, 1, -1, -2, -3, -2, -1])


def analysed(mv, **form):
    analysis = Analysis.of(degraded(as_signal(mv), **form))
    return analysis.measurements(), analysis.remarks()


def drawn(corners, onsets=ONSETS):
    """Join (milliseconds from the onset of the QRS, millivolts) by straight lines, at each beat."""
    ms, mv = zip(*corners, strict=True)
    return np.interp(1000 * (TIME - onsets[:, None]), ms, mv, 0, 0).sum(axis=0)


def beating(onsets=ONSETS, **own_leads):
    """A heart with a QRS of 100 ms, whose named leads have the given corners."""
    p = [(-170, 0), (-120, 0.12), (-70, 0)]
    usual = [*p, (0, 0), (40, 1.2), (70, -0.5), (100, 0), (200, 0.03), (310, 0.3), (400, 0)]
    mv = np.outer([0.6, 1, 0.4, -0.8, 0.1, 0.7, -0.7, -1, 0.8, 1.2, 1.1, 0.9], drawn(usual, onsets))
    for name, corners in own_leads.items():
        mv[LEADS.index(name)] = drawn(corners, onsets)
    return mv + np.random.default_rng(0).normal(0, 0.004, mv.shape)


def with_spikes(mv, times, gain=1):
    mv, at = mv.copy(), np.rint(times * RATE).astype(int)
    for offset, share in enumerate((1, 0.8, 0.2)):
        mv[:, at + offset] += gain * share * SPIKE_MV[:, None]
    return mv


def test_every_declared_column_is_measured_on_a_healthy_heart():
    found, said = analysed(heart())
    assert set(found) == {column.name for column in COLUMNS}
    assert np.isfinite(list(found.values())).all()
    assert said == ()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sharp_waves_keep_their_height_and_q_its_duration(layout):
    corners = [(0, 0), (12, -0.2), (24, 0), (44, 2.5), (62, -0.9), (100, 0)]
    found, _ = analysed(beating(V5=corners), layout=layout)
    assert (found["V5_r_mv"], found["V5_s_mv"]) == pytest.approx((2.5, 0.9), rel=0.03)
    assert found["V5_q_mv"] == pytest.approx(0.2, abs=0.02)
    assert (found["V5_q_ms"], found["V5_r_time_ms"]) == pytest.approx((24, 44), abs=7)


def test_smoothing_lowers_sharp_waves_but_not_st_and_t():
    signal = as_signal(beating(V5=[(0, 0), (24, 0), (44, 2.5), (62, -0.9), (100, 0)]))
    true, smoothed = (Analysis.of(signal, one).measurements() for one in (False, True))
    assert 0.5 < smoothed["V5_r_mv"] / true["V5_r_mv"] < 0.85
    for name in ("V4_t_mv", "V4_st_mv", "qrs_ms", "qt_ms"):
        assert smoothed[name] == pytest.approx(true[name], abs=0.01 if "mv" in name else 2)


def test_a_small_r_does_not_turn_the_s_into_a_q():
    found, _ = analysed(beating(V2=[(0, 0), (10, 0.06), (20, 0), (50, -3), (100, 0)]))
    assert (found["V2_q_mv"], found["V2_q_ms"]) == (0, 0)
    assert (found["V2_r_mv"], found["V2_s_mv"]) == pytest.approx((0.06, 3), rel=0.03, abs=0.015)


@pytest.mark.parametrize("form", [{}, {"rate": 100}, {"layout": "3x4"}], ids=str)
@pytest.mark.parametrize("j_mv", [0, 0.15, 0.6])
def test_a_qs_complex_has_no_r_however_high_its_j_point(j_mv, form):
    corners = [(0, 0), (45, -2), (90, j_mv), (300, j_mv + 0.4), (400, 0)]
    found, _ = analysed(beating(V1=corners), **form)
    assert (found["V1_r_mv"], np.isnan(found["V1_r_time_ms"])) == (0, True)
    assert found["V1_s_mv"] == found["V1_q_mv"] == pytest.approx(2, rel=0.08)
    assert found["sokolow_lyon_mv"] == pytest.approx(2 + 1.1 * 1.2, rel=0.08)


def test_a_shifted_j_point_is_no_wave_but_hides_none():
    found, _ = analysed(
        beating(
            V6=[(0, 0), (45, 2), (90, -0.25), (300, -0.5), (400, 0)],
            V5=[(0, 0), (40, 2), (70, -0.6), (100, -0.25), (300, -0.5), (400, 0)],
            V1=[(0, 0), (35, -1), (70, 0.7), (100, 0.2), (300, 0.4), (400, 0)],
            V3=[(0, 0), (60, 1), (250, 1.1), (400, 0)],
        )
    )
    names = ("V6_s_mv", "V5_s_mv", "V1_r_mv", "V1_s_mv", "V3_r_mv")
    assert [found[name] for name in names] == pytest.approx([0, 0.6, 0.7, 0, 1], abs=0.04)


def test_morris_index_is_depth_times_duration():
    qrs = [(0, 0), (20, 0.2), (55, -1), (100, 0)]
    biphasic = [(-170, 0), (-150, 0.06), (-130, 0), (-110, -0.12), (-90, -0.12), (-70, 0)]
    found, upright = (
        analysed(beating(V1=[*p, *qrs]))[0]["morris_index_mv_ms"]
        for p in (biphasic, [(-170, 0), (-120, 0.1), (-70, 0)])
    )
    assert (found, upright) == pytest.approx((0.12 * 60, 0), rel=0.25)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("bpm", [15, 20, 30, 150, 200, 250, 300])
def test_rates_from_15_to_300_with_no_impossible_interval(bpm, layout):
    qt = min(0.5, 0.38 * (60 / bpm) ** 0.5)
    found, said = analysed(heart(bpm, pr=0.12, qrs=0.08, qt=qt), layout=layout)
    assert found["heart_rate_bpm"] == pytest.approx(bpm, rel=0.02)
    assert found["qrs_ms"] == pytest.approx(80, abs=20)
    assert np.nansum([found["pr_ms"], found["qt_ms"]]) < 60_000 / bpm
    assert np.isnan(found["qt_ms"]) == (remarks.NO_T_END in said)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("bpm", "qrs"), [(17, 0.09), (24, 0.15), (33, 0.15), (44, 0.09)])
def test_complete_block_has_the_ventricles_rate_and_no_pr(bpm, qrs, layout):
    found, said = analysed(heart(bpm, qrs=qrs, qt=0.5, atrial_bpm=79), layout=layout)
    assert found["heart_rate_bpm"] == pytest.approx(bpm, abs=1)
    assert np.isnan([found["pr_ms"], found["II_p_mv"]]).all()
    assert {remarks.NO_P, remarks.LOOSE_P} & set(said)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("pr", [0.11, 0.3, 0.38, 0.45])
def test_a_long_pr_is_measured(pr, layout):
    found, _ = analysed(heart(58, pr=pr), layout=layout)
    assert found["pr_ms"] == pytest.approx(1000 * pr, abs=20)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("bpm", [120, 160, 200])
def test_ventricular_tachycardia_is_fast_and_broad(bpm, layout):
    corners = [(0, 0), (30, 0.4), (80, 1.5), (130, 0.5), (160, -0.2), (220, -0.6), (290, 0)]
    mv = np.outer(SPIKE_MV / 2, drawn(corners, np.arange(0.1, 10, 60 / bpm)))
    found, _ = analysed(mv, layout=layout)
    assert found["heart_rate_bpm"] == pytest.approx(bpm, abs=2)
    assert found["qrs_ms"] == pytest.approx(160, abs=25)
    assert np.isnan(found["pr_ms"])


def test_a_small_ectopic_beat_on_a_t_wave_is_counted():
    onsets = np.arange(0.3, 9.8, 0.6)
    ectopic = drawn([(0, 0), (60, 0.9), (150, 0)], onsets[[3, 9]] + 0.26)
    found, _ = analysed(beating(np.delete(onsets, [4, 10])) + np.outer(SPIKE_MV / 2.5, ectopic))
    assert found["heart_rate_bpm"] == pytest.approx(100, abs=1)
    assert found["other_shape_beats_pct"] == pytest.approx(100 * 2 / 16)


@pytest.mark.parametrize("rate", [500, 100])
@pytest.mark.parametrize("delays", [[0.23], [0.01], [0.19, 0.01]], ids=["atrial", "v", "both"])
def test_pacing_spikes_are_neither_beats_nor_waves(delays, rate):
    plain, _ = analysed(beating(), rate=rate)
    mv = with_spikes(beating(), (ONSETS[:, None] - delays).ravel())
    found, said = analysed(mv, rate=rate)
    assert (plain["paced_beats_pct"], found["paced_beats_pct"]) == (0, 100)
    assert remarks.PACED in said
    for name, leeway in {"heart_rate_bpm": 0.5, "qt_ms": 20, "qrs_ms": 20, "V1_r_mv": 0.08}.items():
        assert found[name] == pytest.approx(plain[name], abs=leeway), name


def test_stray_clicks_are_not_pacing():
    found, said = analysed(with_spikes(beating(), np.array([0.9, 2.1, 3.5, 5.55, 7.3])))
    assert (found["paced_beats_pct"], said) == (0, ())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("hz", "mv"), [((3.5, 5), 0.5), ((4, 8), 0.1), ((0.5, 40), 0.01)])
def test_fibrillation_and_asystole_give_no_numbers(hz, mv, layout):
    random = np.random.default_rng(0)
    waves = sosfiltfilt(butter(2, hz, "band", fs=RATE, output="sos"), random.normal(size=(3, 7000)))
    leads = random.normal(size=(12, 3)) @ waves[:, 1000:6000]
    analysis = Analysis.of(degraded(as_signal(mv * leads / leads.std()), layout))
    assert (analysis.measurements(), analysis.remarks()) == ({}, (remarks.NO_QRS,))
    assert draw_analysis(analysis).size == draw_analysis(Analysis.of(as_signal(heart()))).size


def test_broad_beats_at_an_uneven_pace_are_not_ventricular_fibrillation():
    found, said = analysed(heart(120, has_p=False, qrs=0.26, qt=0.42, irregularity=0.15))
    assert remarks.NO_QRS not in said and found["heart_rate_bpm"] == pytest.approx(120, abs=8)


def test_p_waves_alone_are_no_beats():
    p_waves = drawn([(0, 0), (50, 0.15), (100, 0)])
    assert analysed(np.outer(SPIKE_MV / 3, p_waves)) == ({}, (remarks.NO_QRS,))


def test_a_heart_that_stops_is_remarked_on():
    found, said = analysed(beating(ONSETS[:6]))
    assert (round(found["heart_rate_bpm"]), remarks.PAUSE in said) == (67, True)


@pytest.mark.parametrize("step_ms", [6, 18])
def test_columns_that_lie_off_do_not_widen_the_qrs(step_ms):
    mv = heart()
    true, _ = analysed(mv, layout="3x4")
    for column in range(1, 4):
        own = slice(3 * column, 3 * column + 3)
        mv[own] = np.roll(mv[own], -column * step_ms * RATE // 1000, axis=1)
    found, _ = analysed(mv, layout="3x4")
    assert found["qrs_ms"] == pytest.approx(true["qrs_ms"], abs=5)
    assert found["V5_r_mv"] == pytest.approx(true["V5_r_mv"], rel=0.03)


def test_a_delta_wave_belongs_to_the_qrs():
    p = [(-110, 0), (-60, 0.12), (-10, 0)]
    slurred = [*p, (0, 0), (55, 0.5), (80, 1.5), (130, 0), (230, -0.05), (330, -0.25), (420, 0)]
    found, _ = analysed(np.outer(SPIKE_MV / 2, drawn(slurred)))
    assert (found["pr_ms"], found["qrs_ms"]) == pytest.approx((110, 130), abs=16)
    assert found["I_r_mv"] == pytest.approx(0.75, rel=0.05)


def test_bigeminy_with_blunt_ectopic_beats_has_its_full_rate():
    onsets = np.arange(0.4, 9.5, 1.5)
    ectopic = drawn([(0, 0), (60, 1.2), (140, 0), (300, -0.3), (420, 0)], onsets[:-1] + 0.52)
    found, _ = analysed(beating(onsets) + np.outer(SPIKE_MV / 2.5, ectopic))
    assert found["heart_rate_bpm"] == pytest.approx(80, abs=1)


def test_a_tall_late_t_wave_is_no_beat():
    corners = [(0, 0), (40, 1.2), (70, -0.5), (100, 0), (350, 0), (450, 1.5), (550, 0)]
    found, _ = analysed(np.outer(SPIKE_MV / 2, drawn(corners, np.arange(0.4, 9.3, 1.2))))
    assert found["heart_rate_bpm"] == pytest.approx(50, abs=1)


def test_small_narrow_beats_in_one_coarse_lead_are_not_spikes():
    mv = drawn([(0, 0), (10, -0.1), (22, 0.6), (34, -0.2), (50, 0), (250, 0.1), (350, 0)])
    lead = StoredLead("II", resample_poly(mv, 1, 5), RATE / 5, "mV")
    found = Analysis.of(Signal.of([lead])).measurements()
    assert (round(found["heart_rate_bpm"]), found["paced_beats_pct"]) == (67, 0)
