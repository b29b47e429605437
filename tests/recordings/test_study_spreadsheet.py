import csv
import hashlib
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecg2arff import Ecg2ArffError, extract, read_arff
from ecg2arff.datasets.covariates import Covariate
from ecg2arff.datasets.patients import patients_by_folder
from ecg2arff.datasets.study_spreadsheet import DatasetOptions, StudySpreadsheet
from ecg2arff.files import fingerprint
from tests.builders import saved, text_file, write_picture
from tests.hospital import write_study

PATHS = [f"{name}.png" for name in "abcdef"]


def sheet_with(header, *rows, **options):
    lines = [f"path\t{header}", *(f"{path}\t{row}" for path, row in zip(PATHS, rows, strict=False))]
    return StudySpreadsheet.read(
        DatasetOptions(text_file("\n".join(lines), "s.csv"), **options), PATHS[: len(rows)], []
    )


def test_only_named_columns_reach_any_output_and_ids_cannot_be_guessed(run):
    write_study("study", range(16))
    reading = ("study", "--labels", "study.csv", "--target", "diagnoses=old mi", "--net", "lenet")
    quick = ("--folds", 2, "--repeats", 1, "--trees", 3, "--jobs", 1)
    said = [
        run("extract", *reading, "--covariates", "age", "--meta", "site", "-o", "out/a.arff"),
        run("train", "out/a.arff", *quick, "--by", "site", "--json", "-o", "out/"),
        run("smote", "out/a.arff", "--holdout", 0.25, "-o", "out/b.arff"),
        run("finetune", *reading, "--tune", "head", "--epochs", 1, "-o", "out/"),
        run("audit", *reading, "--jobs", 1, "-o", "out/audit"),
    ]
    assert "Grouping 32 ECGs by 16 patients, from the column 'Patient ID'" in said[0].stderr
    written = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    everything = (written.decode("latin-1") + "".join(one.output for one in said)).lower()
    assert "north" in everything
    digests = [fingerprint("mrn77003"), hashlib.sha256(b"MRN77003").hexdigest()[:16]]
    for private in ("mrn77", "quixley", "2031-07", "tails", "arrhythmia", *digests):
        assert private not in everything
    table = read_arff("out/a.arff")
    assert (table.attributes[-1].name, len(table.attributes)) == ("Age", 501)
    assert table.origins[0].columns == {"Age": "20", "Site": "North"}


def test_weka_reads_the_covariates_and_like_keeps_their_labels(weka):
    write_study("study")
    options = {"labels": "study.csv", "target": "coin", "covariates": ["site", "age"]}
    path = saved(extract("study", "lenet", **options))
    theirs = weka.load(path)
    assert [str(theirs.attribute(column)) for column in (500, 501)] == [
        "@attribute Site {North,South,West}",
        "@attribute Age numeric",
    ]
    write_picture("new/a.png")
    new = extract("new", like=path, labels=text_file("record;AGE;site\na;61,5;west\n", "new.csv"))
    assert (new.X[0, 500:].tolist(), new.labels) == ([2, 61.5], [None])
    assert weka.load(saved(new, "new.arff")).equalHeaders(theirs)
    with pytest.raises(Ecg2ArffError, match="has the covariates Site, Age; give a spreadsheet"):
        extract("new", like=path)
    with pytest.raises(Ecg2ArffError, match="line 2: Site is 'East', and not one of North"):
        extract("new", like=path, labels=text_file("path,age,site\na,61,East\n", "new.csv"))


def test_a_workbook_gives_the_table_of_its_csv_and_may_be_there_for_covariates_alone():
    write_study("study", path="{coin}/{patient}-{visit}.png")
    book = openpyxl.Workbook()
    book.active.append(["Our study"])
    for row in csv.reader(Path("study.csv").read_text().splitlines()):
        book.active.append([int(cell) if cell.isdecimal() else cell for cell in row[:7]])
    book.save("study.xlsx")
    expected = extract("study", "lenet", labels="study.csv", target="coin", covariates="age,sex")
    table = extract("study", "lenet", labels="study.xlsx", covariates="age,sex")
    assert (table.labels, table.origins, table.attributes) == (
        expected.labels,
        expected.origins,
        expected.attributes,
    )
    np.testing.assert_array_equal(table.X, expected.X)


@pytest.mark.parametrize(
    "cells",
    [
        ("Old MI; AF", "AF"),
        ("MI|AF", "normal"),
        ("MI, AF", "AF", "MI"),
        ("['MI', 'AF']", "['AF']", "['MI']"),
        ("MI+AF", "AF+LVH", "MI"),
    ],
)
def test_cells_that_list_findings_do_not_become_classes(cells):
    with pytest.raises(
        Ecg2ArffError, match=r'line 2: .* lists several .* --target "diagnosis=(Old )?MI"'
    ):
        sheet_with("diagnosis", *cells).labels(())
    assert sheet_with("diagnosis", *cells).labels(cells) == list(cells)


def test_a_comma_inside_a_name_is_no_list():
    cells = ["MI, old", "MI, acute", "ST/T change"]
    assert sheet_with("diagnosis", *cells).labels(()) == cells


