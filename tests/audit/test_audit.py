import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.signal import butter, sosfiltfilt

from ecg2arff import audit_sheets, extract, finetune, sweep_rf, train
from ecg2arff.files import cache_folder
from ecg2arff.reports.audit import verdict
from ecg2arff.sheets import inkprint
from tests.builders import blobs, saved, write_sheets
from tests.hearts import heart, write_csv
from tests.reports.test_reports import Page

QUICK = {"trees": 5, "folds": 3, "repeats": 2, "jobs": 1}


def planted(drawn, change, suffix=".bmp"):
    """Copy the sheets, with one class changed in a way that has nothing to do with its trace."""
    for path in drawn.rglob("*.png"):
        sheet, is_changed = Image.open(path), path.parent.name == "tachycardia"
        target = Path("planted", path.parent.name, path.stem + (suffix if is_changed else ".bmp"))
        target.parent.mkdir(parents=True, exist_ok=True)
        (change(sheet) if is_changed else sheet).save(target)
    return Path("planted")


def with_note(sheet):
    ImageDraw.Draw(sheet).text((900, 30), "urgent", "black", font_size=18)
    return sheet


def on_green(sheet):
    red, green, blue = sheet.split()
    return Image.merge("RGB", (green, red, blue))


def test_a_clean_set_raises_nothing(drawn):
    found = audit_sheets(drawn, net="none")
    assert (found.duplicates, found.confounded_classes, found.gridless) == ([], [], [])


@pytest.mark.parametrize(
    ("source", "change", "suffix"),
    [("margins", with_note, ".bmp"), ("paper", on_green, ".bmp"), ("file", lambda s: s, ".tif")],
)
def test_a_planted_shortcut_is_found_at_its_source(source, change, suffix, drawn):
    found = audit_sheets(planted(drawn, change, suffix), net="none")
    assert found.confounded_classes == ["bradycardia", "tachycardia"]
    assert found.shortcuts.baselines[source].gives_away.all()
    assert not found.shortcuts.baselines["paper" if source == "file" else "file"].gives_away.any()
    if source == "paper":
        assert all(len({found.labels[row] for row in one.rows}) == 1 for one in found.formats)


def test_sweeps_and_models_show_the_shortcut_unasked(drawn, run):
    sheets = planted(drawn, with_note)
    path = saved(extract(sheets, "lenet"))
    options = ("--folds", 3, "--repeats", 1, "--jobs", 1, "--trees", 5, "-o", "out")
    for command in ("sweep-rf", "evaluate"):
        text = run(command, path, *options).stdout
        assert text.splitlines()[2].startswith("Without the trace: 100.0% accuracy")
        assert "The class tachycardia is confounded" in text
        assert "The class tachycardia is confounded" in Page("out/report.html").text
    run("select", path, "--method", "su", "--top", 9, "-o", "su.arff")
    dataset = json.loads(run("sweep-rf", "su.arff", *options, "--json").stdout)["datasets"][0]
    assert dataset["confounded_classes"] == ["bradycardia", "tachycardia"]
    model = finetune(sheets, "lenet", tune="head", epochs=1).model
    assert model.confounded_classes == ("bradycardia", "tachycardia")
    Path("table.rows.csv").unlink()
    assert "What the page alone gives away is unknown" in run("sweep-rf", path, *options).stdout


def test_a_few_sheets_are_no_evidence(drawn):
    sheets = planted(drawn, with_note)
    for path in [*sorted(sheets.glob("t*/*"))[3:], *sorted(sheets.glob("b*/*"))[3:]]:
        path.unlink()
    found = audit_sheets(sheets, net="none")
    assert (found.shortcuts.strongest("tachycardia")[1], found.confounded_classes) == (1, [])
    assert "may be confounded" in verdict(found)[0]


def test_copies_are_reported_and_share_a_fold(drawn, run):
    sheets = shutil.copytree(drawn, Path("<b>sheets"))
    first, second = "bradycardia/synthetic-001.png", "bradycardia/synthetic-002.png"
    shutil.copy(sheets / first, sheets / "bradycardia/<script>.png")
    Image.open(sheets / second).resize((870, 600)).save(sheets / "tachycardia/=resaved.jpg")
    report = json.loads(
        run("audit", sheets, "--net", "lenet", "--jobs", 1, "--json", "-o", "out").stdout
    )
    conflict, exact = [second, "tachycardia/=resaved.jpg"], ["bradycardia/<script>.png", first]
    assert (report["duplicates"], report["label_conflicts"]) == ([conflict, exact], [conflict])
    assert sum(one["sheets"] for one in report["formats"]) == 22
    assert set(report["formats"][0]["recall"]["bradycardia"]) == {"no trace", "lenet on the trace"}
    page = Page("out/report.html")
    assert not page.tags & {"script", "b"}
    assert sum(address.startswith("data:image/jpeg") for address in page.addresses) >= 5
    assert "under different labels" in run("audit", sheets, "--net", "none").stdout

    table = extract(sheets, "lenet")
    pair = [row for row, origin in enumerate(table.origins) if origin.path in conflict]
    assert not np.array_equal(*table.X[pair])
    splits = sweep_rf(table, **QUICK | {"repeats": 5}).cv.splits
    tested_and_trained = {
        (np.isin(pair, split.test).sum(), np.isin(pair, split.train).sum()) for split in splits
    }
    assert tested_and_trained == {(1, 0), (0, 2)}  # one recording, so it is tested once
    assert sweep_rf(table, groups="none", **QUICK).protocol == "ungrouped"


