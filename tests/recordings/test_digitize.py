import io
import json
import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import wfdb
from PIL import Image, ImageDraw, ImageOps
from scipy.signal import find_peaks

from benchmarks.photos import photograph
from benchmarks.printed_sheets import printed_figure, printed_sheet, snr_by_lead
from benchmarks.signals import read_table, signals_in
from ecg2arff import (
    Ecg2ArffError,
    audit_sheets,
    digitize,
    extract,
    measure,
    predict,
    read_signal,
    train,
    write_model,
)
from ecg2arff.extractors.clinical.measurements import Analysis
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.signals.layout import STANDARD, Layout
from ecg2arff.signals.signal import LEADS, LIMB_LEADS
from ecg2arff.signals.stated import Stated
from tests.builders import encoded, picture
from tests.hearts import as_signal, heart, write_wfdb

MV = heart(67, irregularity=0.05)
WHITE = (255, 255, 255)


def read(sheet, **paper):
    data = sheet if isinstance(sheet, bytes) else encoded(sheet, "BMP")
    return PictureFile(data).digitised(Stated(**paper))


def decibels(found, layout=STANDARD, mv=MV):
    return snr_by_lead(layout.printed(as_signal(mv)).mv, found.signal.mv)


@pytest.mark.parametrize(
    ("seed", "name"), list(enumerate(["3x4+1", "3x4+0", "3x4+3", "6x2", "6x2+1", "12x1"]))
)
def test_another_programs_sheets_give_their_layout_and_signal(seed, name):
    layout = Layout.parse(name)
    found = read(printed_sheet(as_signal(MV), layout, seed, 150 + 30 * seed))
    assert (found.verdict.status, found.arrangement.layout) == ("ok", layout)
    assert decibels(found, layout).mean() > 17
    is_printed = np.isfinite(layout.printed(as_signal(MV)).mv)
    assert (np.isfinite(found.signal.mv) != is_printed).mean() < 0.005


