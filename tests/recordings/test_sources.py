import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecg2arff import ClassPlan, extract
from ecg2arff.classes import KHAN_CLASSES
from ecg2arff.datasets.labels import labels_from_folders
from ecg2arff.datasets.study_spreadsheet import DatasetOptions, StudySpreadsheet
from ecg2arff.errors import DataError, Ecg2ArffError, RecordingError
from ecg2arff.recordings.listing import open_recordings
from tests.builders import text_file, write_picture, write_sheets


def labelled(source):
    with open_recordings(Path(source)) as (files, *_):
        paths = [file.path for file in files]
    return dict(zip(paths, labels_from_folders(paths, Path(source)), strict=True))


def labels_from_spreadsheet(paths, file, named=(), target=None):
    return StudySpreadsheet.read(DatasetOptions(file, target), paths, []).labels(named)


def folder_with(*paths):
    for path in paths:
        write_picture(Path("source", path))
    return Path("source")


def test_images_at_any_depth_and_no_litter():
    litter = [".DS_Store", "a/._1.jpg", "a/Thumbs.db", "__MACOSX/a/1.jpg", ".git/x.png", "a/n.txt"]
    source = folder_with("a/1.JPG", "a/deep/er/2.Tiff", "b c/3.heic", *litter)
    expected = {"a/1.JPG": "a", "a/deep/er/2.Tiff": "a", "b c/3.heic": "b c"}
    assert labelled(source) == expected
    assert labelled(shutil.make_archive("inside", "zip", source)) == expected
    wrapped = labelled(shutil.make_archive("wrapped", "zip", ".", source))
    assert list(wrapped.values()) == list(expected.values())


def test_a_flat_folder_and_its_zip_have_no_labels():
    source = folder_with("1.png", "2.png")
    assert set(labelled(source).values()) == {None}
    assert set(labelled(shutil.make_archive("source", "zip", ".", source)).values()) == {None}


def test_a_lone_khan_class_with_subfolders_is_not_taken_for_a_wrapper():
    covid = "ECG Images of COVID-19 Patients (250)"
    source = folder_with(f"{covid}/type_1/1.png", f"{covid}/type_2/2.png")
    assert set(labelled(source).values()) == {"covid"}


def test_the_real_khan_folders(real_data):
    assert set(labelled(real_data / "khan").values()) == set(KHAN_CLASSES)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["train/a/1.png", "dev/a/2.png"], "splits, not classes"),
        (["train/1.png", "test/2.png"], "splits, not classes"),
        (["training_set/training_set/a/1.png", "ECG test data/a/2.png"], "splits, not classes"),
        (["train/x/1.png", "test/y/2.png", "unseen/z/3.png"], "splits, not classes"),
        ([f"Fold_{fold}/class{label}/1.png" for fold in "AB" for label in "01"], "splits, not"),
        (["learn/a/1.png", "learn/b/2.png", "check/a/3.png", "check/b/4.png"], "splits, not"),
        (["all/a/1.png", "all/b/2.png", "preview.png"], "beside its only folder"),
        (["MI/1.png", "mi /2.png"], "may be one class"),
    ],
)
def test_doubtful_folders_are_refused(paths, message):
    with pytest.raises(DataError, match=message):
        labelled(folder_with(*paths))


def test_links_are_followed_but_not_in_circles():
    source = folder_with("a/1.png")
    (source / "b").symlink_to(write_picture("elsewhere/2.png").parent.absolute())
    (source / "a/loop").symlink_to(source.absolute())
    (source / "a/gone.png").symlink_to("nowhere")
    with open_recordings(source) as (files, *_):
        assert [file.path for file in files] == ["a/1.png", "a/gone.png", "b/2.png"]
        with pytest.raises(RecordingError, match="no such file"):
            files[1].read()


