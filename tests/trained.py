"""Sheets and models that the tests of `predict` and `serve` share. Tests must not change them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from ecg2arff import extract, train, write_arff
from ecg2arff.datasets.synthetic import RHYTHMS, draw_small_sheet, simulate

HOSTILE = "=<img src=x onerror=alert(1)>"
PINK, GREEN = ((255, 252, 250), (238, 150, 150)), ((235, 250, 235), (120, 190, 130))
# The third class has a paper of its own.
KINDS = {"slow": ("bradycardia", PINK), HOSTILE: ("tachycardia", PINK), "green": ("sinus", GREEN)}


def sheet(rhythm, seed, paper=PINK):
    return draw_small_sheet(simulate(RHYTHMS[rhythm], np.random.default_rng(seed)), "", *paper)


def build(folder):
    lines = ["path,label"]
    for kind, (label, (rhythm, paper)) in enumerate(KINDS.items()):
        for number in range(20):
            path = Path(folder, "train" if number < 14 else "new", f"{kind}-{number}.jpg")
            path.parent.mkdir(exist_ok=True)
            sheet(rhythm, 100 * kind + number, paper).save(path, quality=90)
            lines += [f"{path.name},{label}"] * (number < 14)
    (folder / "labels.csv").write_text("\n".join(lines))
    table = extract(folder / "train", "lenet", labels=folder / "labels.csv")
    made = SimpleNamespace(folder=folder, table=table, new=folder / "new")
    made.arff = write_arff(table, folder / "train.arff")[0]
    made.model = folder / "model.safetensors"
    train(table, classifier="logistic", folds=3, repeats=1, jobs=1).model.write(made.model)
    return made
