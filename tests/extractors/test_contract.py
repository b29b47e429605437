"""What every extractor must do. A new one gets a line in NETS."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import Ecg2ArffError, evaluate, explain, extract, finetune, predict, read_arff, train
from ecg2arff.extractors.catalogue import EXTRACTORS
from ecg2arff.models.model import load_models
from ecg2arff.models.serving import ServedModels
from ecg2arff.recordings import picture_files
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.reports.sweep_methods import sweep_methods
from tests.builders import saved
from tests.test_docs import worked_example

NETS = {
    "a published net": ("lenet", {}),
    "leads": ("leads", {}),
    "clinical": ("clinical", {}),
    "a fusion": ("biconet", {"members": ["lenet", "resnet18"], "layer": "pool,dwt"}),
    "a tuned head": ("head.safetensors", {}),
    "a join": ("ink+head.safetensors+lenet", {}),
    "the worked example of a picture": ("ink", {}),
    "the worked example of a signal": ("slopes", {}),
}


@pytest.fixture
def few(drawn, seeded_weights, monkeypatch):
    worked_example(monkeypatch)
    for path in drawn.glob("*/*-00[123].png"):
        Path("few", path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("few", path.parent.name))
    return Path("few")


def test_every_listed_extractor_is_under_contract():
    assert set(EXTRACTORS) <= {net for net, _ in NETS.values()}


@pytest.mark.parametrize("kind", NETS)
def test_the_contract(kind, few, monkeypatch):
    net, options = NETS[kind]
    models = ["head.safetensors"] if "head" in net else []
    if models:
        finetune(few, "lenet", tune="head", epochs=1, holdout=0).model.write(Path(*models))
    table = extract(few, net, **options)
    names = [attribute.name for attribute in table.attributes]
    assert (table.X.dtype, table.X.shape) == (np.float32, (6, len(set(names))))
    # A run of near-equal columns would crowd all others out of a ranking.
    with np.errstate(invalid="ignore"):
        scaled = (table.X - table.X.mean(axis=0)) / table.X.std(axis=0)
    is_like_next = abs((scaled[:, 1:] * scaled[:, :-1]).mean(axis=0)) > 0.999
    assert np.convolve(is_like_next, np.ones(8)).max() < 8

    path = saved(table)
    assert read_arff(path).provenance.recipe == table.provenance.recipe
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    alone = extract(few / table.origins[4].path, *models, like=path)
    assert alone.attributes == table.attributes
    np.testing.assert_allclose(
        alone.X[0], table.X[4], rtol=1e-3, atol=1e-3 * np.nanmax(np.abs(table.X))
    )

    model = train(table, classifier="logistic", folds=2, repeats=1, jobs=1).model
    model.write(Path("model.safetensors"))
    sheet, expected = (
        few / table.origins[4].path,
        model.card.calibrated(model.probabilities(table.X[4:5]))[0],
    )
    served = ServedModels(load_models(["model.safetensors"], models))
    (reading,) = served.read(PictureFile(sheet.read_bytes()), "", {})
    for answer in (*predict("model.safetensors", sheet, nets=models), reading.prediction):
        np.testing.assert_allclose(list(answer.probabilities.values()), expected, atol=0.02)
    explanation = explain("model.safetensors", sheet, nets=models)
    np.testing.assert_allclose(list(explanation.probabilities.values()), expected, atol=0.02)
    assert explanation.heat.max() == pytest.approx(1)


@pytest.mark.parametrize(
    ("net", "said", "unsaid"),
    [
        ("slopes", ["was digitised", "The steepest slope of each lead"], ["pixels", "median beat"]),
        ("ink", ["512 x 256 grey pixels", "ink in four bands"], ["digitised", "timm"]),
        ("clinical+ink", ["median beat", "from half of LUDB", "four bands"], ["smoothed"]),
    ],
)
def test_the_methods_say_what_each_extractor_did(net, said, unsaid, few):
    sweep = evaluate(extract(few, net), classifier="logistic", folds=2, repeats=1, jobs=1)
    text = " ".join(sweep_methods(sweep).paragraphs)
    assert [words for words in (*said, *unsaid) if words in text] == said
    if net == "slopes":
        assert {one.name for one in sweep.importances["leads"]} >= {"Lead V2", "Lead aVF"}


def test_a_join_is_its_members_side_by_side_from_one_decoding(few, monkeypatch):
    decoded, load = [], picture_files.load_image
    monkeypatch.setattr(picture_files, "load_image", lambda *page: decoded.append(1) or load(*page))
    joined, members = extract(few, "LeNet + ink"), [extract(few, net) for net in ("lenet", "ink")]
    assert (len(decoded), joined.name) == (6, "few-lenet+ink-trace")
    assert joined.attributes == members[0].attributes + members[1].attributes
    np.testing.assert_array_equal(joined.X, np.hstack([member.X for member in members]))
    path = saved(joined)
    assert extract(few, "lenet+ink", like=path).attributes == joined.attributes
    for net, message in (
        ("ink+lenet", "made with --net lenet\\+ink"),
        ("ink+ink", "twice"),
        ("ink+", "each side"),
    ):
        with pytest.raises(Ecg2ArffError, match=message):
            extract(few, net, like=path)
    with pytest.raises(Ecg2ArffError, match="'leeds' is not a net .* did you mean leads"):
        extract(few, "ink+leeds")
