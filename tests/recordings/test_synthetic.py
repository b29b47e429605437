import numpy as np
from scipy.signal import find_peaks

from ecg2arff import draw_synthetic_sheets
from ecg2arff.datasets.synthetic import LEADS, RHYTHMS, SAMPLE_RATE, simulate


def test_sheets_depend_on_the_seed_alone():
    def drawn(folder, seed):
        root = draw_synthetic_sheets(folder, seed=seed, counts={"sinus": 2})
        return [path.read_bytes() for path in sorted(root.glob("sinus/*.png"))]

    assert drawn("a", 1) == drawn("b", 1)
    assert len({*drawn("a", 1), *drawn("c", 2)}) == 4


def beat_gaps(rhythm, seed):
    signal = simulate(RHYTHMS[rhythm], np.random.default_rng(seed))
    strength = np.abs(np.diff(signal, axis=1)).sum(axis=0)
    peaks, _ = find_peaks(strength, height=strength.max() / 2, distance=SAMPLE_RATE // 5)
    return np.diff(peaks) / SAMPLE_RATE


def test_rhythms_differ_as_their_names_say_but_overlap():
    gaps = {rhythm: [beat_gaps(rhythm, seed) for seed in range(30)] for rhythm in RHYTHMS}
    rates = {rhythm: np.array([60 / g.mean() for g in gaps[rhythm]]) for rhythm in RHYTHMS}
    assert rates["bradycardia"].mean() < 60 < rates["sinus"].mean() < 100
    assert rates["tachycardia"].mean() > 100
    assert rates["bradycardia"].max() > rates["sinus"].min()
    unevenness = {rhythm: np.mean([g.std() / g.mean() for g in gaps[rhythm]]) for rhythm in gaps}
    assert unevenness["fibrillation"] > 3 * unevenness["sinus"]


def test_limb_leads_obey_einthovens_law():
    lead = dict(zip(LEADS, simulate(RHYTHMS["sinus"], np.random.default_rng(0)), strict=True))
    assert np.abs(lead["I"] + lead["III"] - lead["II"]).max() < 0.2 < lead["II"].max()
