"""What a model may say of a sheet: a finding, or why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ..errors import NotDigitisedError, some
from ..sheets.inkprint import are_turned
from ..signals.verdict import NO_TRACES, Verdict
from ..tables.origins import Origin
from .model import Model

Status = Literal[
    "finding",
    "paper_format",
    "unaudited",
    "unfamiliar",
    "not_ecg",
    "poor_signal",
    "incomplete",
    "unreadable",
]
_MOST_GAPS = 75  # three leads' measurements and those that need them, beyond what was usual
_SMALL = 600  # pixels along the longer side


class Refusal(NamedTuple):
    """The likeliest cause, and what to do. Neither names a class, as a finding would."""

    status: Status
    reason: str
    advice: str


_ANOTHER_MODEL = (
    "Another photo will not help. It needs a model trained on sheets from this machine."
)
_NO_TRACE = Refusal(
    "not_ecg",
    "No ECG trace was found in this picture.",
    "Photograph or scan the whole sheet, flat and in good light.",
)
_MIRRORED = Refusal(
    "unfamiliar",
    "The sheet seems to be mirrored or upside down.",
    "Use a picture in which its print reads normally.",
)
_TOO_SMALL = Refusal(
    "unfamiliar",
    "The picture is probably too small to show the trace well.",
    "Use the original scan or photo, at full size.",
)
_FOREIGN = Refusal(
    "unfamiliar",
    "The sheet is probably from another kind of ECG machine than those the model learned from.",
    "If the picture shows all of the sheet, it needs a model trained on sheets from this machine.",
)
_GAPS = Refusal(
    "poor_signal",
    "Too many leads are missing or unclear for the heart to be measured.",
    "Use a sharper picture of the whole sheet, or a recording with all twelve leads.",
)
_UNDIGITISED = _GAPS._replace(
    advice="Use a flat, sharp picture of a whole twelve-lead sheet, or the machine's signal file."
)
_UNLIKE = Refusal(
    "unfamiliar",
    "Its measurements are unlike those of any ECG that the model learned from.",
    "It may show a condition that is none of the model's classes, or have swapped electrodes.",
)
_PAPER_FORMAT = Refusal(
    "paper_format",
    "In training, sheets that look like this nearly all had one label, so an answer would be about "
    "the paper and not the heart.",
    _ANOTHER_MODEL,
)
_UNAUDITED = Refusal(
    "unaudited",
    "The model could not be checked for whether it knows such sheets by their paper alone.",
    "Have it trained again, on a fresh extract with its .rows.csv.",
)


@dataclass(frozen=True)
class Prediction:
    """Only a finding has a `label` and `probabilities`; anything else has a `reason` and `advice`.

    The label is the answer that was tested. Calibration can make a commoner class the likelier.
    `right_in_testing` is how often this label was right, at about this probability.
    `seen_in_training` is None where that is unknown. If a signal was read, `reading` is its
    verdict, with its `doubts`, what was `assumed`, and `remarks` on what could be measured.
    """

    path: str
    status: Status
    label: str | None = None
    reason: str | None = None
    probabilities: dict[str, float] | None = None
    right_in_testing: float | None = None
    seen_in_training: bool | None = None
    advice: str | None = None
    reading: str | None = None
    doubts: str | None = None
    assumed: list[str] | None = None
    remarks: list[str] | None = None

    def with_verdict(self, verdict: Verdict | None) -> "Prediction":
        if verdict is None:
            return self
        assumed, remarks = list(verdict.assumed), list(verdict.remarks)
        return replace(
            self, reading=verdict.status, doubts=verdict.reason, assumed=assumed, remarks=remarks
        )


def answers(model: Model, X: np.ndarray, origins: Sequence[Origin]) -> list[Prediction]:
    """Judge the sheets whose features are in `X`, and whose covariates their origins have."""
    strangeness, neighbours = model.familiarity.compare(X)
    prints = [b"" if o.facts and o.facts.is_signal else o.inkprint for o in origins]
    is_turned = are_turned(prints, model.seen.prints)
    is_sparse = np.isnan(X).sum(axis=1) > model.card.usual_gaps + _MOST_GAPS
    is_seen = model.seen.includes(origins).tolist() if model.seen.images else [None] * len(origins)
    covariates, faults = zip(*(covariates_of(model, origin) for origin in origins), strict=True)
    all_shares, predictions = model.probabilities(X, np.array(covariates)), []
    for row, (origin, shares) in enumerate(zip(origins, all_shares, strict=True)):
        label, path, seen = model.classes[shares.argmax()], origin.path, is_seen[row]
        unfit = _GAPS if is_sparse[row] else None
        unfit = unfit or _unfit(model, origin, strangeness[row], is_turned[row]) or faults[row]
        if refusal := unfit or _withheld(model, origin, label, neighbours[row]):
            predictions.append(Prediction(path, **refusal._asdict(), seen_in_training=seen))
        else:
            by_class = dict(zip(model.classes, model.card.calibrated(shares).tolist(), strict=True))
            worth = None if seen else model.card.right_in_testing(label, shares.max(), origin.facts)
            predictions.append(Prediction(path, "finding", label, None, by_class, worth, seen))
    return [one.with_verdict(o.verdict) for one, o in zip(predictions, origins, strict=True)]


def undigitised(path: str, error: NotDigitisedError) -> Prediction:
    is_blank = str(error).endswith(NO_TRACES)
    refusal = _NO_TRACE if is_blank else _UNDIGITISED._replace(reason=f"The sheet was {error}.")
    return Prediction(path, **refusal._asdict()).with_verdict(Verdict(*error.args))


def covariates_of(model: Model, origin: Origin) -> tuple[np.ndarray, Refusal | None]:
    """Return their values, or zeros and why they cannot be used."""
    try:
        values = [one.usable_value(origin.columns.get(one.name, "")) for one in model.covariates]
        return np.array(values), None
    except ValueError as error:
        names = some((one.name for one in model.covariates), 10)
        reason = f"The patient's {error}."
        return np.zeros(len(model.covariates)), Refusal(
            "incomplete", reason, f"The model needs {names}."
        )


def _unfit(model: Model, origin: Origin, strangeness: float, is_turned: bool) -> Refusal | None:
    is_small = origin.facts is not None and 0 < max(origin.facts.file[:2]) < _SMALL
    if not model.reads_pictures:
        return None if strangeness <= 1 else _UNLIKE
    if model.card.expects_traces and not origin.inkprint:
        return _NO_TRACE
    if is_turned:
        return _MIRRORED
    if not strangeness <= 1:
        return _TOO_SMALL if is_small and model.card.expects_traces else _FOREIGN
    return None


def _withheld(model: Model, origin: Origin, label: str, neighbours: np.ndarray) -> Refusal | None:
    """A sheet among those of a confounded class has their format, whatever it is classified as."""
    if label in model.confounded_classes:
        return _PAPER_FORMAT
    classes = model.familiarity.classes[neighbours]
    company = [c for i, c in enumerate(model.classes) if (classes == i).mean() > 0.5]
    is_revealed = set(company) & set(model.confounded_classes) or model.revealing_formats.include(
        origin.facts, neighbours
    )
    if is_revealed and model.reads_pictures:  # measurements do not show the paper
        return _PAPER_FORMAT
    return _UNAUDITED if label in model.card.unaudited_classes else None
