import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from ecg2arff import ClassPlan, extract, extract_nets, read_arff
from ecg2arff.errors import DataError, OptionError, UnreadableFilesError
from ecg2arff.extractors.nets import backbone
from ecg2arff.recordings import picture_files
from tests.builders import encoded, picture, saved, write_picture, write_sheets


@pytest.fixture
def decodes(monkeypatch):
    calls, load = [], picture_files.load_image
    monkeypatch.setattr(picture_files, "load_image", lambda *page: calls.append(1) or load(*page))
    return calls


def test_each_row_belongs_to_its_image(sheets, monkeypatch):
    table = extract(sheets, "lenet", batch_size=3)
    assert table.classes == ("normal", "mi")
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    for origin, label, row in zip(table.origins, table.labels, table.X, strict=True):
        assert origin.path.startswith(f"{label}/")
        np.testing.assert_allclose(extract(sheets / origin.path, "lenet").X[0], row, atol=1e-4)


def test_only_new_content_costs_anything(sheets, decodes, monkeypatch):
    extract(sheets, "lenet")
    write_sheets(sheets, {"covid": 2})
    shutil.copy(sheets / "mi/0.png", sheets / "mi/copy.png")
    write_picture("changed.png").replace(sheets / "normal/0.png")
    grown = extract(sheets, "lenet")
    assert (len(grown), len(decodes)) == (7 + 2, 7 + 3)

    monkeypatch.delattr(backbone, "load_backbone")
    zipped = extract(shutil.make_archive("all", "zip", sheets), "lenet")
    np.testing.assert_array_equal(zipped.X, grown.X)


def test_an_interrupted_run_resumes(sheets, decodes):
    def interrupt(task, done, total):
        if task.startswith("Extracting") and done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(sheets, "lenet", batch_size=2, progress=interrupt)
    totals = set()
    table = extract(sheets, "lenet", progress=lambda task, done, total: totals.add((task, total)))
    assert (len(table), len(decodes)) == (7, 7)
    assert ("Extracting with lenet", 3) in totals


def test_a_damaged_cache_entry_is_computed_again(sheets):
    before = extract(sheets, "lenet").X
    for entry in Path(os.environ["ECG2ARFF_CACHE"]).rglob("*.npy"):
        entry.write_bytes(entry.read_bytes()[:200])
    np.testing.assert_allclose(extract(sheets, "lenet").X, before, atol=1e-4)


class Corners(torch.nn.Module):
    def forward(self, pictures):
        return pictures[:, :2, :2].float()


def test_several_nets_decode_each_image_once(sheets, decodes, monkeypatch):
    load = backbone.load_backbone

    def light(make, hardware):
        if make.__self__.recipe.net == "lenet":
            return load(make, hardware)
        return backbone.Backbone(Corners(), torch.device(hardware.device))

    monkeypatch.setattr(backbone, "load_backbone", light)
    tables = extract_nets(sheets, ["lenet", "resnet", "resnet50"])
    assert [table.X.shape for table in tables] == [(7, 500), (7, 4)]
    assert len(decodes) == 7


def test_decoding_stays_a_bounded_way_ahead(decodes):
    leads = []

    def watch(task, done, total):
        if task.startswith("Extracting"):
            leads.append(len(decodes) - done)

    extract(write_sheets("many", {"a": 40}), "lenet", batch_size=2, progress=watch)
    assert 0 < max(leads) <= 4


@pytest.mark.parametrize("with_bad_header", [True, False])
def test_all_unreadable_images_are_named(sheets, with_bad_header, caplog):
    good = extract(sheets, "lenet")
    bad = {f"normal/{n}-cut.jpg": encoded(picture(n), "JPEG")[:-200] for n in (0, 9)}
    bad |= {"mi/0-empty.png": b""} if with_bad_header else {}
    for path, data in bad.items():
        (sheets / path).write_bytes(data)

    with pytest.raises(UnreadableFilesError) as raised:
        extract(sheets, "lenet")
    assert set(raised.value.reasons) == set(bad)

    skipping = extract(sheets, "lenet", skip_bad=True)
    assert (skipping.origins, skipping.labels) == (good.origins, good.labels)
    np.testing.assert_array_equal(skipping.X, good.X)
    assert all(f"Skipped {path}" in caplog.text for path in bad)


def test_one_image_under_two_labels_is_pointed_out(sheets, caplog):
    shutil.copy(sheets / "mi/0.png", sheets / "normal/same.png")
    extract(sheets, "lenet")
    assert "several labels: mi/0.png, normal/same.png" in caplog.text


def test_weka_scores_a_like_file_against_its_training_file(weka):
    khan = {"covid": 3, "normal": 3, "mi": 2, "mi_history": 2}
    train = saved(extract(write_sheets("train", khan), "lenet", classes=ClassPlan(3)), "train.arff")
    test = extract(write_sheets("test", {"mi_history": 2}), like=train)
    assert (test.classes, test.labels) == (("covid", "normal", "other"), ["other"] * 2)
    arguments = ("-t", train, "-T", saved(test, "test.arff"))
    output = weka.command_line("weka.classifiers.trees.RandomForest", *arguments)
    assert "Error on test data" in output
    assert "not compatible" not in output

    write_picture("flat/1.png")
    assert weka.load(saved(extract("flat", like=train))).equalHeaders(weka.load(train))


def test_like_a_file_that_weka_trimmed_and_saved(sheets, weka):
    full = extract(sheets, "lenet")
    trimmed = weka.load(saved(full.take_columns(np.array([7, 2]))))
    like = weka.save(trimmed, "resaved.arff")
    with pytest.raises(OptionError, match="does not record its recipe"):
        extract(sheets, like=like)
    test = read_arff(saved(extract(sheets, "lenet", like=like), "test.arff"))
    assert weka.load("test.arff").equalHeaders(trimmed)
    np.testing.assert_array_equal(test.X, full.X[:, [7, 2]])


def test_like_refuses_what_does_not_fit(sheets):
    train = saved(extract(sheets, "lenet"))
    with pytest.raises(OptionError, match="made with --net lenet"):
        extract(sheets, "vgg16", like=train)
    with pytest.raises(DataError, match="has no class new"):
        extract(write_sheets("test", {"new": 1, "mi": 1}), like=train)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_bad_member_of_a_zip_does_not_take_its_namesake_with_it():
    with zipfile.ZipFile("twins.zip", "w") as archive:
        archive.writestr("sheet.png", b"damaged")
        archive.writestr("sheet.png", encoded(picture()))
    assert len(extract("twins.zip", "lenet", skip_bad=True)) == 1
