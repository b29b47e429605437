import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

from ecg2arff import ClassPlan, extract, predict, read_arff, select, train, write_arff, write_model
from ecg2arff.errors import DataError, FormatError, OptionError
from ecg2arff.modelfiles.tensors import write_tensors
from ecg2arff.models.model import Model
from ecg2arff.tables.origins import Origins
from tests.builders import blobs, saved

QUICK = {"folds": 3, "repeats": 1, "jobs": 1, "trees": 8}


@pytest.mark.parametrize(
    ("classifier", "engine"),
    [(name, "sklearn") for name in ("rf", "lda", "svm", "logistic", "vote")] + [("rf", "fast")],
)
def test_the_stored_model_is_the_pipeline_that_was_scored(trained, classifier, engine):
    options = QUICK | {"classifier": classifier, "engine": engine, "select": "su", "top": 40}
    training = train(trained.table, holdout=0.3, **options)
    training.model.write(Path("model.safetensors"))
    model, held_out = Model.read(Path("model.safetensors")), training.sweep.held_out
    unseen = ~model.seen.includes(trained.table.origins)
    np.testing.assert_allclose(
        model.probabilities(trained.table.X[unseen]),
        held_out.scores[classifier].probabilities[0],
        atol=1e-5,
    )
    assert len(model.selected) == 40
    assert model.confounded_classes == ("green",)
    assert model.card.scores["accuracy"] == training.sweep.results[0]["accuracy"]
    assert (model.classes, model.recipe) == (trained.table.classes, trained.table.provenance.recipe)


@pytest.mark.parametrize(
    ("classifier", "options"),
    [
        ("rf", {"select": "su", "top": 30}),
        ("svm", {}),
        ("logistic", {"select": "su", "top": 3, "classes": ClassPlan(drop=["green"])}),
    ],
)
def test_weka_applies_its_model_to_a_like_file_as_we_do(trained, weka, classifier, options):
    training = train(trained.arff, classifier=classifier, engine="weka", **QUICK | options)
    training.model.write(Path("ours.safetensors"))
    Path("theirs.model").write_bytes(training.weka_model)
    test = extract(trained.new, like="ours.safetensors" if "classes" in options else trained.arff)
    expected = weka.distributions("theirs.model", write_arff(test, "test.arff")[0])
    np.testing.assert_allclose(training.model.probabilities(test.X), expected, atol=1e-4)


def test_wekas_copy_follows_its_model_and_spares_other_files(trained, run, refused, monkeypatch):
    monkeypatch.setattr("ecg2arff.reports.model.write_results", lambda *_, **__: [Path("report")])
    plain = train(trained.table, **QUICK)
    with_weka = replace(plain, weka_model=b"java")
    assert write_model(with_weka, "m.safetensors")[1] == Path("m.model")
    write_model(plain, "m.safetensors")
    assert not Path("m.model").exists()
    Path("m.model").write_bytes(b"from Explorer")
    write_model(plain, "m.safetensors")
    with pytest.raises(OptionError, match="would overwrite m.model"):
        write_model(with_weka, "m.safetensors")
    assert Path("m.model").read_bytes() == b"from Explorer"
    assert write_model(with_weka, "n.model")[:2] == [Path("n.model"), Path("n.weka.model")]
    assert "did not write" in refused("train", trained.arff, "-o", "m.model")


def test_the_command_names_its_model_and_keeps_an_earlier_one(trained, run):
    arguments = ("train", trained.arff, "--folds", 3, "--repeats", 1, "--trees", 5, "--jobs", 1)
    first = json.loads(run(*arguments, "--json").stdout)
    assert (first["protocol"], first["confounded_classes"]) == ("strict", ["green"])
    assert first["model"] == str(Path("arff_out/train-rf.safetensors"))
    output = run(*arguments, "--seed", 2).stdout
    assert "train-rf-2.safetensors" in output
    assert "Never given as a finding" in output
    assert Path("arff_out/train-rf-report/report.html").is_file()


def test_a_leaky_file_gives_a_model_without_scores(trained):
    leaky = select(trained.table, method="su", top=20, holdout=0).table
    assert train(leaky, **QUICK).model.card.scores == {}
    held = train(select(trained.table, method="su", top=20).table, **QUICK).model
    assert held.card.scored_by.startswith("Hold-out")
    assert len(held.seen.images) < len(trained.table)


def test_without_the_side_file_a_class_that_may_be_a_format_is_withheld(trained):
    page = extract(
        trained.folder / "train", "lenet", view="page", labels=trained.folder / "labels.csv"
    )
    write_arff(replace(page, origins=Origins()), "bare.arff")
    train("bare.arff", **QUICK).model.write(Path("model.safetensors"))
    answers = predict("model.safetensors", sorted(trained.new.glob("2-*")))
    assert {answer.label for answer in answers} == {None}
    assert "unaudited" in {answer.status for answer in answers}


def test_what_cannot_become_a_model_is_refused(trained, refused):
    assert "does not record how" in refused("train", saved(blobs()))
    assert "has no LDA" in refused(
        "train", trained.arff, "--engine", "weka", "--classifier", "vote"
    )
    assert "takes one of" in refused("train", trained.arff, "--classifier", "rf,svm")
    table = read_arff(trained.arff)
    table.X[0, 0] = np.nan
    with pytest.raises(DataError, match="gaps"):
        train(table)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_pickle_or_a_cut_file_is_no_model(trained, refused):
    for content in (pickle.dumps(Trap()), trained.model.read_bytes()[:-100], b""):
        Path("model").write_bytes(content)
        assert "not a whole model" in refused("predict", "model", trained.new)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("voter0.left", np.zeros_like, "not a whole"),  # a descent that would never end
        ("voter0.feature", lambda features: features + 500, "not a whole"),
        ("voter0.shares", lambda shares: shares[:, :2].copy(), "not a whole"),
        ("selected", lambda columns: columns - 1, "not a whole"),
        ("familiar.limit", lambda limit: np.array(limit * np.inf), "not a whole"),
        ("format", lambda _: 99, "newer ecg2arff"),
        ("card", lambda card: card | {"scores": {"accuracy": "high"}}, "not a whole"),
        ("recipe", lambda recipe: recipe | {"height": 10**6}, "another lenet"),
        ("features", lambda names: ["other", *names[1:]], "does not give"),
    ],
)
def test_a_changed_file_is_refused(trained, part, change, message):
    train(trained.table, **QUICK).model.write(Path("model"))
    tensors = load_file("model")
    with safe_open("model", "numpy") as file:
        record = json.loads(file.metadata()["ecg2arff"])
    owner = tensors if part in tensors else record
    owner[part] = change(owner[part])
    write_tensors(Path("changed"), tensors, record)  # with a digest that fits
    with pytest.raises(FormatError, match=message):
        predict("changed", trained.new / "0-14.jpg")