def test_an_unlabelled_folder_still_has_copies(run):
    write_sheets("flat", {".": 3})
    shutil.copy("flat/0.png", "flat/again.png")
    report = json.loads(run("audit", "flat", "--json").stdout)
    assert (report["duplicates"], report["no_trace"]) == ([["0.png", "again.png"]], None)


def test_matching_in_blocks_finds_exactly_the_pairs_above_the_limit(monkeypatch):
    random = np.random.default_rng(0)
    bits = random.random((40, 8 * inkprint.PRINT_BYTES)) < 0.5
    bits[20:] = bits[:20] ^ (random.random(bits[:20].shape) < np.linspace(0.1, 0.24, 20)[:, None])
    prints = [row.tobytes() for row in np.packbits(bits, axis=1)]
    monkeypatch.setattr(inkprint, "_BLOCK_PAIRS", 100)
    expected = [
        [a, b]
        for a in range(40)
        for b in range(40)
        if inkprint.likeness(prints[a], prints[b]) >= inkprint.MIN_LIKENESS
    ]
    assert inkprint.matching_pairs(prints, prints).tolist() == expected
    assert 50 < len(expected) < 75


def test_khans_copies_and_its_covid_format_are_found(real_data):
    pairs = [
        ["Binder1_Page_036", "Binder1_Page_045"],
        ["Binder1_Page_135", "Binder1_Page_167"],
        ["Binder1_Page_176", "Binder1_Page_185"],
        ["Normal (553)", "Normal (554)"],
    ]
    for folder in filter(Path.is_dir, (real_data / "khan").iterdir()):
        paths = sorted(folder.rglob("*.webp"))
        Path("khan", folder.name).mkdir(parents=True)
        paired = [path for path in paths if any(path.stem in pair for pair in pairs)]
        for path in {*paths[:: len(paths) // 16], *paired}:
            Path("khan", folder.name, path.name).symlink_to(path)
    found = audit_sheets("khan", net="none")
    assert sorted([Path(path).stem for path in paths] for paths in found.duplicates) == pairs
    assert "covid" in found.confounded_classes


def test_baselines_do_not_depend_on_the_number_of_cores(drawn, monkeypatch):
    monkeypatch.setattr("ecg2arff.evaluation.no_trace._SLOW_CELLS", 0)
    results = []
    for jobs in (1, 3):
        results.append(audit_sheets(drawn, net="none", jobs=jobs).shortcuts.scores.probabilities[0])
        shutil.rmtree(cache_folder("shortcuts"))
    assert np.array_equal(*results)


def test_an_audit_and_a_sweep_leave_each_others_reports_alone(drawn, run, refused):
    audit = ("audit", drawn, "--net", "none", "-o")
    sweep = ("sweep-rf", saved(blobs()), "--repeats", 1, "--trees", 5, "--jobs", 1, "-o")
    for own, other in ((audit, sweep), (sweep, audit)):
        run(*own, own[0])
        assert "did not write" in refused(*other, own[0])
        run(*own, own[0])


SETTINGS = {
    "half the gain": lambda mv: mv / 2,
    "a muscle filter": lambda mv: sosfiltfilt(butter(2, 40, fs=500, output="sos"), mv),
    "another heart": None,
}


@pytest.mark.parametrize("change", SETTINGS)
def test_the_baseline_sees_filter_and_scale_but_not_the_heart(change):
    random, setting = np.random.default_rng(0), SETTINGS[change]
    for seed in range(40):
        is_changed = seed % 2
        shape = {"bpm": 100, "st": 0.2} if is_changed and not setting else {"bpm": 55 + seed}
        mv = heart(seed=seed, **shape) * random.uniform(0.85, 1.15)
        mv += random.normal(0, random.uniform(0.004, 0.008), mv.shape)
        mv = setting(mv) if is_changed and setting else mv
        # In steps of 1 uV in both classes, so that the resolution tells nothing.
        Path("set", "ab"[is_changed]).mkdir(parents=True, exist_ok=True)
        write_csv(f"set/{'ab'[is_changed]}/r{seed}.csv", mv, fmt="%.3f")
    found = audit_sheets("set", net="none")
    assert found.confounded_classes == (["a", "b"] if setting else [])
    assert not found.shortcuts.confounded_by_page
    if change == "half the gain":  # which a disease may do too, so the model answers and warns
        model = train(extract("set", "clinical"), folds=3, repeats=1, trees=10, jobs=1).model
        assert (model.confounded_classes, model.card.classes_by_settings) == ((), ("a", "b"))