def test_a_zip_from_windows():
    with zipfile.ZipFile("w.zip", "w") as archive:
        archive.writestr("a\\1.png", b"")
        archive.writestr("é\\2.png", b"")
    assert labelled("w.zip") == {"a/1.png": "a", "é/2.png": "é"}


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent", "does not exist"), (".", "holds no pictures"), ("cut.zip", "whole zip file")],
)
def test_sources_without_images(source, message):
    text_file(b"PK\x03\x04", "cut.zip")
    with pytest.raises(DataError, match=message):
        labelled(source)


PATHS = ["a 1.png", "sub/b.png", "c.png"]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na 1.png,x\nsub/b.png,y\nc.png,\n",
        "\ufeffLabel;File Name\r\nx;a 1.png\r\n\r\n y ; sub\\b.png\r\n?;c.png\r\n;\r\n",
        "Labels of March\n\nimage\tnote\tclass\nA 1.PNG\t\tx\nb\t\ty\n",
        "a\u00a01.png,x\n./sub/b.png,y\n",
        "scan,label\nC:\\scans\\a 1.png,x\n/home/me/sub/b.png,y\n",
        "filename, y, x\na 1.png, 0, 1\nb.png, 1, 0\n",
        "path,diagnosis,label\na 1.png,old MI,x\nb.png,,y\n",
        "sep=;\npath;label\na 1.png;x\na 1.png;x\nb.png;y\n",
    ],
)
def test_labels_as_people_save_them(text):
    assert labels_from_spreadsheet(PATHS, text_file(text, "labels.csv")) == ["x", "y", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\nc.png,x\nc.png,y\n", "line 3: c.png is given as 'y' here and as 'x'"),
        (
            "path,label\nc.png,x\nbb.png,y\n",
            "line 3: nothing matches 'bb.png', while no line names",
        ),
        ("path,label\nc.png,MI\nb.png,mi\n", "line 3: 'mi' differs from 'MI'"),
        ("path,label\nc.png,mi\nb.png,ｍi.\n", "line 3: .* differs from 'mi'"),
        ("path,label\nc.png,x\n,y\n", "line 3: nothing matches ''"),
        ("path,label\nc.png,N/A\n", "may be a class or a missing label"),
        ("path,label\nc.png,MI, old\n", "line 2: more cells than the header"),
        ("a,b,c\n1,2,3\n", "needs a header with the columns path and label"),
        ("path,label\n", "names none of"),
        ("path,age\nc.png,61\nb.png,47\n", "'age' of labels.csv may hold something other"),
        ("Datei;Alter\nc.png;61\nb.png;47\n", "'Alter' of labels.csv may hold something other"),
        ("path,class,diagnosis\nc.png,x,y\n", "class and diagnosis, and each could hold"),
        ("filename,x,y\nc.png,1,1\n", "line 2: c.png has a 1 under x, y"),
        ("path,male,smoker\nc.png,1,0\nb.png,0,0\n", "line 3: b.png has a 1 under no heading"),
        ("path,label\nc.png,1.5\nb.png,1.50\n", "'1.50' differs from '1.5'"),
    ],
)
def test_doubtful_labels_are_refused(text, message):
    with pytest.raises(Ecg2ArffError, match=message):
        labels_from_spreadsheet(PATHS, text_file(text, "labels.csv"))


def test_a_name_that_fits_two_images_is_refused():
    with pytest.raises(DataError, match="could be any of a/1.png, b/1.png"):
        labels_from_spreadsheet(
            ["a/1.png", "b/1.png"], text_file("path,label\n1.png,x\n", "labels.csv")
        )


@pytest.mark.parametrize("shared", [("2020", "2021"), ("train", "test"), ("p01", "p02")])
def test_classes_may_share_subfolders_that_are_no_classes(shared):
    source = folder_with(*(f"{label}/{folder}/1.png" for label in "ab" for folder in shared))
    assert set(labelled(source).values()) == {"a", "b"}


