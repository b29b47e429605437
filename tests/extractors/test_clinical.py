import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from benchmarks.signals import REST, degraded, ludb_marks, part_of, read_table, signals_in
from ecg2arff import (
    evaluate,
    explain,
    extract,
    predict,
    read_arff,
    select,
    smote,
    sweep_rf,
    train,
    write_model,
)
from ecg2arff.extractors.clinical.columns import COLUMNS
from ecg2arff.extractors.clinical.measurements import WALLS, Analysis
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.signals.signal import LEADS
from tests.builders import saved
from tests.hearts import as_signal, heart, write_wfdb

QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


def measured(mv, is_smoothed=False, **form):
    return Analysis.of(degraded(as_signal(mv), **form), is_smoothed).measurements()


@given(
    st.integers(45, 95), st.floats(0.13, 0.22), st.floats(0.08, 0.15), st.integers(-170, 170),
    st.sampled_from(["12x1", "3x4", "3x4+0", "6x2"]),
)  # fmt: skip
def test_it_measures_what_the_heart_was_given(bpm, pr, qrs, axis, layout):
    qt = 0.4 * (60 / bpm) ** 0.4 + qrs - 0.09
    found = measured(heart(bpm, pr, qrs, qt, axis, seed=bpm), layout=layout)
    assert found["heart_rate_bpm"] == pytest.approx(bpm, abs=1.5)
    assert found["pr_ms"] == pytest.approx(1000 * pr, abs=20)
    assert found["qrs_ms"] == pytest.approx(
        1000 * qrs, abs=20, rel=0.15
    )  # its ends taper to nothing
    assert found["qt_ms"] == pytest.approx(1000 * qt, abs=25)
    assert abs((found["qrs_axis_deg"] - axis + 180) % 360 - 180) < 10


def test_amplitudes_are_in_millivolts_and_in_their_lead():
    plain, lifted = measured(heart()), measured(heart(st=0.3))
    assert lifted["V2_st_mv"] - plain["V2_st_mv"] == pytest.approx(0.3, abs=0.03)
    assert lifted["V3_st_mv"] == pytest.approx(plain["V3_st_mv"], abs=0.02)
    assert (plain["V2_t_mv"], plain["V1_t_mv"]) == pytest.approx((0.5, -0.1), abs=0.04)
    assert (plain["V5_r_mv"], plain["V1_s_mv"]) == pytest.approx((1.5, 1), rel=0.04)
    assert (plain["V5_q_mv"], plain["aVR_q_mv"] > 0.7) == (0, True)


@pytest.mark.parametrize("layout", ["12x1", "3x4", "6x2"])
def test_ectopic_beats_are_counted_and_kept_out_of_the_median(layout):
    plain, found = measured(heart(), layout=layout), measured(heart(odd=(3, 7)), layout=layout)
    assert (plain["other_shape_beats_pct"], plain["early_beats_pct"]) == (0, 0)
    assert 15 < found["other_shape_beats_pct"] < 19
    assert 17 < found["early_beats_pct"] < 25
    assert found["V2_s_mv"] == pytest.approx(plain["V2_s_mv"], rel=0.05)


def test_fibrillation_has_no_p_wave_and_so_no_pr():
    sinus, found = measured(heart()), measured(heart(80, has_p=False, irregularity=0.2))
    assert found["p_presence"] < 0.5 < sinus["p_presence"]
    assert np.isnan([found[name] for name in ("pr_ms", "p_axis_deg", "II_p_mv")]).all()
    assert found["rr_patternless_pct"] > 5 * sinus["rr_patternless_pct"]


@pytest.mark.parametrize(
    "form",
    [{"rate": 100}, {"layout": "3x4"}, {"layout": "6x2"}, {"lowpass_hz": 25, "is_smoothed": True}],
    ids=str,
)
def test_the_form_of_a_recording_hardly_shows(form):
    whole, found = measured(heart(), "is_smoothed" in form), measured(heart(), **form)
    for name, value in whole.items():
        if re.fullmatch(r".*_(r|s|st|t)_mv|(pr|qrs|qt)_ms|qrs_axis_deg", name):
            assert found[name] == pytest.approx(value, rel=0.06, abs=0.04 if "mv" in name else 6), (
                name
            )


def test_the_docs_define_every_attribute():
    defined = set(
        re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/clinical.md").read_text())
    )
    for name in (column.name for column in COLUMNS):
        place, _, rest = name.partition("_")
        assert (
            f"LEAD_{rest}" if place in LEADS else f"WALL_{rest}" if place in WALLS else name
        ) in defined


@pytest.fixture(scope="module")
def gapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gapped")
    for seed in range(36):
        is_af, kept = seed % 3 == 0, [lead for lead in range(12) if seed % 5 or lead != 8]
        mv = heart(
            60 + seed,
            axis=seed * 7 % 80,
            has_p=not is_af,
            irregularity=0.2 if is_af else 0.02,
            seed=seed,
        )
        write_wfdb(
            folder / ("af" if is_af else "sinus") / f"r{seed}",
            mv[kept],
            names=np.array(LEADS)[kept],
        )
    return folder


