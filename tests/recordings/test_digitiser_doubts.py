"""Sheets that the digitiser must refuse rather than misread, and look-alikes that it reads."""

import numpy as np
import pytest
from PIL import ImageFilter

from benchmarks.printed_sheets import printed_sheet, snr_by_lead
from benchmarks.wrong_layouts import PAGES, Page, outcome
from ecg2arff.digitiser import other_layouts
from ecg2arff.digitiser.digitising import digitised, interpreted
from ecg2arff.digitiser.speed import OTHER_SPEEDS, suspected_speed
from ecg2arff.digitiser.traces import Pulse
from ecg2arff.sheets import sheet as sheets
from ecg2arff.sheets.sheet import Sheet
from ecg2arff.signals.beats import find_beats
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.signals.layout import STANDARD, Layout
from ecg2arff.signals.stated import Stated
from tests.hearts import as_signal, heart

MV = heart(67, irregularity=0.05)
SIX_BY_TWO = Layout.parse("6x2")
WHITE = (255, 255, 255)


def read(image, **stated):
    return digitised(Sheet(image), Stated(**stated))


def read_page(page, seed=0):
    return read(printed_sheet(page.shown(as_signal(MV)), page.segments, seed, 150))


def at_speed(speed, **options):
    """Return the 250 mm that such paper shows of a heart."""
    return heart(rate=20 * speed, seconds=250 / speed, **options)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("limb leads", other_layouts.ONLY_LIMB_LEADS),
        ("chest leads", other_layouts.FEW_LEADS),
        ("rhythm of V1, II, V5", other_layouts.FEW_LEADS),
        ("4x3", other_layouts.FOUR_BY_THREE),
        ("3x5", other_layouts.FIVE_COLUMNS),
        ("3x4 without its last column", other_layouts.CUT_OFF),
    ],
)
def test_a_page_in_another_layout_fails_whatever_is_stated(name, reason):
    found = read_page(PAGES[name])
    assert (found.verdict.failure, found.signal) == (reason, None)
    for layout in ("3x4", "6x2"):
        assert interpreted(found.traces, Stated(layout=layout)).signal is None


@pytest.mark.parametrize(
    "name",
    ["6x2 in Cabrera's order", "6x2 without its last fifth", "3x4 with half its last column"],
)
def test_a_page_that_is_easily_taken_for_another_is_read_rightly(name):
    assert outcome(PAGES[name], as_signal(MV), read_page(PAGES[name]).signal) == "right"


def test_a_sheet_with_no_grid_to_show_that_it_is_cut_short_fails():
    sheet = draw_sheet(MV, "", WHITE, WHITE, SIX_BY_TWO)
    assert read(sheet.crop((0, 0, 1750, sheet.height))).verdict.failure == other_layouts.CUT_OFF


def test_clean_limb_leads_that_do_not_add_up_fail_the_sheet():
    found = read_page(Page("I V1 aVR V4, II V2 aVL V5, III V3 aVF V6, II"))
    assert found.verdict.failure == other_layouts.UNKNOWN_LEADS


def test_lost_peaks_leave_only_their_own_leads_in_doubt():
    mv = MV.copy()
    mv[1] = mv[1].clip(max=0.3)
    verdict = read(draw_sheet(mv, layout=Layout.parse("3x4+0"))).verdict
    assert (verdict.failure, set(verdict.doubts)) == (None, {0, 1, 2})


def test_a_loose_electrode_at_the_start_spares_the_chest_leads():
    mv = MV.copy()
    mv[:6, :900] += np.sin(np.arange(900) / 45)
    found = read(draw_sheet(mv, layout=SIX_BY_TWO))
    assert (found.verdict.status, found.arrangement.layout) == ("doubtful", SIX_BY_TWO)
    assert max(found.verdict.doubts) < 6


def test_exchanged_arm_electrodes_are_read_as_they_are_printed():
    mv = MV[[0, 2, 1, 4, 3, *range(5, 12)]]
    mv[0] *= -1
    found = read(draw_sheet(mv))
    assert found.verdict.status == "ok"
    assert snr_by_lead(STANDARD.printed(as_signal(mv)).mv, found.signal.mv).min() > 10


def test_leads_from_the_right_of_the_chest_do_not_pass_for_v1_to_v6():
    mv = MV.copy()
    mv[6:] = MV[7], MV[6], *(np.outer([0.8, 0.6, 0.5, 0.4], MV[3]) + 0.05 * MV[6])
    assert set(read(draw_sheet(mv)).verdict.doubts) == set(range(6, 12))


