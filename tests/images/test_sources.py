import shutil
import zipfile
from pathlib import Path

import pytest

from ecg2arff.classes import KHAN_CLASSES
from ecg2arff.errors import DataError, Ecg2ArffError, ImageError
from ecg2arff.images.finding import open_images
from ecg2arff.images.labelling import labels_from_csv, labels_from_folders
from tests.builders import text_file, write_picture


def labelled(source):
    with open_images(Path(source)) as files:
        paths = [file.path for file in files]
    return dict(zip(paths, labels_from_folders(paths, Path(source)), strict=True))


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
    with open_images(source) as files:
        assert [file.path for file in files] == ["a/1.png", "a/gone.png", "b/2.png"]
        with pytest.raises(ImageError, match="no such file"):
            files[1].read()


def test_a_zip_from_windows():
    with zipfile.ZipFile("w.zip", "w") as archive:
        archive.writestr("a\\1.png", b"")
        archive.writestr("é\\2.png", b"")
    assert labelled("w.zip") == {"a/1.png": "a", "é/2.png": "é"}


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent", "does not exist"), (".", "holds no JPEG"), ("cut.zip", "whole zip file")],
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
        "a 1.png,x\n./sub/b.png,y\n",
        "scan,finding\nC:\\scans\\a 1.png,x\n/home/me/sub/b.png,y\n",
        "sep=;\npath;label\na 1.png;x\na 1.png;x\nb.png;y\n",
    ],
)
def test_labels_as_people_save_them(text):
    assert labels_from_csv(PATHS, text_file(text, "labels.csv")) == ["x", "y", None]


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
        ("path,label\nc.png,é\n".encode("latin-1"), "save it as CSV UTF-8"),
    ],
)
def test_doubtful_labels_are_refused(text, message):
    with pytest.raises(Ecg2ArffError, match=message):
        labels_from_csv(PATHS, text_file(text, "labels.csv"))


def test_a_name_that_fits_two_images_is_refused():
    with pytest.raises(DataError, match="could be any of a/1.png, b/1.png"):
        labels_from_csv(["a/1.png", "b/1.png"], text_file("path,label\n1.png,x\n", "labels.csv"))
