import json
from pathlib import Path

import pytest

from ecg2arff.classes import KHAN_CLASSES
from ecg2arff.modelfiles.checkpoint import Checkpoint
from ecg2arff.models.finetune.loop import Trainer
from tests.builders import write_sheets

SMALL = ("--net", "mobilenetv2", "--classes", 2, "--first-folds", 1)


@pytest.fixture
def khan():
    return write_sheets("khan", dict.fromkeys(KHAN_CLASSES, 8))


def test_it_states_its_cost_runs_the_papers_recipe_and_resumes(
    run, khan, seeded_weights, monkeypatch
):
    command = ("reproduce", "cov-ecgnet", khan, *SMALL, "--epochs", 1)
    result = run(*command)
    assert "16 sheets will take" in result.stderr
    assert "99.10" in result.stdout
    folder = Path("arff_out/khan-cov-ecgnet")
    model = Checkpoint.read(folder / "mobilenetv2-2class.safetensors")
    assert (model.recipe.view, model.recipe.preprocess) == ("page", ("gamma", "zscore"))
    (experiment,) = json.loads((folder / "reproduction.json").read_text())["experiments"]
    assert experiment["strict"]["test_sheets"] + len(model.seen.images) == 16
    monkeypatch.delattr(Trainer, "train")
    assert json.loads(run(*command, "--json").stdout)["experiments"] == [experiment]


def test_the_cost_follows_the_options(run, refused, khan):
    def cost(*options):
        output = run(
            "reproduce", "cov-ecgnet", khan, *SMALL, "--dry-run", "--json", *options
        ).stdout
        return json.loads(output)["seconds"]["mobilenetv2"]

    assert cost("--epochs", 3, "--first-folds", 5) == pytest.approx(cost())
    assert not Path("arff_out").exists()
    assert "COV-ECGNet has the nets" in refused("reproduce", "cov-ecgnet", khan, "--net", "vgg16")