def test_gaps_are_question_marks_for_weka_and_every_step_copes(gapped):
    path = saved(extract(gapped, "clinical"))
    frame = read_arff(path).to_pandas()
    assert frame["pr_ms"].isna().tolist() == (frame["class"] == "af").tolist()
    assert frame["V3_r_mv"].isna().sum() == 8
    assert ",?," in Path(path).read_text()
    for options in ({}, {"smote": False}, {"engine": "weka"}, {"select": "su"}):
        assert sweep_rf(path, trees=20, **QUICK | options).figures.accuracy > 0.9
    assert min(one["accuracy"] for one in evaluate(path, trees=20, **QUICK).results) > 0.75
    assert np.isnan(smote(select(path, particles=4, iterations=2).table).X).any()


@pytest.mark.parametrize("classifier", ["rf", "logistic"])
def test_a_model_answers_despite_gaps_but_not_for_too_little(gapped, classifier):
    write_model(train(extract(gapped, "clinical"), classifier=classifier, **QUICK), "m.safetensors")
    new = [
        write_wfdb("af", heart(75, has_p=False, irregularity=0.2, seed=90)),
        write_wfdb("sinus", heart(75, irregularity=0.02, seed=91)),
        write_wfdb("one", heart()[[1]], names=["II"]),
        write_wfdb("odd", heart(qrs=0.17, qt=0.5, axis=-140, st=0.6)),
    ]
    answers = [one.label or one.status for one in predict("m.safetensors", new)]
    assert answers == ["af", "sinus", "poor_signal", "unfamiliar"]


def test_blocks_vote_as_their_members_do_alone_and_as_a_model(gapped):
    table = extract(gapped, "clinical+lenet", per_class=8)
    options = {"holdout": 0.25, "smote": False, "trees": 20, **QUICK}

    def held_out(classifier, **ignoring):
        return (
            evaluate(table, classifier=classifier, **ignoring, **options)
            .held_out.scores[classifier]
            .probabilities[0]
        )

    members = [held_out(name, ignore="lenet_*") for name in ("rf", "logistic")]
    members.append(held_out("logistic", ignore=[column.name for column in COLUMNS]))
    np.testing.assert_allclose(held_out("blocks"), np.mean(members, axis=0), atol=1e-6)
    training = train(table, **options)
    tested = training.sweep.held_out
    np.testing.assert_allclose(
        training.model.probabilities(table.X[tested.splits[0].test]),
        tested.scores["blocks"].probabilities[0],
        atol=1e-4,
    )


def test_real_records_agree_with_the_machine_and_with_cardiologists(real_data):
    folder = real_data / "signals"
    printed, errors = read_table(folder / "chapman.csv"), []
    for name, signal in signals_in(folder / "chapman"):
        found = Analysis.of(signal).measurements()
        errors.append(
            [found[k] - float(printed[name][k]) for k in ("heart_rate_bpm", "qrs_ms", "qt_ms")]
        )
    assert ((np.abs(errors) <= (2, 12, 25)).mean(axis=0) >= 0.8).all()
    for name, signal in signals_in(folder / "ludb"):
        if part_of(name) == REST:
            marks = ludb_marks(folder / "ludb" / name)
            true = 1000 * np.nanmedian(marks[..., 4] - marks[..., 2])
            assert Analysis.of(signal).measurements()["qt_ms"] == pytest.approx(true, abs=30)


def test_explain_names_the_measurement_and_marks_its_lead_on_a_sheet_without_its_header(run):
    random = np.random.default_rng(0)
    for seed in range(30):
        shape = {"qrs": random.uniform(0.08, 0.11), "axis": random.uniform(10, 80), "seed": seed}
        mv = heart(60 + seed, st=0.25 * (seed % 2), **shape) * random.uniform(0.7, 1.3)
        write_wfdb(Path("st", ("flat", "raised")[seed % 2], f"r{seed}"), mv)
    table = extract("st", "clinical")
    write_model(train(table, trees=40, **QUICK), "m.safetensors")
    sheet = draw_sheet(heart(70, st=0.27, seed=99), "Quixley, born 1950")
    ImageDraw.Draw(sheet).text((900, sheet.height - 50), "MRN 77001", "black", font_size=36)
    sheet.rotate(180).save("sheet.png")
    for path in ("sheet.png", write_wfdb("new", heart(70, st=0.27, seed=99))):
        found = explain("m.safetensors", path)
        # The lift also moves the peak of T, whose timing is measured on all leads together.
        first = next(one for one in found.measurements if one.leads)
        assert (found.label, "V2" in first.leads, first.effect > 0) == ("raised", True, True)
        assert first in found.measurements[:2]
        column = table.to_pandas()[first.name]
        assert (first.low, first.usual, first.high) == pytest.approx(
            (column.min(), column.median(), column.max()), rel=1e-3
        )
        assert found.typical + sum(one.effect for one in found.measurements) == pytest.approx(
            found.probabilities["raised"]
        )
        y, x = np.argwhere(found.heat == 1).mean(axis=0) / 8
        assert (x, y) == pytest.approx((25 + 2.5 * 62.5, 90), abs=4)  # V2's place, in millimetres

    def print_in(*options):
        report = json.loads(run("explain", "m.safetensors", "sheet.png", "--json", *options).stdout)
        grey = np.asarray(Image.open(report["path"]).convert("L"))
        return (grey[:160] < 100).any(), (grey[-70:] < 100).any()

    assert (print_in(), print_in("--whole-page")) == ((False, False), (True, True))
