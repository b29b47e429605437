import csv
import gzip
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import read_arff
from ecg2arff.engines.explorer import _as_utf8
from ecg2arff.errors import FormatError
from tests.builders import text_file

HEAD = "@relation r\n@attribute x numeric\n@attribute y numeric\n@attribute c {a,b}\n@data\n"
PLAIN = HEAD + "1.5,2,a\n3,?,b\n"

WEKA_READS = {
    "tabs and spaces": HEAD + "1\t2\ta\n3 4   b\n",
    "trailing comments": HEAD.replace("{a,b}", "{a,b} % it's {odd") + "1,2,a % it's a row\n",
    "doubled and trailing commas": HEAD + "1,,2,a,\n,3,4,b\n",
    "tab after keyword": PLAIN.replace("@attribute ", "@ATTRIBUTE\t"),
    "no space before labels": PLAIN.replace("c {a,b}", "c{ a , b }"),
    "indented header": PLAIN.replace("@", "  @"),
    "numeric range": PLAIN.replace("x numeric", "x real [0,10]"),
    "integer with a fraction": PLAIN.replace("x numeric", "x INTEGER"),
    "attribute weights": PLAIN.replace("x numeric", "x numeric {2}").replace("b}", "b} {0.5}"),
    "row weights": HEAD + "1,2,a,{2.5}\n3,4,b\n{0 1} {3}\n{} {4}\n",
    "special numbers": HEAD + "NaN,Infinity,a\n-Infinity,1e-7,b\n1.5d,+.5,?\n'3',4.,a\n",
    "sparse and dense": HEAD + "{1 4, 2 b}\n1,2,a\n{}\n{0 ?}\n",
    "numbers as labels": HEAD.replace("{a,b}", "{2,1,1.0}") + "1,2,1.0\n1,2,2\n1,2,1,\n",
    "question mark as label": HEAD.replace("{a,b}", "{'?',''}") + "1,2,'?'\n1,2,?\n1,2,''\n",
    "escapes": "@relation 'a\\'b \\% c'\n@attribute \"x\\ty\\\\\" {'\\101\\u0041','C:\\data'}\n"
    "@data\nCx\n".replace("Cx", "'C:\\data'"),
    "no-break space": HEAD.replace("{a,b}", "{a\u00a0b,é}") + "1,2,a\u00a0b\n1,2,é\n",
    "strings": "@relation r\n@attribute s string\n@attribute c {a}\n@data\nq,a\n'r s',a\n{1 a}\n",
    "dates": "@relation r\n@attribute d date\n@attribute e date 'dd MMM yyyy HH:mm:ss.SSS Z'\n"
    "@data\n2001-04-03T12:12:12,'03 Feb 1949 01:02:03.045 +0200'\n?,?\n",
    "no rows": HEAD,
}

BOTH_REJECT = {
    "lower-case nan": (HEAD + "1,2,a\nnan,2,a\n", "line 7: 'nan' is not a number"),
    "lower-case inf": (HEAD + "1,inf,a\n", "line 6: 'inf' is not a number"),
    "two points": (HEAD + "\n% note\n1.2.3,2,a\n", "line 8: '1.2.3' is not a number"),
    "empty field": (HEAD + "1,,a\n", "line 6: 2 values for 3 attributes"),
    "unordered sparse row": (HEAD + "{1 1, 0 2}\n", "line 6: sparse index '0'"),
    "sparse index too large": (HEAD + "{3 1}\n", "line 6: sparse index '3'"),
    "undeclared label": (HEAD + "1,2,'50%'\n", "line 6: '50%' is not a declared label of 'c'"),
    "undeclared number": (HEAD + "1,2,3,\n", "line 6: '3' is not a declared label"),
    "duplicate label": (HEAD.replace("{a,b}", "{a,a}"), "line 4: .* declares 'a' twice"),
    "duplicate name": (HEAD.replace("y numeric", "x numeric"), "line 3: .* declared twice"),
    "unknown type": (HEAD.replace("y numeric", "y z numeric"), "line 3: .* unknown type"),
    "bad date": ("@relation r\n@attribute d date\n@data\nmonday\n", "line 4: .* not a date"),
    "a CSV": ("x,y,c\n1,2,a\n", "line 1: expected @relation"),
    "empty": ("", "line 1: the file ends before @relation"),
}


