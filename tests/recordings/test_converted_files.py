"""The files of `digitize` and `render` stand for their sources, and harm no others."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wfdb
from PIL import Image

import ecg2arff
from ecg2arff import Ecg2ArffError, audit_sheets, digitize, extract, read_signal, render
from ecg2arff.ownership import OutputFolder
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.tables.overlap import shares_image_with
from tests.hearts import heart, write_wfdb
from tests.recordings.test_reading import blotted

NAMES = ["scan (1).png", "Иванов.png", "Петров.png"]


@pytest.fixture(scope="module")
def _digitised(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digitised")
    (folder / "in/a").mkdir(parents=True)
    for seed, name in enumerate(NAMES):
        mv = heart(60 + 10 * seed, seed=seed)
        (draw_sheet(mv) if seed else blotted(mv)).save(folder / "in/a" / name)
    Image.open(folder / "in/a" / NAMES[1]).crop((0, 0, 2320, 900)).save(folder / "in/a/cut.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECG2ARFF_CACHE", str(folder / "cache"))
        digitize(folder / "in", folder / "out")
    (folder / "in/a/cut.png").unlink()
    return folder


@pytest.fixture
def digitised(_digitised, monkeypatch):
    """Three sheets in in/a, and in out/a their signals and the picture of one that failed."""
    shutil.copytree(_digitised, ".", dirs_exist_ok=True)
    monkeypatch.setenv("ECG2ARFF_CACHE", "cache")


def test_signals_keep_the_identity_facts_and_verdict_of_their_sheets(digitised):
    sheets, signals = extract("in", "clinical"), extract("out", "clinical")
    assert [o.path for o in signals.origins] == ["a/Ivanov.hea", "a/Petrov.hea", "a/scan_1.hea"]
    assert shares_image_with(signals, sheets).all() and shares_image_with(sheets, signals).all()
    sheet, signal = sheets.origins[0], signals.origins[2]
    assert signal.sources == (sheet.sha256,)
    for name in ("file", "paper", "margins", "trace_rows", "inkprint"):
        assert getattr(signal.facts, name) == getattr(sheet.facts, name)
    assert signal.verdict.reason == sheet.verdict.reason
    assert signal.verdict.assumed == sheet.verdict.assumed == ("25 mm/s",)
    paths = [*Path("out/a").glob("*.hea"), *Path("in/a").iterdir()]
    both = extract(paths, "clinical", labels=["a"] * 6)
    assert {o.path for o in both.origins} == {f"in/a/{name}" for name in NAMES}

    drawn = extract(render("out", "drawn", dpi=100), "lenet")
    assert shares_image_with(drawn, sheets).all()
    assert drawn.origins[0].facts.margins == signals.origins[0].facts.margins


def test_the_spreadsheet_of_the_sheets_fits_their_signals(digitised):
    pd.DataFrame({"path": NAMES, "label": ["slow", "middle", "fast"]}).to_csv("s.csv", index=False)
    frame = extract("out", "clinical", labels="s.csv").to_pandas().sort_values("heart_rate_bpm")
    assert frame["class"].tolist() == ["slow", "middle", "fast"]


def test_overlays_are_no_sheets_wherever_they_are_taken(digitised):
    for source in (
        "out/a",
        shutil.copytree("out/a", "moved"),
        shutil.make_archive("z", "zip", "out"),
    ):
        table = extract(source, "clinical", keep_copies=True)
        assert [Path(o.path).suffix for o in table.origins] == [".hea"] * 3


def test_an_edited_csv_is_read_and_one_that_was_only_saved_again_is_not(digitised):
    path = Path("out/a/scan_1.csv")
    frame, before = pd.read_csv(path), read_signal(path)
    assert frame["V2"].isna().all() and before.doubtful_leads == ["V2"]
    frame.to_csv(path, index=False, sep=";", decimal=",")
    assert read_signal("out/a/scan_1.hea").verdict == before.verdict

    frame.assign(V5=2 * frame["V5"], V2=frame["V3"]).to_csv(path, index=False)
    edited = read_signal("out/a/scan_1.hea")
    np.testing.assert_allclose(edited.mv[[10, 7]], before.mv[[10, 8]] * [[2], [1]], atol=0.004)
    assert edited.status == "ok" and "edited" in edited.assumed[-1]
    assert len(extract("out", "clinical", keep_copies=True)) == 3
    path.write_text("nothing")
    with pytest.raises(Ecg2ArffError, match="its CSV file was edited"):
        extract("out", "clinical")


def test_another_sheet_of_the_same_name_takes_nothing_away(digitised, caplog):
    kept = {path: path.read_bytes() for path in Path("out/a").iterdir()}
    Path("other/a").mkdir(parents=True)
    shutil.copy(Path("in/a", NAMES[2]), Path("other/a", NAMES[1]))
    Image.new("RGB", (900, 600), "white").save(Path("other/a", NAMES[0]))
    for _ in range(2):
        assert [one.output for one in digitize("other", "out")] == [
            None,
            str(Path("out/a/Ivanov-2")),
        ]
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert "Иванов.png as a/Ivanov-2" in caplog.text
    first, second = (wfdb.rdrecord(f"out/a/{name}").p_signal for name in ("Petrov", "Ivanov-2"))
    np.testing.assert_array_equal(first, second)


def test_a_folder_from_an_earlier_release_is_not_overwritten(digitised):
    listed = json.loads((path := Path("out/.ecg2arff-digitize.json")).read_text())
    del listed["sources"]
    path.write_text(json.dumps(listed))
    with pytest.raises(Ecg2ArffError, match="an earlier release"):
        digitize("in", "out")


def test_drawn_sheets_are_known_as_their_signals_and_keep_their_shortcuts():
    for seed in range(16):
        rate = (250, 500)[seed % 2]
        write_wfdb(f"set/r{seed}", heart(60 + seed, seed=seed, rate=rate), rate)
    lines = {"path": [f"r{seed}.hea" for seed in range(16)], "label": ["a", "b"] * 8}
    pd.DataFrame(lines).to_csv("s.csv", index=False)
    render("set", "drawn", dpi=75, jobs=1)
    audit = audit_sheets("drawn", labels="s.csv", net="none")
    assert audit.confounded_classes == ["a", "b"]
    signals = extract("set", "clinical", labels="s.csv")
    assert {o.sources for o in audit.origins} == {(o.sha256,) for o in signals.origins}


def test_runs_that_fill_one_folder_at_once_lose_no_entry():
    folder = OutputFolder(Path("out"), "render")

    def fill(number):
        with folder.filling(keep_earlier=True, sources={str(number): "x"}) as scratch:
            (scratch / f"{number}.png").write_text("drawn")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill, range(64)))
    folder.check(f"{number}.png" for number in range(64))
    assert len(folder.sources) == 64


def test_ctrl_c_keeps_every_finished_file():
    for seed in range(5):
        write_wfdb(f"set/r{seed}", heart(seed=seed))

    def interrupt(task, done, total):
        if (task, done) == ("Drawing", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render("set", "out", dpi=75, progress=interrupt)
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.png")}
    assert (len(written), len(render("set", "out", dpi=75))) == (3, 5)
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())


def test_compiling_needs_neither_a_home_nor_a_writable_installation(monkeypatch):
    Path("blocked").touch()  # a file where a folder is wanted stops even root
    Path("__pycache__").touch()
    Path("own.py").write_text(
        "from ecg2arff.runtime.compiling import compiled\n"
        "print(compiled(lambda number: number + 1)(1))\n"
    )
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(Path("blocked/home").absolute()))
    monkeypatch.setenv("ECG2ARFF_CACHE", "cache")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert subprocess.check_output([sys.executable, "own.py"], text=True) == "2\n"
    assert list(Path("cache/compiled").rglob("*.nbi"))
    sources = Path(ecg2arff.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text()] == ["compiling.py"]
