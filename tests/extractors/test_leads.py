import re
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import extract
from ecg2arff.errors import OptionError
from ecg2arff.extractors.rhythm import NAMES, rhythm_measures
from ecg2arff.inputs.synthetic import SAMPLE_RATE, draw_small_sheet
from tests.inputs.test_trace import PAPERS, read, signal


def beating(times):
    seconds = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE
    waves = sum(
        np.exp(-(((seconds - t) / 0.02) ** 2)) + 0.3 * np.exp(-(((seconds - t - 0.25) / 0.06) ** 2))
        for t in times
    )
    trace = read(draw_small_sheet(np.tile(waves, (12, 1)), "", *PAPERS["pink"])).view("trace")
    return dict(zip(NAMES, rhythm_measures(np.asarray(trace.resize((768, 448)))), strict=True))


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
    assert len({attribute.name for attribute in table.attributes}) == table.X.shape[1] == 4100
    with pytest.raises(OptionError, match="reads the trace"):
        extract("two", "leads", view="page")