FORMS = {
    "a photo": lambda sheet: photograph(sheet, 1)[0],
    "a photocopy": lambda sheet: sheet.convert("L").point(lambda grey: 255 * (grey > 190)),
    "sideways": lambda sheet: sheet.rotate(90, expand=True),
    "upside down": lambda sheet: sheet.rotate(180),
    "a negative": ImageOps.invert,
    "no grid": lambda sheet: draw_sheet(MV, "", WHITE, WHITE),
    "a photo with no grid": lambda sheet: photograph(draw_sheet(MV, "", WHITE, WHITE), 2)[0],
    "squeezed": lambda sheet: sheet.resize((2000, 1560)),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_copes_with(form):
    found = read(FORMS[form](draw_sheet(MV)))
    assert found.verdict.status == "ok"
    assert decibels(found).mean() > 13
    assert any("lack of a grid" in one for one in found.verdict.assumed) == ("no grid" in form)


def test_a_drawn_pdf_is_read_from_its_lines_though_they_cross():
    tall, file = 2.5 * MV, io.BytesIO()
    with matplotlib.rc_context({"path.simplify": False}):
        printed_figure(as_signal(tall), layout := Layout.parse("6x2"), 0).savefig(
            file, format="pdf"
        )
    assert decibels(read(file.getvalue()), layout, tall).min() > 35


def test_the_pulse_gives_the_gain_and_the_relations_the_strip_and_the_order():
    layout = Layout(3, 4, (2, 7))
    found = read(printed_sheet(as_signal(MV), layout, 3, 200, chest_gain=5))
    assert found.arrangement.layout == layout
    assert decibels(found, layout).min() > 12

    order = [4, 0, 3, 1, 5, 2, *range(6, 12)]
    cabrera = draw_sheet(
        MV[order] * np.where(np.array(order) == 3, -1, 1)[:, None], layout=Layout.parse("12x1")
    )
    assert decibels(read(cabrera), Layout.parse("12x1")).min() > 12
    assert read(cabrera, order="standard").verdict.status != "ok"


def test_columns_of_the_same_seconds_keep_their_rhythm():
    found = read(draw_sheet(np.tile(MV[:, :1250], 4), layout=Layout.parse("3x4+0")))
    assert np.isnan(found.signal.mv[:, 1300:]).all()
    assert Analysis.of(found.signal).measurements()["rr_longest_pct"] < 115


def test_fifty_millimetres_a_second_is_asked_about():
    sheet, layout = draw_sheet(MV[:, :2500], layout=Layout.parse("6x2")), Layout.parse("6x2")
    assert "--speed" in read(sheet).verdict.failure
    found = read(sheet, speed=50, layout=str(layout))
    assert Analysis.of(found.signal).measurements()["qt_ms"] == pytest.approx(390, abs=25)


def blotted():
    sheet = draw_sheet(MV)
    ImageDraw.Draw(sheet).rectangle([1300, 560, 1600, 880], "white")
    return sheet


def scrap(seed):
    random = np.random.default_rng(seed)
    sheet = draw_sheet(MV, layout=Layout.parse(("3x4", "6x2", "12x1")[seed % 3]), pixels_per_mm=5)
    shares = random.permutation([random.uniform(0.02, 0.6), random.uniform(0.1, 1)])
    corner = random.uniform(0, 1 - shares) * sheet.size
    return sheet.crop((*corner, *(corner + shares * sheet.size))).rotate(
        random.choice([0, 0, 7, 45])
    )


WRONG = {
    "no traces": lambda: Image.new("RGB", (900, 600), "white"),
    "too small": lambda: Image.new("RGB", (30, 20), "white"),
    "do not add up|mirrored": lambda: ImageOps.mirror(draw_sheet(MV)),
    "mirrored": lambda: ImageOps.mirror(draw_sheet(MV, layout=Layout.parse("12x1"))),
    "2 rows": lambda: draw_sheet(MV).crop((0, 0, 2320, 900)),
    "six limb leads": lambda: draw_sheet(MV[[*range(6)] * 2], layout=Layout.parse("6x2")),
}


@pytest.mark.parametrize("reason", WRONG)
def test_what_cannot_be_twelve_leads_fails(reason):
    found = read(WRONG[reason]())
    assert (found.verdict.status, found.signal) == ("failed", None)
    assert re.search(reason, found.verdict.reason)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_scrap_of_a_sheet_gets_a_verdict_and_a_picture_but_is_not_ok(seed):
    scrap(seed).save("scrap.bmp")
    (sheet,) = digitize("scrap.bmp", "out")
    assert sheet.status != "ok"
    assert Path("out/scrap.png").exists() == (read_signal("scrap.bmp").tracing is not None)


def test_a_lead_that_breaks_the_relations_is_doubtful():
    mv = MV.copy()
    mv[10] = heart(90, seed=5)[10]
    assert set(read(draw_sheet(mv)).verdict.doubts) == {10}


def test_the_command_writes_what_wfdb_reads_and_resumes(run, refused):
    Path("in/a").mkdir(parents=True)
    draw_sheet(MV, "Quixley").save("in/a/scan (1).png")
    blotted().save("in/a/blot.png")
    picture(1).save("in/no.png")
    sheets = json.loads(run("digitize", "in", "-o", "out", "--json").stdout)["sheets"]
    assert [(one["status"], one["layout"]) for one in sheets] == [
        ("doubtful", "3x4+1"),
        ("ok", "3x4+1"),
        ("failed", None),
    ]
    assert sheets[0]["reason"].startswith("V2: ")
    record, table = wfdb.rdrecord("out/a/scan_1"), pd.read_csv("out/a/scan_1.csv")
    assert (record.fs, record.sig_name, list(table)) == (500, list(LEADS), ["time_s", *LEADS])
    np.testing.assert_allclose(record.p_signal, table.to_numpy()[:, 1:], atol=1e-3)
    assert snr_by_lead(STANDARD.printed(as_signal(MV)).mv, record.p_signal.T).mean() > 17
    assert Image.open("out/a/scan_1.png").height < 1400  # without the header

    written = Path("out/a/blot.dat").stat().st_mtime_ns
    assert "1 ok, 1 doubtful, 1 failed" in run("digitize", "in", "-o", "out").stdout
    assert Path("out/a/blot.dat").stat().st_mtime_ns == written
    assert "no.png (not digitised" in refused("extract", "in", "--net", "clinical")
    for source in ("in", "out"):
        frame = extract(source, "clinical", skip_bad=True, keep_copies=True).to_pandas()
        assert frame["V2_r_mv"].isna().tolist() == [True, False]
        assert frame["heart_rate_bpm"].tolist() == pytest.approx([67, 67], abs=2)
    assert "no sheet could be digitised" in refused(
        "digitize", "in", "-o", "out", "--layout", "12x1"
    )
    assert not list(Path("out").rglob("*.hea"))
    for options in ({"gain": "7"}, {"layout": "4x3"}, {"speed": 30}):
        with pytest.raises(Ecg2ArffError, match=f"--{next(iter(options))} takes"):
            digitize("in", "out", **options)


def test_a_model_of_measurements_answers_for_other_paper_but_claims_no_test_of_it():
    def own(seed):
        return heart(
            55 + seed % 30, st=0.3 * (seed % 2), axis=seed * 11 % 80, irregularity=0.03, seed=seed
        )

    for seed in range(100, 180):
        write_wfdb(f"set/{('flat', 'raised')[seed % 2]}/r{seed}", own(seed))
    write_model(train(extract("set", "clinical"), folds=4, repeats=1, jobs=1), "m.safetensors")
    printed_sheet(as_signal(own(41)), Layout.parse("6x2"), 0, 200).save("sheet.png")
    ImageOps.mirror(draw_sheet(MV)).save("mirrored.png")
    Image.new("RGB", (900, 600), "white").save("blank.png")
    alike, other, *declined = predict(
        "m.safetensors", [write_wfdb("r", own(41)), "sheet.png", "mirrored.png", "blank.png"]
    )
    assert (alike.label, alike.right_in_testing) == ("raised", 1)
    assert (other.label, other.right_in_testing) == ("raised", None)
    assert [one.status for one in declined] == ["poor_signal", "not_ecg"]


def test_a_layout_that_rules_a_class_out_is_a_shortcut():
    for seed in range(54):
        label, layout = ("well", "3x4") if seed < 24 else ("ill", ("3x4", "6x2")[seed % 5 > 1])
        Path("set", label).mkdir(parents=True, exist_ok=True)
        draw_sheet(heart(50 + seed, seed=seed), layout=Layout.parse(layout), pixels_per_mm=3).save(
            f"set/{label}/{seed}.bmp"
        )
    (found,) = audit_sheets("set", net="none").shortcuts.layouts
    assert (found.rows, found.absent) == (6, ("well",))


def test_real_scans_and_khans_printed_rates(real_data):
    for header in sorted((real_data / "scans").glob("*.hea"))[:2]:
        ((_, true),) = signals_in(header)
        assert decibels(read(header.with_suffix(".png").read_bytes()), mv=true.mv).mean() > 12
    printed, near = read_table(real_data / "khan-printed.csv"), []
    for path in sorted((real_data / "khan-originals").rglob("*.jpg")):
        if (line := printed.get(path.name)) and line["heart_rate_bpm"]:
            found = read(path.read_bytes())
            assert str(found.arrangement.layout) == line["layout"]
            rate = Analysis.of(found.signal).measurements()["heart_rate_bpm"]
            near.append(abs(rate - float(line["heart_rate_bpm"])) <= 3)
    assert np.mean(near) >= 0.8


@pytest.mark.parametrize(("layout", "delay"), [("3x4", 0.07), ("6x2", 0.2), ("3x4", None)])
def test_thin_pacing_spikes_are_kept_but_strokes_at_no_steady_delay_are_not(layout, delay):
    mv, random = heart(70, has_p=False, qrs=0.14), np.random.default_rng(0)
    for peak in find_peaks(mv[10], height=1)[0]:
        at = peak - round(500 * (delay or random.uniform(0.1, 0.6)))
        mv[:, at] += np.r_[LIMB_LEADS @ [0.6, -0.5], [0.8] * 6]
    draw_sheet(mv, layout=Layout.parse(layout)).save("sheet.bmp")
    found = measure("sheet.bmp")
    assert found["heart_rate_bpm"] == pytest.approx(70, abs=2)
    assert (found["paced_beats_pct"] > 80) if delay else (found["paced_beats_pct"] == 0)
    assert ("it is paced" in found.remarks) == bool(delay)


def test_strokes_within_the_qrs_of_a_fast_heart_are_no_spikes_of_the_next_beat():
    mv = heart(190, has_p=False, qrs=0.08, qt=0.25, irregularity=0)
    mv[6:, find_peaks(mv[10, :-30], height=1)[0] + 28] += 0.8
    draw_sheet(mv).save("sheet.bmp")
    found = measure("sheet.bmp")
    assert found["heart_rate_bpm"] == pytest.approx(190, abs=3) and found["paced_beats_pct"] == 0
