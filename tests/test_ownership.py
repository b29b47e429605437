"""Nothing of the user's is replaced, and no damage goes unnoticed."""

import errno
import gzip
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import Ecg2ArffError, extract, predict, read_arff, select, write_arff, write_selection
from ecg2arff.files import atomic_path, cache_folder, free_path
from ecg2arff.ownership import OutputFolder
from ecg2arff.tables.storage import is_our_arff
from tests.builders import blobs, saved, text_file

QUICK = ("--repeats", 1, "--trees", 5, "--folds", 3, "--jobs", 1)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return text_file(text, path)


@pytest.mark.parametrize(
    "name",
    ["results.json", "folds.csv", "experimenter.arff", "tables/summary.csv", "plots/roc.png"],
)
def test_a_users_file_with_one_of_our_names_stops_the_sweep(name, refused):
    put(f"out/{name}")
    before = contents("out")
    assert str(Path("out", name)) in refused("sweep-rf", saved(blobs()), *QUICK, "-o", "out")
    assert contents("out") == before


def test_a_second_run_replaces_and_removes_only_what_is_still_ours(run, refused):
    path, mine = saved(blobs()), put("out/tables/mine.csv")
    run("evaluate", path, *QUICK, "--classifier", "lda,rf", "-o", "out")
    run("sweep-rf", path, *QUICK, "-o", "out")
    assert (mine.read_text(), Path("out/tables/pairs.csv").exists()) == ("mine", False)
    edited = put("out/tables/sizes.csv", "with my remarks")
    assert "sizes.csv" in refused("sweep-rf", path, *QUICK, "-o", "out")
    assert edited.read_text() == "with my remarks"


def test_a_default_folder_is_reused_until_it_is_edited(run):
    path = saved(blobs())
    for _ in range(2):
        run("sweep-rf", path, *QUICK)
    put("arff_out/table-sweep/folds.csv")
    run("sweep-rf", path, *QUICK)
    assert sorted(os.listdir("arff_out")) == ["table-sweep", "table-sweep-2"]  # noqa: PTH208
    assert Path("arff_out/table-sweep/folds.csv").read_text() == "mine"


def test_our_own_output_is_not_replaced_when_it_is_the_input(run, refused, sheets):
    audit = ("audit", sheets, "--net", "none", "-o", "out")
    run(*audit)
    os.link("out/sheets.csv", "other-name.csv")
    for labels in ("out/sheets.csv", "other-name.csv"):
        assert "overwrite the input" in refused(*audit, "--labels", labels)
    assert "overwrite the input" in refused("audit", "out/plots", "--net", "none", "-o", "out")


@pytest.mark.parametrize("name", ["theirs.arff", "theirs.rows.csv"])
def test_extract_spares_a_foreign_arff_or_side_file(name, refused, sheets):
    put(name, "@relation theirs\n@attribute a numeric\n@data\n1\n")
    before = contents(".")
    assert name in refused("extract", sheets, "--net", "lenet", "-o", "theirs.arff")
    assert contents(".") == before


@pytest.mark.parametrize("opener", [open, gzip.open], ids=["plain", "gz"])
def test_an_arff_of_ours_is_replaced_until_a_label_is_corrected(opener):
    path = "a.arff" if opener is open else "a.arff.gz"
    for seed in (0, 1):
        write_arff(blobs(seed=seed), path)
    with opener(path, "rb") as file:
        corrected = file.read().replace(b",c1\n", b",c0\n", 1)
    with opener(path, "wb") as file:
        file.write(corrected)
    with pytest.raises(Ecg2ArffError, match="changed since"):
        write_arff(blobs(), path)
    assert read_arff(path).class_counts["c0"] == 41


def test_an_arff_of_an_earlier_release_is_ours_while_its_side_file_agrees(sheets):
    table = extract(sheets, "lenet")
    for label, is_replaced in (("mi", True), ("normal", False)):
        text = saved(table).read_text().replace(",mi\n", f",{label}\n", 1)
        put("table.arff", re.sub(r', "sha256": "\w+"', "", text))
        assert is_our_arff(Path("table.arff")) == is_replaced


