import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import extract, read_arff, write_arff
from ecg2arff.datasets.synthetic import SAMPLE_RATE, draw_small_sheet
from ecg2arff.errors import OptionError
from ecg2arff.extractors.leads.columns import MEASURES
from ecg2arff.extractors.leads.rhythm import rhythm_measures
from ecg2arff.tables.schema import Attribute
from tests.recordings.test_trace import PAPERS, read, signal


def beating(times):
    seconds = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE
    waves = sum(
        np.exp(-(((seconds - t) / 0.02) ** 2)) + 0.3 * np.exp(-(((seconds - t - 0.25) / 0.06) ** 2))
        for t in times
    )
    trace = read(draw_small_sheet(np.tile(waves, (12, 1)), "", *PAPERS["pink"])).view("trace")
    return dict(
        zip(
            [f"{part}_{name}" for part in ("sheet", "strip") for name in MEASURES],
            rhythm_measures(np.asarray(trace.resize((768, 448)))),
            strict=True,
        )
    )


@pytest.mark.parametrize("per_minute", [48, 75, 140])
def test_the_rate_is_read_off_the_ink(per_minute):
    found = beating(np.arange(0.3, 10, 60 / per_minute))
    seconds_across = 270 / 25
    for part in ("sheet", "strip"):
        assert found[f"{part}_rate"] == pytest.approx(per_minute / 60 * seconds_across, rel=0.03)
    assert found["strip_unevenness"] < 0.05


def test_an_uneven_rhythm_and_a_blank_sheet():
    intervals = np.tile([0.5, 0.9, 0.7], 5)
    expected = np.abs(np.diff(intervals)).mean() / 0.7
    assert beating(intervals.cumsum() - 0.2)["strip_unevenness"] == pytest.approx(
        expected, abs=0.05
    )
    assert not rhythm_measures(np.full((448, 768), 255, np.uint8)).any()


def test_a_change_in_one_lead_shows_under_that_regions_name(seeded_weights):
    changed = signal()
    changed[7] *= -1  # V2: the second row of the third column
    Path("two").mkdir()
    for name, leads in (("a", signal()), ("b", changed)):
        draw_small_sheet(leads, "", *PAPERS["pink"]).save(f"two/{name}.bmp")
    table = extract("two", "leads")
    regions = np.array([re.sub(r"_\d+$", "", attribute.name) for attribute in table.attributes])
    change = np.abs(table.X[0] - table.X[1])
    for stage, expected in (("stage2", "leads_row2_col3_stage2"), ("stage3", "leads_col3_stage3")):
        names = [name for name in set(regions) if name.endswith(stage) and "sheet" not in name]
        assert max(names, key=lambda name: change[regions == name].sum()) == expected
    assert len({attribute.name for attribute in table.attributes}) == table.X.shape[1] == 3850
    with pytest.raises(OptionError, match="reads the trace"):
        extract("two", "leads", view="page")


def test_a_file_of_0_2_0_still_gets_test_sets_with_its_steps_of_the_rate(seeded_weights):
    Path("one/a").mkdir(parents=True)
    draw_small_sheet(signal(), "", *PAPERS["pink"]).save("one/a/a.bmp")
    table = extract("one", "leads")
    assert not any("_over_" in attribute.name for attribute in table.attributes)
    names = ("leads_col1_stage3_0", "leads_strip_rate", "leads_strip_rate_over_12.10")
    made = replace(table.provenance, recipe=replace(table.provenance.recipe, layer="regions"))
    stored = replace(
        table, attributes=tuple(map(Attribute, names)), X=table.X[:, :3], provenance=made
    )
    new = extract("one", like=write_arff(stored, "stored.arff")[0])
    assert new.attributes == read_arff("stored.arff").attributes
    np.testing.assert_allclose(new.X[0, :2], table.to_pandas()[list(names[:2])].iloc[0], rtol=1e-5)
    assert new.X[0, 2] == pytest.approx(np.tanh(20 * np.log(new.X[0, 1] / 12.10)), abs=0.01)
