import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open

from ecg2arff import evaluate, extract, finetune, read_arff, write_tuning
from ecg2arff.errors import NetError, OptionError
from ecg2arff.extractors.nets.devices import with_device_chosen
from ecg2arff.modelfiles.checkpoint import Checkpoint
from ecg2arff.models.finetune import loop
from ecg2arff.models.finetune.loop import augmented, epoch_plan
from ecg2arff.models.finetune.settings import PRESETS, Augmentation, Preset, TuneSettings
from ecg2arff.runtime.run import Hardware
from tests.builders import marked_picture, saved, text_file, write_marked, write_sheets

QUICK = {"net": "lenet", "view": "page", "device": "cpu", "batch_size": 4}
FOLDS = {"classifier": "logistic", "folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture
def marked():
    return write_marked("marked", each=16)


@pytest.mark.parametrize("tune", ["full", "head"])
def test_it_learns_and_extract_gives_the_same_class_outputs(tune, marked):
    tuning = finetune(marked, tune=tune, epochs=12, **QUICK)
    assert tuning.scores.estimate("accuracy").mean > 0.85
    path = write_tuning(tuning, "model.safetensors")[0]

    table = extract(marked, path)
    names = [attribute.name for attribute in table.attributes]
    assert names[0] == ("lenet_tuned_fc1_0" if tune == "full" else "lenet_fc1_0")
    assert names[-2:] == ["lenet_class_marked", "lenet_class_plain"]
    tested = [tuning.sheets.origins[row].path for row in tuning.test_rows]
    assert [origin.path for origin in table.held_out.origins] == tested
    outputs = torch.tensor(table.held_out.X[:, -2:]).softmax(dim=1)
    np.testing.assert_allclose(outputs, tuning.scores.probabilities[0], atol=1e-4)

    frozen, pooled = (extract(marked, net, view="page", layer="pool") for net in ("lenet", path))
    assert (pooled.held_out is None and np.array_equal(frozen.X, pooled.X)) == (tune == "head")


def test_tuned_features_of_noise_are_scored_only_where_the_net_never_looked(weka, monkeypatch):
    monkeypatch.setitem(PRESETS, "plain", Preset(TuneSettings(augmentation=Augmentation())))
    noise = write_sheets("noise", {"a": 60, "b": 60})
    options = QUICK | {
        "epochs": 25,
        "patience": 0,
        "recipe": "plain",
        "batch_size": 16,
        "rate": 1e-3,
    }
    model = write_tuning(finetune(noise, holdout=0.4, **options), "model.safetensors")[0]
    path = saved(extract(noise, model))
    sweep = evaluate(path, **FOLDS)
    assert (sweep.protocol, sweep.cv.strictness.protocol) == ("strict", "leaky")
    assert sweep.results[0]["accuracy"] < 0.7 < 0.8 < sweep.records(sweep.cv)[0]["accuracy"]
    assert sweep.steps[0][:2] == ("Fine-tuning", "the training part")

    everything = saved(extract(noise, model, like=path), "everything.arff")
    assert evaluate(everything, **FOLDS).protocol == "leaky"
    tested = evaluate(path, test=everything, **FOLDS)
    assert (tested.protocol, tested.results[0]["accuracy"]) == (
        "strict",
        sweep.results[0]["accuracy"],
    )
    assert evaluate(weka.save(weka.load(path), "resaved.arff"), **FOLDS).protocol == "leaky"
    assert (
        evaluate(extract(write_sheets("new", {"a": 5, "b": 5}), model), **FOLDS).protocol
        == "strict"
    )
    with pytest.raises(OptionError, match="add --net FILE"):
        extract(noise, like=path)


def test_a_model_knows_the_groups_that_it_saw(run, refused, monkeypatch):
    write_sheets("first", {"a": 4, "b": 4})
    later = write_sheets("later", {"a": 6, "b": 6})
    lines = "".join(f"{label}/{n}.png,P{label}{n}\n" for label in "ab" for n in range(6))
    groups = text_file("path,patient\n" + lines, "groups.csv")
    options = (
        "--net",
        "lenet",
        "--tune",
        "head",
        "--holdout",
        0,
        "--groups",
        groups,
        "-o",
        "models/",
    )
    assert "--groups groups.csv" in run("finetune", "first", *options).stdout
    model = "models/first-lenet-trace-head.safetensors"
    assert "name them here too" in refused("extract", later, "--net", model)
    unseen = extract(later, model, groups=groups).held_out
    assert [origin.path for origin in unseen.origins] == [
        "a/4.png",
        "a/5.png",
        "b/4.png",
        "b/5.png",
    ]
    monkeypatch.setenv("ECG2ARFF_CONFIG", "another-machine")
    assert "by another key" in refused("extract", later, "--net", model, "--groups", groups)


def test_a_model_knows_its_sheets_in_other_bytes(drawn):
    model = write_tuning(
        finetune(drawn, tune="head", epochs=1, holdout=0, **QUICK), "m.safetensors"
    )[0]
    Path("again/x").mkdir(parents=True)
    Image.open(next(drawn.rglob("*.png"))).resize((900, 620)).save("again/x/smaller.jpg")
    assert extract("again", model).origins[0].seen_by_net


def test_no_test_sheet_or_copy_of_one_reaches_training(marked, monkeypatch):
    for number in range(6):
        Image.open(marked / f"marked/{number}.png").save(marked / f"marked/copy{number}.bmp")
    learned, train = [], loop.Trainer.train

    def watched_train(self, rows, validation, *others):
        learned.append((set(), self.inputs[validation]))
        return train(self, rows, validation, *others)

    def watched_augmented(picture, *others):
        learned[-1][0].add(picture.numpy().tobytes())
        return augmented(picture, *others)

    monkeypatch.setattr(loop.Trainer, "train", watched_train)
    monkeypatch.setattr(loop, "augmented", watched_augmented)
    tuning = finetune(marked, recipe="cov-ecgnet", preprocess="none", folds=5, epochs=1, **QUICK)
    pictures = [
        Image.open(marked / origin.path).resize((28, 28), Image.Resampling.BILINEAR).tobytes()
        for origin in tuning.sheets.origins
    ]
    assert sorted(tuning.test_rows) == list(range(32))
    for split, (trained, validated) in zip(tuning.splits, learned[1:], strict=True):
        parts = [
            trained,
            {picture.tobytes() for picture in validated},
            {pictures[row] for row in split.test},
        ]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 32
        assert 1 <= len(validated) <= 5
    assert len(tuning.model.seen.images) == 38


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_killed_run_resumes_to_the_same_weights(optimizer, marked, monkeypatch, tmp_path):
    options = QUICK | {"epochs": 3, "optimizer": optimizer}
    unbroken = finetune(marked, **options)
    monkeypatch.setenv("ECG2ARFF_CACHE", str(tmp_path / "other-cache"))
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    steps = []

    def kill_at_step_nine(task, done, total):
        if task.startswith("Tuning"):
            steps.append(done)
            if len(steps) == 10:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finetune(marked, progress=kill_at_step_nine, **options)
    resumed = finetune(marked, progress=kill_at_step_nine, **options)
    assert steps[9:12] == [9, 9, 10]
    assert resumed.final.curves == unbroken.final.curves
    for name, tensor in unbroken.model.weights.items():
        np.testing.assert_array_equal(resumed.model.weights[name], tensor)
    monkeypatch.delattr(loop.Trainer, "train")
    assert finetune(marked, **options).key == unbroken.key


def test_early_stopping_keeps_the_best_epoch():
    noise = write_sheets("noise", {"a": 20, "b": 20})
    options = QUICK | {"tune": "head", "rate": 0.01, "validation": 0.3}
    stopped = finetune(noise, epochs=100, patience=3, **options)
    curves = stopped.final.curves
    assert curves.kept_epoch == np.argmin(curves.validation_loss) + 1 == len(curves.train_loss) - 3
    shorter = finetune(noise, epochs=curves.kept_epoch, patience=0, **options)
    np.testing.assert_array_equal(*(t.scores.probabilities[0] for t in (stopped, shorter)))


def test_an_epoch_shows_every_sheet_once_and_balances_with_copies():
    y, rows = np.array([0] * 9 + [1] * 4 + [2] * 2), np.arange(1, 14)
    shown, is_copy = epoch_plan(rows, y, True, np.random.default_rng(0))
    assert sorted(shown[~is_copy]) == list(rows)
    assert np.bincount(y[shown]).tolist() == [8, 8, 8]
    assert set(shown) == set(rows)


def test_cov_ecgnets_changes_are_of_the_published_sizes():
    how, random = PRESETS["cov-ecgnet"].settings.augmentation, np.random.default_rng(0)
    picture = torch.full((200, 200), 255, dtype=torch.uint8)
    picture[98:102, 60:140] = 0
    assert augmented(picture, False, how, random) is picture
    kinds = set()
    for _ in range(40):
        ink = np.argwhere(augmented(picture, True, how, random).numpy() < 128)
        shift = np.abs(ink.mean(axis=0) - 99.5) / 200
        turn = abs(np.degrees(np.arctan(np.polyfit(ink[:, 1], ink[:, 0], 1)[0])))
        scale = abs((np.ptp(ink[:, 1]) + 1) / 80 - 1)
        is_kind = [
            (shift > 0.045).all() and shift.max() < 0.205,
            4.5 < turn < 10.5,
            0.02 < scale < 0.11 and turn < 1,
        ]
        assert sum(is_kind) == 1
        kinds.add(is_kind.index(True))
    assert kinds == {0, 1, 2}


def test_the_command_writes_a_model_and_a_full_report(marked, run, refused):
    options = (marked, "--net", "lenet", "--view", "page", "--epochs", 2, "--folds", 2)
    report = json.loads(run("finetune", *options, "--json").stdout)
    assert report["model"] == "arff_out/marked-lenet-page.safetensors"
    with safe_open(report["model"], "numpy") as file:
        assert json.loads(file.metadata()["ecg2arff"])["format"] == 3
    folder = Path("arff_out/marked-lenet-page-report")
    assert {file.stem for file in (folder / "plots").iterdir()} == {
        "calibration",
        "captions",
        "confusion",
        "loss",
        "roc",
        "speed",
    }
    with (folder / "predictions.csv").open() as file:
        right = [row["label"] == row["predicted"] for row in csv.DictReader(file)]
    (result,) = report["results"]
    assert (len(right), np.mean(right)) == (32, result["accuracy"])
    for key in ("accuracy", "precision", "sensitivity", "specificity", "f1"):
        low, high = result[f"{key}_interval"]
        assert low <= result[key] <= high > low

    assert "95% interval" in run("finetune", *options).stdout
    assert len(list(Path("arff_out").glob("*.safetensors"))) == 1
    unscored = run("finetune", *options[:-2], "--holdout", 0, "-o", report["model"]).stdout
    assert "has no score" in unscored
    assert {file.stem for file in (folder / "plots").iterdir()} == {"loss", "captions"}
    assert "did not write" in refused("finetune", *options, "-o", marked / "plain/0.png")


def test_tuned_members_give_both_of_biconets_levels(marked, seeded_weights):
    models = [
        write_tuning(finetune(marked, net, tune="head", epochs=1, view="page"))[0]
        for net in ("lenet", "mobilenetv3_small_050")
    ]
    table = read_arff(saved(extract(marked, "biconet", members=models)))
    assert (len(table), len(table.held_out), len(table.attributes)) == (24, 8, 16 + 32 + 2 * 2)
    assert table.attributes[-1].name == "mobilenetv3_small_050_class_plain"


def test_a_timm_net_is_tuned_whole_and_loads_without_a_download(marked, seeded_weights):
    tuning = finetune(marked, "mobilenetv3_small_050", view="page", epochs=1, per_class=8)
    table = extract(marked, write_tuning(tuning)[0], layer="classes", per_class=8).held_out
    np.testing.assert_allclose(
        torch.tensor(table.X).softmax(1), tuning.scores.probabilities[0], atol=1e-4
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--epochs", "0"], "--epochs must be"),
        (["--rate", "nan"], "--rate must be"),
        (["--folds", "3", "--holdout"], "does not go with --holdout"),
        (["--first-folds", "1"], "--first-folds must be"),
        (["--folds", "99"], "cannot fill 99 folds"),
        (["--drop", "mi"], "every row is of the class"),
        (["--net", "biconet"], "one by one"),
        (["--net", "leads"], "--tune head"),
    ],
)
def test_unfit_options_are_refused(options, cause, sheets, refused):
    assert cause in refused("finetune", sheets, "--net", "lenet", *options)


def test_divergence_is_an_error(marked, monkeypatch):
    monkeypatch.setattr(loop, "cross_entropy", lambda logits, _: logits.sum() * torch.inf)
    with pytest.raises(NetError, match="lower --rate"):
        finetune(marked, **QUICK)


def test_a_cut_model_is_refused(marked, refused):
    path = write_tuning(finetune(marked, tune="head", epochs=1, **QUICK), "m.safetensors")[0]
    assert len(Checkpoint.read(path).seen.images) == 24
    Path("cut.safetensors").write_bytes(path.read_bytes()[:-9])
    marked_picture(0).save("sheet.png")
    assert "not a whole model" in refused("explain", "cut.safetensors", "sheet.png")


@pytest.mark.skipif(with_device_chosen(Hardware()).device == "cpu", reason="needs a GPU")
def test_it_learns_on_the_gpu_in_mixed_precision(marked):
    tuning = finetune(marked, epochs=12, **QUICK | {"device": "auto"})
    assert tuning.final.device != "cpu"
    assert tuning.scores.estimate("accuracy").mean > 0.85