def test_an_input_a_namesake_and_an_annotated_side_file_are_spared(sheets):
    table = extract(sheets, "lenet")
    with pytest.raises(Ecg2ArffError, match="overwrite the input table.arff"):
        write_selection(select(saved(table), method="su", top=3, holdout=0), "table.arff")
    with pytest.raises(Ecg2ArffError, match="would take the side file of table.arff"):
        write_arff(table, "table.arff.gz")
    put("table.rows.csv", Path("table.rows.csv").read_text().replace("\n", ",notes\n", 1))
    with pytest.raises(Ecg2ArffError, match="overwrite table.rows.csv"):
        saved(table)


def test_previews_spare_a_users_pictures(run, refused, sheets):
    arguments = ("extract", sheets, "--net", "lenet", "--preview", "seen")
    for _ in range(2):
        run(*arguments)
    put("seen/mi/0.png.png")
    assert "0.png.png" in refused(*arguments)


def test_runs_that_start_together_get_a_place_each():
    def claim(number):
        folder = OutputFolder.claim(Path("out"), "a", "sweep", f"key {number}")
        return folder, free_path(Path("out"), "a", ".arff")

    with ThreadPoolExecutor(8) as pool:
        claimed = list(pool.map(claim, range(24)))
    assert len({path for pair in claimed for path in pair}) == 48


def test_a_list_cannot_make_us_remove_a_file_elsewhere(run):
    path = saved(blobs())
    run("sweep-rf", path, *QUICK, "-o", "out")
    shutil.copy("out/folds.csv", "kept.csv")
    record = json.loads(Path("out/.ecg2arff-sweep.json").read_text())
    record["files"]["../kept.csv"] = record["files"]["folds.csv"]
    put("out/.ecg2arff-sweep.json", json.dumps(record))
    run("sweep-rf", path, *QUICK, "-o", "out")
    assert Path("kept.csv").exists()


def test_the_command_to_repeat_names_the_file_that_the_sweep_chose(run, sheets):
    run("extract", sheets, "--net", "lenet")
    command = json.loads(run("sweep-rf", *QUICK, "--json", "--holdout").stdout)["command"]
    assert command.startswith(f"ecg2arff sweep-rf {Path('arff_out/sheets-lenet-trace.arff')} --")


def zero_some_bytes(path):
    data = bytearray(path.read_bytes())
    middle = next(i for i in range(len(data) * 3 // 4, len(data)) if data[i])
    data[middle : middle + 16] = bytes(len(data[middle : middle + 16]))
    path.write_bytes(data)


def test_zeros_in_the_cache_change_no_feature(sheets):
    first = extract(sheets, "lenet")
    for path in cache_folder("").rglob("*.npy"):
        zero_some_bytes(path)
    again = extract(sheets, "lenet")
    np.testing.assert_array_equal(first.X, again.X)
    assert first.origins == again.origins


def test_a_model_with_zeros_in_it_is_refused(trained):
    zero_some_bytes(Path(shutil.copy(trained.model, "model.safetensors")))
    with pytest.raises(Ecg2ArffError, match="model.safetensors is damaged"):
        predict("model.safetensors", trained.new)


def test_a_full_disk_or_a_locked_file_is_named_by_its_real_path(monkeypatch):
    def fill_the_disk(path):
        with atomic_path(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError) as full, OutputFolder(Path("out"), "sweep").filling() as scratch:
        fill_the_disk(scratch / "tables/a.csv")
    assert (full.value.filename, contents("out")) == (str(Path("out/tables/a.csv")), {})

    def locked(source, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError) as denied:
        saved(blobs(), "open-in-excel.arff")
    assert str(denied.value).endswith("Access is denied: 'open-in-excel.arff'")
