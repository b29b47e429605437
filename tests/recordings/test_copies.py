"""Each recording gets one row, and nothing that is merely alike is lost."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from benchmarks.alterations import ALTERATIONS
from benchmarks.photos import photograph
from ecg2arff import extract, predict, read_arff
from ecg2arff.datasets import synthetic as drawing
from ecg2arff.tables.copies import with_copies_marked
from ecg2arff.tables.origins import Origin
from tests.recordings.test_trace import PAPERS, drawn_sheet, read, signal


def marked(pictures, names=None):
    names = names or [f"{number}.png" for number in range(len(pictures))]
    return with_copies_marked(
        [
            Origin(name, f"{number:015x}", facts=read(picture, "JPEG", quality=85).facts())
            for number, (name, picture) in enumerate(zip(names, pictures, strict=True))
        ]
    )


def partition(keys):
    return [keys.index(key) for key in keys]


def test_every_kind_of_copy_joins_its_original_and_no_other():
    random, originals = np.random.default_rng(0), [drawn_sheet(seed) for seed in range(12)]
    kinds = [*ALTERATIONS.values()] * 2
    copies = [alter(sheet, random) for sheet, alter in zip(originals, kinds, strict=True)]
    found = [origin.recording for origin in marked(originals + copies)]
    assert partition(found) == [*range(12)] * 2


def test_copies_behind_nearer_copies_are_found_too():
    sheet, random = drawn_sheet(), np.random.default_rng(1)
    mirrored, cropped = (ALTERATIONS[name](sheet, random) for name in ("mirrored", "cropped"))
    sizes = [(900, 620), (800, 560), (700, 500)]
    pictures = [one.resize(size) for one in (mirrored, cropped) for size in sizes]
    assert len({origin.recording for origin in marked(pictures)}) == 1


def test_another_recording_with_the_same_beats_but_one_is_kept():
    first = signal(3)
    second = first.copy()
    second[:, 1500:1750] = np.roll(first[:, 1500:1750], 25, axis=1)
    one, other = marked([drawing.draw_small_sheet(s, "", *PAPERS["pink"]) for s in (first, second)])
    assert one.recording != other.recording


@pytest.mark.parametrize("has_axes", [False, True])
def test_single_beats_of_one_patient_are_never_left_out(has_axes):
    beat, random = signal()[1, 150:400], np.random.default_rng(0)
    Path("beats/N").mkdir(parents=True)
    for number in range(4):
        figure = Figure((4.32, 2.88))
        axes = figure.subplots()
        axes.plot(beat + random.normal(0, 0.002, len(beat)))
        axes.set(ylim=(-0.5, 1.3), title="Lead II of record 100")
        axes.grid(color="0.3") if has_axes else axes.axis("off")
        figure.savefig(f"beats/N/{number}.png")
    Image.open("beats/N/0.png").convert("RGB").save("beats/N/same-pixels.bmp")
    origins = extract("beats", "lenet").origins
    assert (len(origins), len({origin.alike for origin in origins})) == (4, 1)


def test_a_roboflow_name_groups_but_drops_nothing_by_itself():
    names = [f"a/s1_jpg.rf.{digit * 32}.jpg" for digit in "01"] + [f"a/s2_jpg.rf.{'2' * 32}.jpg"]
    origins = marked([drawn_sheet(seed) for seed in range(3)], names)
    assert partition([origin.recording for origin in origins]) == [0, 1, 2]
    assert partition([origin.alike for origin in origins]) == [0, 0, 2]


def test_extract_keeps_the_best_of_each_recording_and_lists_the_rest(run, trained):
    for label, seeds in (("a", (0, 1)), ("b", (2,))):
        Path("in", label).mkdir(parents=True)
        for seed in seeds:
            drawn_sheet(seed).save(f"in/{label}/{seed}.png")
    drawn_sheet(0).resize((580, 400)).save("in/a/0-small.jpg")
    drawn_sheet(0).rotate(10, expand=True).save("in/a/0-larger.jpg")
    ImageOps.mirror(drawn_sheet(0)).save("in/a/0-mirrored.png")
    shutil.copy("in/a/1.png", "in/a/again.png")
    shutil.copy("in/a/1.png", "in/b/relabelled.png")
    Path("in/b/photo.jpg").write_bytes(photograph(drawn_sheet(2), 0, size=(1100, 800))[0])
    result = run("extract", "in", "--net", "lenet", "-o", "one.arff")
    assert result.stdout.startswith("9 files, 3 distinct recordings\n")
    assert "several labels: a/1.png, b/relabelled.png" in result.stderr
    with Path("one.copies.csv").open() as file:
        twins = {row["left_out"]: row["copy_of"] for row in csv.DictReader(file)}
    assert twins == {
        **dict.fromkeys(["a/0-small.jpg", "a/0-larger.jpg", "a/0-mirrored.png"], "a/0.png"),
        "a/again.png": "a/1.png",
        "b/photo.jpg": "b/2.png",
    }
    assert read_arff("one.arff").origins == extract("in", "lenet").origins

    kept = run("extract", "in", "--net", "lenet", "--keep-copies", "--json", "-o", "one.arff")
    (file,) = json.loads(kept.stdout)["files"]
    assert (file["rows"], file["recordings"], Path("one.copies.csv").exists()) == (9, 3, False)
    assert len(predict(trained.model, "in")) == 9


def test_khans_altered_copies_are_found_and_serial_recordings_are_not(real_data):
    paths = sorted((real_data / "khan").rglob("*.webp"))
    serial = [path for path in paths if path.stem in ("HB (528)", "HB (529)")]
    originals = [Image.open(path).convert("RGB") for path in [*paths[10::65], *serial]]
    random, kinds = np.random.default_rng(0), [*ALTERATIONS.values()] * 5
    copies = [alter(sheet, random) for sheet, alter in zip(originals, kinds, strict=False)]
    copies.append(originals[30].crop((0, 0, 760, 629)))  # without the one beat that differs
    origins = marked(originals + copies)
    assert origins[30].alike == origins[31].alike
    found = partition([origin.recording for origin in origins])
    assert found[:32] == [*range(32)]
    assert np.equal(found[32:62], range(30)).sum() >= 28
    assert found[62] == 30