def test_a_target_value_is_a_whole_item_of_the_cell(caplog):
    cells = ("AF;  mi", "Old MI", "['MI', 'AF']", "", "LVH, MI", "normal")
    assert sheet_with("dx", *cells, target="DX=MI").labels(()) == [
        "yes",
        "no",
        "yes",
        None,
        "yes",
        "no",
    ]
    assert "not exactly MI: old mi" in caplog.text
    assert sheet_with("dx", *cells, target="dx=mi;old mi").labels(()).count("yes") == 4
    long = text_file("path,dx\na.png,AF\na.png,MI\nb.png,AF\n", "long.csv")
    assert StudySpreadsheet.read(DatasetOptions(long, "dx=MI"), PATHS[:2], []).labels(()) == [
        "yes",
        "no",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "dx=MI"}, "no cell under dx in s.csv lists 'mi'; they list af, old mi"),
        ({"target": "finding"}, "no column 'finding'; its columns are path, dx, mrn, age"),
        ({}, "no column called label, so name the one with the classes in --target"),
        ({"target": "mrn"}, "identifies patients"),
        ({"target": "dx", "meta": "MRN"}, "identifies patients"),
        ({"target": "dx", "covariates": "dx"}, "would give them away"),
        ({"target": "dx", "covariates": "path"}, "names the files"),
        (
            {"target": "dx", "covariates": "age"},
            "line 4: age is '>89', which is not a plain number",
        ),
    ],
)
def test_doubtful_columns_are_refused(options, message):
    with pytest.raises(Ecg2ArffError, match=re.escape(message)):
        sheet = sheet_with("dx\tmrn\tage", "Old MI\t1\t61", "AF\t2\t70", "AF\t3\t>89", **options)
        sheet.labels(())
        sheet.columns([0, 1, 2])


def test_covariates_as_people_type_them():
    rows = ("m\t61,5", "M \t 7e1", "F\tN/A", "M\t", "?\t48.0")
    _, found = sheet_with("sex\tage", *rows, covariates="sex,age").columns(range(5))
    assert [one.labels for one in found] == [("F", "M"), ()]
    np.testing.assert_array_equal(
        list(found.values()), [[1, 1, 0, 1, np.nan], [61.5, 70, np.nan, np.nan, 48]]
    )
    with pytest.raises(ValueError, match="comma may or may not"):
        Covariate("weight").value("1,250")
    with pytest.raises(Ecg2ArffError, match="30 different texts"):
        Covariate.of("notes", [f"note {number}" for number in range(30)])


@given(st.floats(-1e30, 1e30, width=64))
def test_any_number_is_read_as_python_prints_it(number):
    assert Covariate("x").value(repr(number)) == number


@pytest.mark.parametrize(
    ("header", "values", "is_patient"),
    [
        ("Pat. No", "112233", True),
        ("subject_id", "123456", True),
        ("ID", "112345", True),
        ("ID", "123456", False),
        ("group", "111222", False),
        ("patient age", "112345", False),
    ],
)
def test_which_column_names_the_patients(header, values, is_patient):
    assert (sheet_with(header, *values).patients(classes=2) is not None) == is_patient


def test_the_files_column_is_the_one_with_file_names():
    path = text_file("record,name,label\n7,a.png,x\n8,b.png,y\n", "s.csv")
    assert StudySpreadsheet.read(DatasetOptions(path), PATHS[:2], []).labels(()) == ["x", "y"]


@pytest.mark.parametrize(
    ("folders", "patients"),
    [
        (["mi/P01", "normal/p01", "normal/P02"], 2),
        (["mi/Ahmed", "mi/Berg", "normal/Cho", "normal/Diaz"], 4),
        ([f"all/mi/site {n % 2}/patient_{n}/visit {v}" for n in range(6) for v in (1, 2)], 6),
        ([f"mi/{2000 + n}" for n in range(12)], 12),
        ([f"{name}" for name in ("Ahmed", "Berg", "Cho", "Diaz", "Ek", "Fox")], 6),
        (["mi/type_1", "mi/type_2", "normal/type_3", "normal/type_4"], None),
        (["mi/2019", "mi/2020", "normal/2021", "normal/2022"], None),
        (["mi/March", "mi/April", "normal/May", "normal/June"], None),
        (["mi/train", "mi/test", "normal/train", "normal/test"], None),
        (["mi", "normal"], None),
    ],
)
def test_which_subfolders_look_like_patients(folders, patients):
    found = patients_by_folder([f"{folder}/1.png" for folder in folders], ["mi", "normal"], False)
    assert (found and len(set(found))) == patients


def test_groups_may_name_a_column_and_a_users_own_column_protects_the_side_file():
    write_study("study")
    table = extract("study", "lenet", labels="study.csv", target="coin", groups="site", meta="sex")
    assert len(set(table.groups)) == 3
    saved(table)
    saved(table)
    side = Path("table.rows.csv")
    side.write_text(side.read_text().replace("meta_Sex", "meta_Sex,my notes"))
    with pytest.raises(Ecg2ArffError, match="would overwrite table.rows.csv"):
        saved(table)