def test_naming_doubtful_classes_settles_them():
    source = folder_with("A/left/1.png", "A/right/2.png", "a/left/3.png", "a/right/4.png")
    plan = ClassPlan(merge={"atrial": ["A"], "aberrant": ["a"]})
    assert extract(source, "lenet", classes=plan).class_counts == {"atrial": 2, "aberrant": 2}
    codes = text_file("path,label\nb.png,A\nc.png,a\n", "labels.csv")
    assert labels_from_spreadsheet(PATHS, codes, named={"A", "a"}) == [None, "A", "a"]


def test_a_number_is_one_class_however_it_is_written():
    labels = text_file("path,label\na 1.png,1.0\nb.png,1.00\nb.png,1\nc.png,1.5\n", "labels.csv")
    assert labels_from_spreadsheet(PATHS, labels) == ["1", "1", "1.5"]
    assert labels_from_spreadsheet(PATHS, labels, named={"1.0"}) == ["1.0", "1.0", "1.5"]


@given(
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    st.text("abüéßØ€’", min_size=1, max_size=6),
)
def test_labels_in_each_of_excels_encodings(tmp_path_factory, encoding, label):
    separator = "\t" if encoding == "utf-16" else ";"
    text = f"path;label;name\r\nc.png;{label};Müller\r\n".replace(";", separator)
    path = text_file(text.encode(encoding), tmp_path_factory.getbasetemp() / "excel.csv")
    assert labels_from_spreadsheet(PATHS, path) == [None, None, label]


def test_labels_in_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Ward 3"], [], ["File", "Class"], ["a 1.png", 2], ["b.png"], ["c.png", 3.0]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    sheet["F100000"].number_format = "0.00"
    book.save("labels.xlsx")
    assert labels_from_spreadsheet(PATHS, Path("labels.xlsx")) == ["2", "2", "3"]
    book.copy_worksheet(sheet)
    book.save("labels.xlsx")
    with pytest.raises(Ecg2ArffError, match="several worksheets"):
        labels_from_spreadsheet(PATHS, Path("labels.xlsx"))
    for line in range(10, 400):
        sheet[f"XFD{line}"] = "far away"
    book.save("labels.xlsx")
    with pytest.raises(Ecg2ArffError, match="cells, over the limit"):
        labels_from_spreadsheet(PATHS, Path("labels.xlsx"))
    with pytest.raises(Ecg2ArffError, match="damaged or has a password"):
        labels_from_spreadsheet(PATHS, text_file("path,label", "labels.xlsx"))


def test_folders_nested_past_the_limit_are_refused():
    with pytest.raises(DataError, match="in d are nested over the limit of 50"):
        labelled(folder_with("d/" * 60 + "1.png"))


def test_our_own_pictures_never_become_a_class(run):
    write_sheets(".", {"a": 3, "b": 3})
    run("extract", ".", "--net", "lenet")
    for output in ([], ["-o", "results"], ["-o", "."]):
        run("sweep-rf", "--repeats", 1, "--folds", 3, "--trees", 3, "--jobs", 1, *output)
    Path("results/.ecg2arff-sweep.json").unlink()  # as 0.2.0 left it
    run(
        "select",
        next(Path("arff_out").glob("*.arff")),
        "--method",
        "su",
        "--top",
        2,
        "-o",
        "su/x.arff",
    )
    assert extract(".", "lenet").class_counts == {"a": 3, "b": 3}


def test_a_class_of_unread_files_does_not_vanish(run, refused):
    source = folder_with(
        "all/a/1.png", "all/a/notes.txt", "all/b/2.png", "all/c/3.svg", "all/x.txt"
    )
    labels = text_file("path,label\n1.png,a\n2.png,b\n3.svg,c\n", "labels.csv")
    for options in ([], ["--labels", labels]):
        arguments = ("extract", source, "--net", "lenet", *options)
        assert "c has only files of types that are not read, such as all/c/3.svg" in refused(
            *arguments
        )
        assert "Skipped: c has" in run(*arguments, "--skip-bad").stderr