def assert_same_as_weka(path, weka):
    table, theirs = read_arff(path), weka.load(path)
    attributes = (*table.attributes, table.class_attribute)
    assert str(table.history) == str(theirs.relationName())
    assert [(a.name, a.labels) for a in attributes] == weka.declarations(theirs)
    assert [a.weight for a in attributes] == [
        theirs.attribute(i).weight() for i in range(len(attributes))
    ]
    np.testing.assert_array_equal(
        np.column_stack([table.X, table.class_values]), weka.values(theirs)
    )
    weights = np.ones(len(table)) if table.weights is None else table.weights
    assert weights.tolist() == [row.weight() for row in theirs]


@pytest.mark.parametrize("case", WEKA_READS)
def test_reads_what_weka_reads(case, weka):
    assert_same_as_weka(text_file(WEKA_READS[case]), weka)


@pytest.mark.parametrize("case", BOTH_REJECT)
def test_rejects_what_weka_rejects_and_gives_the_line(case, weka):
    text, message = BOTH_REJECT[case]
    assert weka.rejects(text_file(text))
    with pytest.raises(FormatError, match=message):
        read_arff("table.arff")


def test_a_surplus_value_is_refused_though_weka_would_drop_it():
    with pytest.raises(FormatError, match="line 6: 4 values for 3 attributes"):
        read_arff(text_file(HEAD + "1,2,a,b\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.arff", PLAIN.replace("\n", "\r\n").encode()),
        ("cr.arff", PLAIN.replace("\n", "\r").encode()),
        ("bom.arff", PLAIN.encode("utf-8-sig")),
        ("latin-1-comment.arff", ("% José\n" + PLAIN).encode("latin-1")),
        ("packed.arff.gz", gzip.compress(PLAIN.encode("utf-8-sig"), mtime=0)),
        ("no-last-newline.arff", PLAIN.rstrip().encode()),
    ],
)
def test_ways_of_saving_give_the_same_table(name, content):
    table = read_arff(text_file(content, name))
    np.testing.assert_array_equal(table.X, [[1.5, 2], [3, np.nan]])
    assert table.labels == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.arff", PLAIN.encode("utf-16"), "is UTF-16"),
        ("a.arff.gz", gzip.compress(PLAIN.encode(), mtime=0)[:-12], "not a whole gzip file"),
        ("a.arff", b"@relation r\n@attribute bag relational\n", "line 2: .*'bag' is relational"),
        ("a.arff", b'% ecg2arff: {"format": 99}\n' + PLAIN.encode(), "newer ecg2arff"),
        ("a.arff", b"% ecg2arff: {oops\n" + PLAIN.encode(), "line 1: .* damaged"),
    ],
)
def test_unreadable_files_name_the_cause(name, content, message):
    with pytest.raises(FormatError, match=message):
        read_arff(text_file(content, name))


def test_other_peoples_files_keep_double_precision():
    assert read_arff(text_file(HEAD + "1.51793,0.1,a\n")).X.tolist() == [[1.51793, 0.1]]


def test_wekas_sample_files(real_data, weka):
    with (real_data / "arff/expected.tsv").open() as file:
        expectations = list(csv.DictReader(file, delimiter="\t"))
    assert len(expectations) > 10
    for expected in expectations:
        path = real_data / "arff" / expected["file"]
        if expected["relational"] != "0":
            with pytest.raises(FormatError, match="is relational"):
                read_arff(path)
            continue
        table = read_arff(path)
        missing = np.isnan(table.X).sum() + np.isnan(table.class_values).sum()
        counts = [len(table), len(table.attributes) + 1, missing]
        assert counts == [int(expected[key]) for key in ("rows", "attributes", "missing")]
        assert_same_as_weka(path, weka)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_accents_are_read_as_weka_saves_them_anywhere(encoding):
    text = "@relation r\r\n@attribute Größe numeric\r\n@attribute c {früh,'à €'}\r\n"
    text += "@data\r\n1,'à €'\r\n"
    path = text_file(text.encode(encoding))
    table = read_arff(path)
    assert (table.attributes[0].name, table.classes, table.labels) == (
        "Größe",
        ("früh", "à €"),
        ["à €"],
    )
    Path("scratch").mkdir()
    assert _as_utf8(path, Path("scratch")).read_bytes() == text.encode()


def test_a_sparse_file_that_would_fill_the_memory_is_refused():
    header = "".join(f"@attribute a{number} numeric\n" for number in range(20_000))
    path = text_file(f"@relation r\n{header}@data\n" + "{7 1}\n" * 100_000)
    with pytest.raises(
        FormatError, match="100,000 sparse rows of 20,000 attributes, over the limit"
    ):
        read_arff(path)
