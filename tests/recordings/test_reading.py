"""A Reading is made once, and its verdict reaches everything that is made from it."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from ecg2arff import (
    Ecg2ArffError,
    FeatureExtractor,
    digitize,
    evaluate,
    explain,
    extract,
    measure,
    predict,
    read_arff,
    read_signal,
    train,
    write_results,
)
from ecg2arff.digitiser import digitising
from ecg2arff.extractors.options import NetOptions
from ecg2arff.models.model import load_models
from ecg2arff.models.serving import ServedModels
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.sheets import sheet as sheet_module
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.signals.layout import Layout
from ecg2arff.signals.signal import LEADS
from ecg2arff.signals.verdict import Verdict
from tests.builders import saved
from tests.hearts import heart, write_wfdb

MV = heart(67, irregularity=0.03)
QUICK = {"folds": 3, "repeats": 1, "trees": 10, "jobs": 1}


def blotted(mv=MV):
    sheet = draw_sheet(mv)
    ImageDraw.Draw(sheet).rectangle([1300, 560, 1600, 880], "white")
    return sheet


@pytest.fixture(scope="module")
def signals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    for seed in range(18):
        mv = heart(58 + seed, st=0.3 * (seed % 2), axis=seed * 11 % 80, seed=seed)
        write_wfdb(folder / ("flat", "raised")[seed % 2] / f"r{seed}", mv)
    return folder


@pytest.fixture
def model(signals):
    train(extract(signals, "clinical"), **QUICK).model.write(path := Path("m.safetensors"))
    return path


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or function(*given))
    return calls


def test_a_sheet_is_digitised_and_searched_once_whatever_follows(model, monkeypatch):
    digitised = counted(monkeypatch, digitising, "digitised")
    searched = counted(monkeypatch, sheet_module, "find_area")
    draw_sheet(MV).save("a.png")
    row = extract("a.png", "clinical", preview="previews").X
    assert digitize("a.png", "out")[0].layout == "3x4+1"
    predict(model, "a.png"), explain(model, "a.png"), read_signal("a.png")
    extract("a.png", "clinical", preprocess="smooth")
    np.testing.assert_array_equal(np.float32(list(measure("a.png").values())), row[0])
    assert (len(digitised), len(searched)) == (1, 1)
    read_signal("a.png", gain=5)
    assert len(digitised) == 2


def test_a_failure_is_cached_too(monkeypatch, refused):
    digitised = counted(monkeypatch, digitising, "digitised")
    Image.new("RGB", (900, 600), "white").save("blank.png")
    for _ in range(2):
        assert "no traces" in refused("extract", "blank.png", "--net", "clinical")
    reading = read_signal("blank.png")
    assert (reading.status, len(digitised)) == ("failed", 1)
    with pytest.raises(Ecg2ArffError, match="not digitised: no traces"):
        measure(reading)


def test_the_verdict_reaches_side_file_summary_methods_and_predictions(signals, model, run):
    shutil.copytree(signals, "set")
    blotted().save("set/flat/blot.png")
    output = run("extract", "set", "--net", "clinical").output
    assert "Readings: 18 ok, 1 doubtful" in output
    assert "Assumed for 1 ECG: 25 mm/s (flat/blot.png)" in output
    side = pd.read_csv("arff_out/set-clinical-signal.rows.csv", index_col="path")
    assert side.loc["flat/blot.png", ["status", "assumed"]].tolist() == ["doubtful", "25 mm/s"]
    assert (reason := side.reason["flat/blot.png"]).startswith("V2: ")

    table = read_arff("arff_out/set-clinical-signal.arff")
    write_results(evaluate(table, classifier="logistic", **QUICK), "results")
    methods = Path("results/methods.md").read_text()
    assert "18 passed every check and 1 was doubtful" in methods
    assert "25 mm/s (1 ECG)" in methods

    sheet = Path("set/flat/blot.png")
    (line,) = csv.DictReader(io.StringIO(run("predict", model, sheet, "--csv").stdout))
    assert (line["reading"], line["doubts"], line["assumed"]) == ("doubtful", reason, "25 mm/s")
    (served,) = ServedModels(load_models([model])).read(PictureFile(sheet.read_bytes()), "", {})
    assert (served.prediction.doubts, served.prediction.assumed) == (reason, ["25 mm/s"])
    assert json.loads(run("explain", model, sheet, "--json").stdout)["doubts"] == reason


def test_what_is_stated_is_kept_with_the_recipe_until_it_is_stated_anew(signals, run, refused):
    draw_sheet(MV[:, :2500], layout=Layout.parse("6x2")).save("fast.png")
    draw_sheet(MV).save("usual.png")
    path = saved(extract(signals, "clinical", speed=50, layout="6x2"))
    train(path, **QUICK).model.write(Path("m.safetensors"))

    def rate(*arguments):
        run("extract", *arguments, "-o", "one.arff")
        return read_arff("one.arff").to_pandas()["heart_rate_bpm"].item()

    assert rate("fast.png", "--like", path) == pytest.approx(67, abs=3)
    anew = "--speed", "25", "--layout", "auto"
    assert rate("usual.png", "--like", path, *anew) == pytest.approx(67, abs=3)
    assert "50 mm/s, as stated" in predict("m.safetensors", "fast.png")[0].assumed
    (answer,) = json.loads(run("predict", "m.safetensors", "usual.png", *anew, "--json").stdout)[
        "predictions"
    ]
    assert answer["assumed"] == ["25 mm/s, as stated"]
    assert explain("m.safetensors", "usual.png", speed=25, layout="auto").verdict.status == "ok"
    served = ServedModels(load_models(["m.safetensors"], (), NetOptions(speed=25, layout="auto")))
    (answer,) = served.read(PictureFile(Path("usual.png").read_bytes()), "", {})
    assert answer.measurements["Rate"] in ("66 bpm", "67 bpm", "68 bpm")
    found = FeatureExtractor("clinical", speed=50, layout="6x2").fit_transform(["fast.png"])
    assert found[0, 0] == pytest.approx(67, abs=3)
    assert "are for digitising" in refused("extract", "usual.png", "--net", "lenet", "--speed", 50)
    assert "takes smooth, or none" in refused(
        "extract", "usual.png", "--net", "clinical", "--preprocess", "gamma"
    )


PHRASES = st.lists(st.sampled_from(["it is flat", "a: b", "so; then", "I + III = II"]), unique=True)


@given(st.dictionaries(st.integers(0, 11), PHRASES.filter(bool).map(min)), PHRASES, PHRASES)
def test_a_verdict_survives_its_side_file(doubts, assumed, remarks):
    verdict = Verdict(None, doubts, ("it is askew",), tuple(assumed), tuple(remarks), (-3, 40))
    assert Verdict.from_cells(verdict.cells()) == verdict


def test_an_array_is_measured_as_its_file_is():
    whole = measure(write_wfdb("r", MV))
    frame = pd.DataFrame(1000 * MV[::-1].T, columns=LEADS[::-1])
    for found in (measure(MV, rate=500), measure(frame, rate=500, unit="uV")):
        for name in ("heart_rate_bpm", "qrs_ms", "V5_r_mv", "qrs_axis_deg"):
            assert found[name] == pytest.approx(whole[name], rel=0.02)
    alone = measure(heart(67, rate=250)[1], rate=250, leads=["II"])
    assert alone["heart_rate_bpm"] == pytest.approx(67, abs=1)
    assert np.isnan(alone["V5_r_mv"]) and "missing" in repr(alone)


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (MV, {}, "needs its rate"),
        (MV[:3], {"rate": 500}, "name its leads"),
        (MV, {"rate": 500, "unit": "mm"}, "unit takes"),
        (MV[0], {"rate": 500, "leads": "X"}, "X is no lead"),
        (1000 * MV, {"rate": 500}, "unit or gain must be wrong"),
        (["a.png", "b.png"], {"rate": 500}, "one file, or an array"),
        ("r.hea", {"rate": 500}, "a file gives its own"),
    ],
)
def test_an_array_that_cannot_be_read_names_the_remedy(source, keywords, message):
    with pytest.raises(Ecg2ArffError, match=message):
        read_signal(source, **keywords)


def test_a_plot_shows_each_lead_in_millivolts():
    lines = read_signal(MV, rate=500).plot().axes[0].lines
    heights = [np.ptp(line.get_ydata()) for line in lines]
    np.testing.assert_allclose(heights, np.ptp(MV, axis=1), atol=1e-4)
