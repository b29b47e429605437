"""What a model may say of a sheet: a finding, or why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..images.inkprint import are_turned
from ..tables.table import Origin
from .model import Model

Status = Literal["finding", "paper_format", "unaudited", "unfamiliar", "not_ecg", "unreadable"]


@dataclass(frozen=True)
class Prediction:
    """Only a finding has a `label` and `probabilities`; anything else has a `reason`.

    `right_in_testing` is how often this label was right, at about this probability.
    `seen_in_training` is None where that is unknown.
    """

    path: str
    status: Status
    label: str | None = None
    reason: str | None = None
    probabilities: dict[str, float] | None = None
    right_in_testing: float | None = None
    seen_in_training: bool | None = None


def answers(model: Model, X: np.ndarray, origins: Sequence[Origin]) -> list[Prediction]:
    """Judge the sheets whose rows, of the model's features, are in `X`."""
    strangeness, neighbours = model.familiarity.compare(X)
    is_turned = are_turned([origin.inkprint for origin in origins], model.seen.prints)
    is_seen = model.seen.includes(origins).tolist() if model.seen.images else [None] * len(origins)
    predictions = []
    for row, (origin, shares) in enumerate(zip(origins, model.probabilities(X), strict=True)):
        label, path, seen = model.classes[shares.argmax()], origin.path, is_seen[row]
        unfit = _unfit(model, origin, strangeness[row], is_turned[row])
        if refusal := unfit or _withheld(model, label, neighbours[row]):
            predictions.append(
                Prediction(path, refusal[0], reason=refusal[1], seen_in_training=seen)
            )
        else:
            by_class = dict(zip(model.classes, shares.tolist(), strict=True))
            worth = None if seen else model.card.right_in_testing(label, shares.max())
            predictions.append(Prediction(path, "finding", label, None, by_class, worth, seen))
    return predictions


def _unfit(
    model: Model, origin: Origin, strangeness: float, is_turned: bool
) -> tuple[Status, str] | None:
    if model.card.expects_traces and not origin.inkprint:
        return "not_ecg", "No ECG trace was found in this picture."
    if is_turned:
        return "unfamiliar", "The sheet seems to be upside down or mirrored."
    if not strangeness <= 1:
        return "unfamiliar", (
            "This is unlike the sheets that the model learned from: another machine or layout, "
            "a sheet that is cut off or sideways, or no ECG."
        )
    return None


def _withheld(model: Model, label: str, neighbours: np.ndarray) -> tuple[Status, str] | None:
    """A sheet among those of a confounded class has their format, whatever it is classified as."""
    company = [c for i, c in enumerate(model.classes) if (neighbours == i).mean() > 0.5]
    for name in (label, *company):
        if name in model.confounded_classes:
            return "paper_format", (
                f"The sheet matches the paper format of the class {name}, "
                "which says nothing about the heart."
            )
    if label in model.card.unaudited_classes:
        return "unaudited", (
            f"The sheet resembles the class {label}, which may be only a paper format: the model "
            "could not be checked for that. Train it on a fresh extract, with its .rows.csv."
        )
    return None