def test_a_stated_number_of_strips_must_be_on_the_page():
    traces = read(draw_sheet(MV, layout=SIX_BY_TWO), layout="6x2+0").traces
    assert interpreted(traces, Stated(layout="6x2")).verdict.status == "ok"
    assert "does not fit 6x2+1" in interpreted(traces, Stated(layout="6x2+1")).verdict.failure


def with_strip(columns, strip):
    """Return a 3x4 sheet whose strip does not come from the columns' own lead II."""

    sheet = draw_sheet(columns)
    box = (0, 1200, *sheet.size)
    sheet.paste(draw_sheet(np.tile(strip, (12, 1))).crop(box), box)
    return sheet


def test_median_beats_give_no_rhythm():
    beat = heart(20)[:, :1250]
    found = read(with_strip(np.tile(beat, 4), MV[1]), speed=25)
    assert found.verdict.failure == other_layouts.MEDIAN_BEATS


def test_columns_of_the_same_seconds_are_seen_though_a_row_lags():
    columns = np.tile(MV[:, :1250], 4)
    columns[2::3] = np.roll(columns[2::3], 12, axis=1)
    found = read(with_strip(columns, MV[1]))
    assert found.arrangement.is_simultaneous
    assert snr_by_lead(MV[1:2], found.signal.mv[1:2]) > 12


@pytest.mark.parametrize(
    ("speed", "options"),
    [
        (50, {"bpm": 60}),
        (50, {"bpm": 130, "pr": 0.13, "qrs": 0.08, "qt": 0.3}),
        (50, {"bpm": 150, "has_p": False, "irregularity": 0.15, "qt": 0.29}),
        (12.5, {"bpm": 60}),
        (25, {"bpm": 18, "has_p": False, "qt": 0.48}),
        (25, {"bpm": 40, "qt": 0.48}),
        (25, {"bpm": 65, "pr": 0.2, "qrs": 0.16, "qt": 0.46}),
        (25, {"bpm": 170, "has_p": False, "qrs": 0.08, "qt": 0.27}),
    ],
)
def test_the_beats_tell_another_speed_from_a_sick_heart(speed, options):
    beats = find_beats(SIX_BY_TWO.printed(as_signal(at_speed(speed, **options))))
    assert (suspected_speed(beats, beats.median(), []) or 25) == speed


def test_the_pulse_decides_when_the_beats_could_be_at_either_speed():
    beats = find_beats(as_signal(heart(50, qrs=0.12, qt=0.55)))
    suspected = [
        suspected_speed(beats, beats.median(), [Pulse(0, 0, 10, 10, mm)]) for mm in (5.5, 10.5)
    ]
    assert suspected == [None, 50]


def test_a_fast_heart_at_fifty_fails_until_the_speed_is_stated():
    mv = at_speed(50, bpm=140, pr=0.13, qrs=0.08, qt=0.29)
    found = read(printed_sheet(as_signal(mv), SIX_BY_TWO, 1, 150, speed=50))
    assert found.verdict.failure == OTHER_SPEEDS[50]
    assert np.median([pulse.width_mm for pulse in found.traces.pulses]) == pytest.approx(
        10, abs=1.5
    )
    beats = find_beats(interpreted(found.traces, Stated(speed=50)).signal)
    assert 60_000 / np.median(beats.intervals_ms) == pytest.approx(140, abs=4)


def test_a_fast_steady_heart_is_not_taken_for_the_grid():
    mv = heart(145, pr=0.12, qt=0.29, irregularity=0.002)
    sheet = draw_sheet(mv, "", WHITE, WHITE, Layout.parse("12x1"))
    found = read(sheet.filter(ImageFilter.MinFilter(3)))  # a thick pen
    assert (found.verdict.failure, found.traces.is_ruled) == (None, False)


def test_the_grid_is_searched_once_for_the_signal_and_the_trace(monkeypatch):
    searched, find_area = [], sheets.find_area
    monkeypatch.setattr(sheets, "find_area", lambda grey: searched.append(1) or find_area(grey))
    sheet = Sheet(draw_sheet(MV))
    assert digitised(sheet, Stated()).signal
    assert sheet._lifted is None
    assert sheet.lifted.area.is_grid
    assert len(searched) == 1
