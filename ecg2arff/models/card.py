"""What a model carries of its own evaluation, so that every answer can be weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..evaluation.no_trace import CONFOUNDED_AUC, Shortcuts
from ..evaluation.results import Strictness
from ..evaluation.statistics.calibration import Calibration, Calibrator
from ..evaluation.statistics.metrics import MAIN_METRICS, Scores
from ..evaluation.study import Study
from ..extractors.catalogue import angles_among, columns_named
from ..modelfiles.container import ModelContent
from ..modelfiles.familiarity import Familiarity
from ..sheets.facts import Facts
from ..sheets.page_formats import RevealingFormats, common_kinds, is_of_kinds
from ..tables.overlap import KnownSheets
from ..tables.table import Table

_BANDS, _LEAST_SHEETS = (0.5, 0.7, 0.9), 10
# Above this share of sheets without a visible trace, lacking one marks no picture out.
_TRACELESS = 0.02


@dataclass(frozen=True)
class Card:
    """`scores` are strict, or absent. `precision` is by class, then by band of probability.

    Without the sheets' facts no class can be cleared of being a page format. Then the `unaudited`
    ones are those that the features tell from the rest as well as a confounded class would be.
    """

    method: str
    dataset: str
    synthetic_sheets: bool
    scored_by: str
    scores: dict[str, float]
    precision: dict[str, list[float | None]]
    no_trace_accuracy: float | None
    suspected_classes: tuple[str, ...]
    unaudited_classes: tuple[str, ...]
    expects_traces: bool
    usual_gaps: int = 0  # few training rows lacked more features than this
    tested_formats: list[list[float]] | None = None  # if it also answers for other formats
    calibrator: Calibrator | None = None  # from the strict test, so models of 0.2.0 lack it
    classes_by_settings: tuple[str, ...] = ()  # which filter and scale alone tell from the rest

    @classmethod
    def of(
        cls,
        method: str,
        study: Study,
        scored_by: str,
        strictness: Strictness,
        scores: Scores | None,
        calibration: Calibration | None,
        shortcuts: Shortcuts | None,
        repeats: int = 1,
    ) -> "Card":
        table, strict = study.table, scores if strictness.protocol == "strict" else None
        facts = [
            origin.facts
            for origin in table.origins.take(np.flatnonzero(~study.is_held))
            if origin.facts
        ]
        sees_no_paper = table.provenance and not table.provenance.recipe.reads_pictures
        return cls(
            method,
            table.provenance.source if table.provenance else table.name,
            table.from_synthetic_sheets,
            scored_by,
            {name: strict.estimate(name).mean for name in MAIN_METRICS} if strict else {},
            _precisions(strict, table.classes, repeats) if strict else {},
            shortcuts.scores.estimate("accuracy").mean if shortcuts else None,
            shortcuts.suspected if shortcuts else (),
            () if shortcuts else _separable(scores, table.classes),
            sum(not one.inkprint for one in facts) <= _TRACELESS * len(facts),
            int(np.quantile(np.isnan(table.X).sum(axis=1), 0.9)),
            common_kinds(facts, _LEAST_SHEETS) if sees_no_paper else None,
            calibration.calibrator if strict and calibration else None,
            shortcuts.confounded_by_settings if shortcuts else (),
        )

    def calibrated(self, shares: np.ndarray) -> np.ndarray:
        return self.calibrator(shares) if self.calibrator else shares

    def right_in_testing(
        self, label: str, probability: float, facts: Facts | None = None
    ) -> float | None:
        """Return how often this answer was right at about this probability, if that is known."""
        if self.tested_formats is not None and not (
            facts and is_of_kinds(facts, self.tested_formats)
        ):
            return None
        bands = self.precision.get(label)
        return bands[np.digitize(probability, _BANDS)] if bands else None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Card":
        """Raises LookupError, TypeError or ValueError if it is damaged."""
        scores, baseline = record["scores"], record["no_trace_accuracy"]
        formats, fit = record.get("tested_formats"), record.get("calibrator")
        return cls(
            str(record["method"]),
            str(record["dataset"]),
            bool(record["synthetic_sheets"]),
            str(record["scored_by"]),
            {name: float(scores[name]) for name in (MAIN_METRICS if scores else ())},
            {
                label: [
                    None if bands[i] is None else float(bands[i]) for i in range(len(_BANDS) + 1)
                ]
                for label, bands in record["precision"].items()
            },
            None if baseline is None else float(baseline),
            tuple(map(str, record["suspected_classes"])),
            tuple(map(str, record["unaudited_classes"])),
            bool(record["expects_traces"]),
            int(record.get("usual_gaps", 0)),
            None if formats is None else [list(map(float, place)) for place in formats],
            fit and Calibrator(float(fit[0]), tuple(map(float, fit[1]))),
            tuple(map(str, record.get("classes_by_settings", ()))),
        )


def _precisions(
    scores: Scores, classes: Sequence[str], repeats: int
) -> dict[str, list[float | None]]:
    truth, shares = np.concatenate(scores.truths), np.concatenate(scores.probabilities)
    called, bands = shares.argmax(axis=1), np.digitize(shares.max(axis=1), _BANDS)

    def precision(label: int, band: int) -> float | None:
        hits = truth[(called == label) & (bands == band)] == label
        return float(hits.mean()) if len(hits) >= _LEAST_SHEETS * repeats else None

    return {
        name: [precision(label, band) for band in range(len(_BANDS) + 1)]
        for label, name in enumerate(classes)
    }


def _separable(scores: Scores | None, classes: Sequence[str]) -> tuple[str, ...]:
    if scores is None:
        return tuple(classes)
    aucs = (scores.class_estimate("auc", index).mean for index in range(len(classes)))
    return tuple(label for label, auc in zip(classes, aucs, strict=True) if auc >= CONFOUNDED_AUC)


def content_learned_from(
    table: Table, shortcuts: Shortcuts | None, unseen: np.ndarray | None
) -> ModelContent:
    """`table` has the training rows; `unseen` others, if a tuned net has drawn those together."""
    assert table.provenance
    recipe = table.provenance.recipe
    names = [attribute.name for attribute in table.attributes]
    measured = {at: one.slight for at, one in enumerate(columns_named(names)) if one.is_measurement}
    return ModelContent(
        recipe=recipe,
        classes=table.classes,
        plans=table.provenance.classes,
        target=table.provenance.target,
        seen=KnownSheets.of(table.origins),
        familiarity=Familiarity.of(
            table.X, table.y, table.origins.groups, unseen, measured, angles_among(names)
        ),
        confounded_classes=shortcuts.confounded_by_page if shortcuts else (),
        revealing_formats=shortcuts.revealing_formats(table.origins)
        if shortcuts
        else RevealingFormats.none(),
    )
