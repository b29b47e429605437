"""A model's answers as sentences, rows and records."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..errors import some
from ..models.answers import Prediction
from ..models.model import Model
from ..signals.verdict import BETWEEN_PHRASES
from .tables import Cell, Number, ResultTable

FORMAT_VERSION = 1
_FEW_SHEETS = 200
_INNER = ("tested_formats", "calibrator")
NOT_READ = "Not read. This does not mean that the ECG is normal."
DISCLAIMER = "Research software, not a medical device. Do not use it to diagnose or treat anyone."


def model_sentences(model: Model) -> list[str]:
    """Say what a finding of this model is worth."""
    card = model.card
    lines = [f"{card.method}; trained on {card.dataset}."]
    if "=" in model.target:
        lines.append("It answers whether '{}' lists '{}'.".format(*model.target.split("=", 1)))
    if model.covariates:
        lines.append(
            f"It also weighs the patient's {some((c.name for c in model.covariates), 10)}."
        )
    if card.synthetic_sheets:
        lines.append("Those sheets are SYNTHETIC, so it knows nothing of real ECGs.")
    if card.scores:
        baseline = card.no_trace_accuracy
        lines.append(
            f"{card.scores['accuracy']:.1%} accuracy and {card.scores['balanced_accuracy']:.1%} "
            "balanced on sheets of that dataset"
            + (
                ""
                if baseline is None
                else f", where the page without its trace gives {baseline:.1%}"
            )
            + f". {card.scored_by}."
        )
    else:
        lines.append("It has no strict score, so how often it is right is unknown.")
    lines.append(
        "Its probabilities allow for how common each class was there, so a rare class can be the "
        "answer at under 50%."
        if card.calibrator
        else "Its probabilities are not calibrated."
    )
    return lines + model_warnings(model)


def model_warnings(model: Model) -> list[str]:
    card, sheets = model.card, len(model.familiarity.places)
    kinds = {
        "Never given as a finding, being confounded with paper format": model.confounded_classes,
        "Never given as a finding, since the paper format could not be ruled out without the "
        "sheets' .rows.csv, or with so few sheets": card.unaudited_classes,
        "Perhaps only a paper format, though too few sheets show it": card.suspected_classes,
        "Told from the rest by the signal's filter and overall scale alone, so perhaps only a "
        "setting of the machine": card.classes_by_settings,
    }
    lines = [f"{what}: {some(classes, 30)}." for what, classes in kinds.items() if classes]
    if len(model.revealing_formats.places) and model.reads_pictures:
        lines.append("It does not read sheets of the page formats that gave a label away.")
    if set(model.classes) <= {*model.confounded_classes, *card.unaudited_classes}:
        lines.append("That leaves no class, so this model will never give a finding.")
    elif sheets < _FEW_SHEETS and model.reads_pictures:
        lines.append(
            f"With only {sheets} training sheets, it may not notice one from another machine."
        )
    if not model.seen.images:
        lines.append("It cannot tell which sheets it was trained on, for lack of their .rows.csv.")
    return lines


def model_record(model: Model) -> dict[str, Any]:
    return {
        "classes": list(model.classes),
        "confounded_classes": list(model.confounded_classes),
        "recipe": model.recipe.record(),
        "target": model.target or None,
        "covariates": [one.name for one in model.covariates],
        **{name: value for name, value in asdict(model.card).items() if name not in _INNER},
        "calibrated": model.card.calibrator is not None,
    }


def summary(model: Model, predictions: Sequence[Prediction]) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "predictions": list(map(asdict, predictions)),
        "model": model_record(model),
        "notice": DISCLAIMER,
    }


def csv_rows(
    model: Model, predictions: Sequence[Prediction]
) -> tuple[list[str], list[list[object]]]:
    """Return the header and the rows."""
    shares = (f"p_{label}" for label in model.classes)
    header = [
        "path",
        "label",
        "status",
        "reason",
        *shares,
        "right_in_testing",
        "seen_in_training",
        "format",
        "advice",
        "reading",
        "doubts",
        "assumed",
        "remarks",
    ]
    rows: list[list[object]] = [
        [
            *(one.path, one.label or "", one.status, one.reason or ""),
            *(round(one.probabilities[c], 6) if one.probabilities else "" for c in model.classes),
            "" if one.right_in_testing is None else round(one.right_in_testing, 6),
            "" if one.seen_in_training is None else int(one.seen_in_training),
            FORMAT_VERSION,
            *(text or "" for text in (one.advice, one.reading, one.doubts)),
            *(BETWEEN_PHRASES.join(phrases or ()) for phrases in (one.assumed, one.remarks)),
        ]
        for one in predictions
    ]
    return header, rows


def finding_table(model: Model, findings: Sequence[Prediction]) -> ResultTable:
    rows: list[list[Cell]] = [
        [
            one.label or "",
            *(Number(100 * share, 1) for share in (one.probabilities or {}).values()),
            Number(math.nan if one.right_in_testing is None else 100 * one.right_in_testing, 0),
            one.path
            + " (seen in training)" * bool(one.seen_in_training)
            + " (doubtful reading)" * bool(one.doubts),
        ]
        for one in findings
    ]
    shares = (f"{c}{' format' * (c in model.confounded_classes)} %" for c in model.classes)
    return ResultTable(
        "findings",
        "Findings and probabilities",
        ["Label", *shares, "Right in testing %", "Sheet"],
        rows,
    )
