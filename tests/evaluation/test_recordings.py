"""Scores count recordings, and are strict only where copies and groups can still be found."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from ecg2arff import Ecg2ArffError, evaluate, extract, finetune, read_arff, select, sweep_rf, train
from ecg2arff.tables.groups import with_patients_named
from ecg2arff.tables.origins import Origins
from tests.builders import saved, text_file, write_sheets

QUICK = {"trees": 9, "folds": 3, "repeats": 2, "jobs": 1}
ON_TEST = {"classifier": "lda", "folds": 2, "jobs": 1}


@pytest.fixture
def copied():
    folder = write_sheets("copied", {"a": 12, "b": 12})
    for number in range(30):
        shutil.copy(folder / f"a/{number % 3}.png", folder / f"a/copy{number}.png")
    return folder


def test_a_file_with_copies_scores_as_the_file_without(copied):
    distinct, whole = (extract(copied, "lenet", keep_copies=keep) for keep in (False, True))
    assert (len(distinct), len(whole)) == (24, 54)
    first, second = (sweep_rf(saved(table), **QUICK) for table in (distinct, whole))
    assert (first.results, first.figures) == (second.results, second.figures)
    assert (second.figures.recordings, second.protocol) == (24, "strict")
    cards = [train(table, **QUICK).model.card for table in (distinct, whole)]
    assert cards[0] == cards[1]
    for as_in_weka in ({"groups": "none"}, {"protocol": "paper", "holdout": 0}):
        sweep = sweep_rf(whole, smote=False, **as_in_weka, **QUICK)
        assert sum(len(split.test) for split in sweep.cv.splits) == 2 * 54


def test_a_recording_under_two_labels_is_tested_once_a_repeat(copied):
    shutil.copy(copied / "a/5.png", copied / "b/again.png")
    table = extract(copied, "lenet")
    sweep = sweep_rf(table, **QUICK | {"repeats": 12})
    pair = [row for row, o in enumerate(table.origins) if o.path in ("a/5.png", "b/again.png")]
    tested = [row for split in sweep.cv.splits for row in split.test if row in pair]
    assert (len(tested), set(tested), sweep.figures.recordings) == (12, set(pair), 24)
    assert all(np.isin(pair, split.train).sum() != 1 for split in sweep.cv.splits)


def test_without_its_side_file_only_a_file_of_distinct_sheets_is_strict(copied, weka):
    for keep, expected in ((False, "strict"), (True, "ungrouped")):
        path = saved(
            replace(extract(copied, "lenet", keep_copies=keep), origins=Origins()), f"{keep}.arff"
        )
        for moved in (path, weka.save(weka.load(path), "from-explorer.arff")):
            sweep = sweep_rf(moved, holdout=0.3, **QUICK)
            assert [one.strictness.protocol for one in sweep.evaluations] == [expected] * 2
            assert sweep.recordings == 24
    selected = select(path, method="su", top=5).table
    assert sweep_rf(saved(selected), **QUICK).protocol == "ungrouped"


def test_an_altered_copy_in_the_test_file_is_left_out(drawn):
    Path("new/tachycardia").mkdir(parents=True)
    sheet = Image.open(drawn / "tachycardia/synthetic-001.png")
    sheet.crop((90, 60, 1100, 760)).rotate(25, Image.Resampling.BILINEAR).save(
        "new/tachycardia/0.png"
    )
    write_sheets("new", {"bradycardia": 2})
    training = saved(extract(drawn, "lenet"), "train.arff")
    test = saved(extract("new", like=training), "test.arff")
    sweep = evaluate(training, test=test, **ON_TEST)
    assert (sweep.test_file.left_out, sweep.protocol) == (1, "strict")
    Path("test.rows.csv").unlink()
    assert evaluate(training, test=test, **ON_TEST).protocol == "ungrouped"


def test_a_tuned_net_knows_an_altered_copy_of_its_sheets(drawn):
    finetune(drawn, "lenet", tune="head", epochs=1, holdout=0).model.write(Path("net.safetensors"))
    write_sheets("new", {"tachycardia": 1})
    sheet = Image.open(drawn / "tachycardia/synthetic-001.png")
    ImageOps.mirror(sheet.crop((140, 40, 1160, 800))).save("new/tachycardia/cropped.png")
    table = extract("new", "net.safetensors")
    assert [origin.path for origin in table.origins] == ["tachycardia/cropped.png"]
    assert len(table.held_out) == 1


def test_a_test_file_is_strict_only_with_the_groups_of_both_files():
    training = saved(extract(write_sheets("old", {"a": 6, "b": 6}), "lenet"), "train.arff")
    test = saved(extract(write_sheets("new", {"a": 3, "b": 3}), like=training), "test.arff")
    old = [f"old/{c}/{n}.png,{c}{n // 2}" for c in "ab" for n in range(6)]
    new = [f"new/{c}/{n}.png,{c}{n + 2}" for c in "ab" for n in range(3)]

    def sweep(data, *lines):
        groups = text_file("\n".join(["path,patient", *lines]), "g.csv") if lines else None
        return evaluate(data, test=test, groups=groups, **ON_TEST)

    both = sweep(training, *old, *new)
    assert (both.protocol, both.figures.recordings) == ("strict", 4)
    assert sweep(training, *old).protocol == "ungrouped"
    grouped = select(training, method="su", top=400, holdout=0, groups="g.csv").table
    assert [sweep(grouped, *lines).protocol for lines in ([], new, old + new)] == [
        "ungrouped",
        "strict",
        "strict",
    ]
    with pytest.raises(Ecg2ArffError, match="could be any of old/a/0.png, new/a/0.png"):
        sweep(training, "a/0.png,p")


def test_one_patient_however_the_name_was_typed_and_through_a_left_out_copy(copied):
    table = read_arff(saved(extract(copied, "lenet")))
    names = ["José Díaz", "josé  díaz ", "José\u00a0Díaz", "Jose\u0301 Di\u0301az\u200b"]
    lines = [f"b/{number}.png,{name}" for number, name in enumerate(names)]
    lines += ["a/0.png,someone", "a/copy0.png,José Díaz", "a/copy1.png,Joan", "b/9.png,Joan"]
    named = with_patients_named(table, text_file("\n".join(["path,patient", *lines]), "g.csv"))
    paths = {}
    for origin, group in zip(table.origins, named.origins.by_patient, strict=True):
        paths.setdefault(group, []).append(origin.path)
    assert sorted(own for own in paths.values() if len(own) > 1) == [
        ["a/0.png", "b/0.png", "b/1.png", "b/2.png", "b/3.png"],
        ["a/1.png", "b/9.png"],
    ]
    with pytest.raises(Ecg2ArffError, match="columns patient and group, and each could hold"):
        with_patients_named(table, text_file("path,patient,group\na/0.png,7,control\n", "g.csv"))
