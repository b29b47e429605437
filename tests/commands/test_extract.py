import json
import shutil
from pathlib import Path

import pytest

from ecg2arff import read_arff
from tests.builders import blobs, saved, text_file, write_picture, write_sheets

LENET = ("--net", "lenet")


def outputs():
    return sorted(path.name for path in Path("arff_out").glob("*.arff"))


def test_the_default_file_and_what_is_said(run, sheets):
    result = run("extract", sheets, *LENET)
    assert "7 sheets x 500 features (normal 4, mi 3)" in result.stdout
    assert "Next: ecg2arff sweep-rf arff_out/sheets-lenet-trace.arff" in result.stdout
    side_file = Path("arff_out/sheets-lenet-trace.rows.csv").read_text().splitlines()
    assert side_file[0].startswith("path,label,")
    assert side_file[1].startswith("mi/0.png,mi,")
    assert read_arff("arff_out/sheets-lenet-trace.arff").provenance.recipe.net == "lenet"


def test_the_same_source_overwrites_its_own_file(run, sheets):
    run("extract", sheets, *LENET)
    write_picture(sheets / "mi/new.png")
    run("extract", sheets.absolute(), *LENET)
    assert outputs() == ["sheets-lenet-trace.arff"]
    assert len(read_arff("arff_out/sheets-lenet-trace.arff")) == 8


@pytest.mark.parametrize("other", ["folder", "images", "classes", "like", "edited", "annotated"])
def test_a_default_name_never_overwrites_something_else(other, run, sheets):
    run("extract", sheets, *LENET)
    first = Path("arff_out/sheets-lenet-trace.arff")
    arguments = {"classes": ["--drop", "mi"], "like": ["--like", first]}.get(other, [])
    if other == "folder":
        sheets = shutil.copytree(sheets, "elsewhere/sheets")
    if other == "images":
        shutil.rmtree(sheets)
        write_sheets(sheets, {"x": 2, "y": 2})
    if other == "edited":
        first.write_text(first.read_text().partition("\n")[2])
    if other == "annotated":
        side_file = first.with_suffix(".rows.csv")
        side_file.write_text(side_file.read_text().replace("\n", ",notes\n"))
    before = first.read_bytes()
    run("extract", sheets, *LENET, *arguments)
    assert outputs() == ["sheets-lenet-trace-2.arff", "sheets-lenet-trace.arff"]
    assert first.read_bytes() == before


def test_without_images_it_reads_the_data_folder(run):
    write_sheets("data", {"covid": 1, "normal": 1, "mi": 1})
    report = json.loads(run("extract", *LENET, "--classes", "3", "--json").stdout)
    assert report["files"][0]["classes"] == {"covid": 1, "normal": 1, "other": 1}
    assert outputs() == ["data-lenet-trace-3class.arff"]


def test_a_flat_folder_with_and_without_labels(run, weka):
    write_picture("flat/a.png")
    write_picture("flat/b.png")
    run("extract", "flat", *LENET, "-o", "none.arff")
    assert read_arff("none.arff").labels == [None, None]
    assert weka.load("none.arff").instance(0).classIsMissing()
    labels = text_file('path,label\nb.png,"[red]it\'s, :smile:"\na.png,=x\n', "labels.csv")
    result = run("extract", "flat", *LENET, "--labels", labels, "-o", "my file.arff")
    assert read_arff("my file.arff").labels == ["=x", "[red]it's, :smile:"]
    assert "[red]it's, :smile:" in result.stdout
    assert "ecg2arff explorer 'my file.arff'" in result.stdout


def test_a_bad_image_fails_the_run_and_writes_nothing(run, refused, sheets):
    text_file("not a picture", sheets / "mi/bad.jpg")
    assert "mi/bad.jpg" in refused("extract", sheets, *LENET)
    assert not Path("arff_out").exists()
    assert "Skipped mi/bad.jpg" in run("extract", sheets, *LENET, "--skip-bad").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "x.csv"], "must end in .arff"),
        (["-o", "x.arff", "--net", "vgg16"], "give -o a folder"),
        (["-o", "train.arff", "--like", "train.arff"], "would overwrite the input"),
        (["-o", "train.arff/x.arff"], "is a file, where a folder is needed"),
        (["--device", "tpu"], "--device takes"),
        (["--merge", "nonsense"], "write NEW=A,B"),
        (["--jobs", "0"], "--jobs must be at least 1"),
        (["--labels", "absent.csv"], "does not exist"),
    ],
)
def test_bad_options(arguments, message, refused, sheets):
    saved(blobs(), "train.arff")
    assert message in refused("extract", sheets, *LENET, *arguments)
