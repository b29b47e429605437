from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import Ecg2ArffError, extract, predict, train, write_model
from tests.builders import saved, text_file
from tests.hospital import write_study

QUICK = {"trees": 25, "folds": 2, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Age decides the diagnosis. One patient's sex is unknown."""
    folder = write_study(tmp_path_factory.mktemp("covariates") / "study", range(40), [0])
    sheet = folder.with_suffix(".csv")
    sheet.write_text(sheet.read_text().replace(",20,F,", ",20,,"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECG2ARFF_CACHE", str(folder.parent / "cache"))
        patch.setenv("ECG2ARFF_CONFIG", str(folder.parent / "config"))
        options = {"target": "diagnoses=Old MI", "covariates": "site,age,sex"}
        table = extract(folder, "lenet", view="page", labels=sheet, **options)
    # Few features of the sheet, so that the covariates decide.
    busiest = np.sort(np.argsort(-table.X[:, :500].std(axis=0))[:3])
    return folder, table.take_columns(np.r_[busiest, 500:503])


def answers(folder, *lines):
    rows = (f"{number}-0.png,{line}" for number, line in enumerate(lines))
    sheet = text_file("\n".join(["file,age,sex,site", *rows]), "new.csv")
    images = [folder / f"{number}-0.png" for number in range(len(lines))]
    return predict("model.safetensors", images, labels=sheet)


@pytest.mark.parametrize(
    "options",
    [{"classifier": "vote"}, {"engine": "fast", "smote": False}, {"select": "su", "top": 2}],
    ids=str,
)
def test_the_answer_follows_the_covariates(study, options):
    folder, table = study
    train(table, **options, **QUICK).model.write(Path("model.safetensors"))
    for ages, expected in (((85, 25), ["yes", "no"]), ((25, 85), ["no", "yes"])):
        assert [
            one.label for one in answers(folder, *(f"{age},f,North" for age in ages))
        ] == expected


def test_a_covariate_that_cannot_be_used_gives_no_finding(study, caplog):
    folder, table = study
    train(table, **QUICK).model.write(Path("model.safetensors"))
    found = answers(folder, ",F,West", "610,F,West", "old,F,West", "61,F,East", "61,,West")
    assert [one.status for one in found] == ["incomplete"] * 4 + ["finding"]
    for one, cause in zip(
        found, ("not given", "610", "not a plain number", "'East'"), strict=False
    ):
        assert cause in one.reason
    assert "No Sex for 1 sheet; as in training" in caplog.text
    with pytest.raises(Ecg2ArffError, match="needs each patient's Site, Age, Sex; give --labels"):
        predict("model.safetensors", folder)
    with pytest.raises(Ecg2ArffError, match="no feature of the sheets is left"):
        train(table, ignore="lenet*", **QUICK)


@pytest.mark.parametrize("classifier", ["rf", "svm", "logistic"])
def test_the_arrays_answer_as_wekas_own_model(study, classifier, weka):
    folder, table = study
    first, site, age = table.X[:, [0, 3, 4]].T
    is_yes = (site == 1) ^ (age > 70) ^ (first > np.median(first))  # which takes deep trees
    table = replace(table, class_values=is_yes.astype(float)).take(np.arange(1, 40))
    model = train(table, engine="weka", classifier=classifier, **QUICK)
    write_model(model, "model.safetensors")
    random = np.random.default_rng(0)
    shuffled = replace(
        table, X=np.column_stack([random.permutation(column) for column in table.X.T])
    )
    theirs = weka.distributions("model.model", saved(shuffled))
    np.testing.assert_allclose(
        model.model.probabilities(shuffled.X[:, :3], shuffled.X[:, 3:]), theirs, atol=1e-4
    )
    like = extract(folder, like="model.safetensors", labels=folder.with_suffix(".csv"))
    assert (like.attributes, like.classes) == (table.attributes, table.classes)
