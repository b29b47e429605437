from dataclasses import replace
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ecg2arff import read_arff, write_arff
from ecg2arff.errors import OptionError
from ecg2arff.tables.history import History
from ecg2arff.tables.origins import Origin, Origins
from ecg2arff.tables.schema import Attribute
from tests.builders import blobs, saved, table_of, text_file
from tests.tables.test_arff_reading import WEKA_READS

reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
awkward_text = st.text(st.sampled_from("a1 ,'\"\\%{}?@\t\r\n\x01é心\u00a0\u2028😀"), max_size=6)


@settings(reusing_the_folder, max_examples=150)
@given(st.lists(awkward_text, min_size=2, max_size=4, unique=True))
@example(["?", "", "C:\\new\\101", "{a}", "it's", "\\u0041", "50%", "1.0"])
def test_any_text_survives_in_weka_liac_and_here(weka, texts):
    table = table_of(np.zeros((len(texts), 1), np.float32), range(len(texts)), texts, texts[0])
    path = saved(replace(table, attributes=(Attribute(texts[1]),)))

    ours, theirs = read_arff(path), weka.load(path)
    assert (str(ours.history), ours.attributes[0].name, ours.labels) == (texts[0], texts[1], texts)
    assert weka.declarations(theirs) == [(texts[1], ()), ("class", tuple(texts))]
    assert weka.values(theirs)[:, 1].tolist() == list(range(len(texts)))
    with saved(replace(table, history=History("r"))).open(encoding="utf-8") as file:
        assert [row[1] for row in liac.load(file)["data"]] == texts


@reusing_the_folder
@given(st.sampled_from([np.float32, np.float64]).flatmap(lambda dtype: arrays(dtype, (3, 4))))
def test_numbers_come_back_exactly(weka, X):
    path = saved(table_of(X, [0, 1, np.nan]))
    ours = read_arff(path)
    assert ours.X.dtype == X.dtype
    assert ours.labels == ["c0", "c1", None]
    np.testing.assert_array_equal(ours.X, X)
    np.testing.assert_array_equal(weka.values(weka.load(path))[:, :-1].astype(X.dtype), X)
    by_liac = [row[:-1] for row in liac.loads(path.read_text())["data"]]
    np.testing.assert_array_equal(np.array(by_liac, X.dtype), X)


@pytest.mark.parametrize("case", WEKA_READS)
def test_a_foreign_file_means_the_same_to_weka_after_rewriting(case, weka):
    original = text_file(WEKA_READS[case], "original.arff")
    before, after = weka.load(original), weka.load(saved(read_arff(original)))
    assert after.equalHeaders(before)
    np.testing.assert_array_equal(weka.values(after), weka.values(before))
    assert [row.weight() for row in after] == [row.weight() for row in before]


def test_weka_opens_a_compressed_file(weka):
    assert weka.load(saved(blobs(), "table.arff.gz")).numInstances() == 80


def test_a_name_that_weka_would_not_open_is_refused():
    with pytest.raises(OptionError, match="must end in .arff"):
        write_arff(blobs(), "table.txt")


def test_a_failed_write_leaves_the_old_file_and_no_scraps():
    before = saved(blobs()).read_bytes()
    with pytest.raises(IndexError):
        saved(replace(blobs(), class_attribute=Attribute("class", "nominal", ("only",))))
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def with_origins(paths):
    return replace(blobs((2, 1)), origins=tuple(Origin(path, "00") for path in paths))


def test_the_side_file_brings_back_paths_and_holds_no_formula():
    paths = ["=1+1.png", '\'=a, "b".png', " é/-x\n.png"]
    table = read_arff(saved(with_origins(paths)))
    assert [origin.path for origin in table.origins] == paths
    assert "\n'=1+1.png," in Path("table.rows.csv").read_text(encoding="utf-8")


def test_a_side_file_for_other_rows_is_not_trusted(caplog):
    table = with_origins("abc")
    saved(table)
    saved(replace(table.take(np.array([2, 1, 0])), origins=Origins()))
    assert read_arff("table.arff").origins.are_known is False
    assert "does not describe the rows" in caplog.text
