"""Results for programs: the JSON summary, the per-fold CSV and the Experimenter's ARFF."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..csvfiles import write_records
from ..evaluation.results import Evaluation, Sweep, against_first
from ..evaluation.settings import Candidate
from ..evaluation.statistics.intervals import Difference
from ..evaluation.statistics.metrics import CLASS_METRICS, MAIN_METRICS, METRICS
from ..files import fingerprint
from ..tables.history import History
from ..tables.schema import Attribute
from ..tables.table import Table
from ..version import __version__
from .calibration import calibration_record
from .importance import importance_record
from .no_trace import headline_record, shortcut_record
from .subgroups import subgroup_records
from .tested_rows import TestedRows

FORMAT_VERSION = 1
_WEKA_NAMES = {"precision": "IR_precision", "f1": "F_measure"}


def summary(sweeps: list[Sweep], command: str | None = None) -> dict[str, Any]:
    """Return the content of results.json. The run is strict only if every headline is."""
    protocols = {sweep.protocol for sweep in sweeps}
    return {
        "format": FORMAT_VERSION,
        "protocol": protocols.pop() if len(protocols) == 1 else "mixed",
        "synthetic_sheets": any(sweep.synthetic_sheets for sweep in sweeps),
        "headline": headline_record(sweeps[0].figures),
        "subgroups": subgroup_records(sweeps[0]),
        "results": [record for sweep in sweeps for record in sweep.results],
        "datasets": [
            _dataset(sweep) | {"against_first": _difference_record(against_first(sweep, sweeps))}
            for sweep in sweeps
        ],
        "command": command,
        "settings": sweeps[0].settings.record(),
        "versions": sweeps[0].versions,
        "key": key(sweeps),
    }


def key(sweeps: list[Sweep]) -> str:
    """Return a digest that is equal for runs with equal results."""
    return fingerprint([sweep.key for sweep in sweeps])


def _dataset(sweep: Sweep) -> dict[str, Any]:
    return {
        "dataset": sweep.dataset,
        "protocol": sweep.protocol,
        "leaks": list(sweep.headline.strictness.leaks),
        "headline": headline_record(sweep.figures),
        "without_confounds": headline_record(sweep.figures_without_confounds),
        "subgroups": subgroup_records(sweep),
        "class_attribute": sweep.class_attribute,
        "target": sweep.target or None,
        "patients": sweep.patients or None,
        "recordings": sweep.recordings,
        "classes": sweep.class_counts,
        "features": sweep.features,
        "features_used": sweep.headline.features,
        "steps": [step._asdict() for step in sweep.steps],
        f"best_{sweep.compares}": sweep.cv.best,
        f"chosen_{sweep.compares}": sweep.chosen,
        **(
            _candidates(sweep)
            if sweep.settings.classifiers
            else {"recommended_trees": sweep.cv.recommended}
        ),
        "calibration": calibration_record(sweep.calibration),
        "importance": importance_record(sweep),
        "majority_accuracy": sweep.headline.baseline.estimate("accuracy").mean,
        "holdout": sweep.record(sweep.held_out) if sweep.held_out else None,
        **shortcut_record(sweep.shortcuts),
        "no_trace_on_same_splits": {m: same.estimate(m).mean for m in MAIN_METRICS}
        if (same := sweep.headline.no_trace)
        else None,
    }


def _candidates(sweep: Sweep) -> dict[str, Any]:
    headline = sweep.headline
    return {
        "comparisons": [
            {"first": first, "second": second, "p": headline.p_value(first, second)}
            | _difference_record(headline.difference(first, second))
            for first, second in itertools.combinations(headline.scores, 2)
        ],
        "cross_validation": sweep.records(sweep.cv),
        "holdout_results": sweep.records(sweep.held_out) if sweep.held_out else None,
        "test_rows": len(headline.splits[0].test) if sweep.test_file else None,
        "test_rows_left_out": sweep.test_file.left_out if sweep.test_file else None,
    }


def _difference_record(difference: Difference | None) -> dict[str, Any]:
    keys = "difference", "difference_interval", "p_adjusted"
    if difference is None:
        return dict.fromkeys(keys)
    (value, *ends), p = difference
    return dict(zip(keys, (value, ends, p), strict=True))


def write_folds(sweeps: list[Sweep], path: Path) -> None:
    write_records(path, [record for sweep in sweeps for record in _fold_records(sweep)])


def write_predictions(sweeps: list[Sweep], path: Path) -> None:
    """The chosen candidate's answers, for the headline's rows first."""
    records = [
        record
        for sweep in sweeps
        for one in sweep.evaluations
        for record in tested_rows(sweep, one).records(
            dataset=sweep.title, scored_on=sweep.scored_on(one), protocol=one.strictness.protocol
        )
    ]
    write_records(path, records)


def tested_rows(sweep: Sweep, evaluation: Evaluation) -> TestedRows:
    return TestedRows.of(
        evaluation.origins, sweep.classes, evaluation.splits, evaluation.scores[sweep.chosen]
    )


def _fold_records(sweep: Sweep) -> Iterator[dict[str, object]]:
    for candidate, scores in sweep.cv.scores.items():
        classes = scores.tested_classes
        for index, split in enumerate(sweep.cv.splits):
            yield {
                "dataset": sweep.title,
                "protocol": sweep.cv.strictness.protocol,
                "engine": sweep.settings.engine,
                sweep.compares: candidate,
                "run": split.run,
                "fold": split.fold,
                **({"left_out": split.name} if split.name else {}),
                "train_rows": len(split.train),
                "test_rows": len(split.test),
                **{
                    metric: float(scores.by_fold[metric][index])
                    for metric in METRICS + sweep.extra_metrics
                },
                **{
                    f"{metric}_{sweep.classes[c]}": float(scores.by_class[metric][index, c])
                    for c in classes
                    for metric in CLASS_METRICS + sweep.extra_metrics
                },
                "format": FORMAT_VERSION,
            }


def experimenter_table(sweeps: list[Sweep]) -> Table:
    """Return the folds under the column names that the Experimenter's Analyse tab looks for."""
    rows = [
        {
            # The protocol comes first, since Weka cuts the end off.
            "Key_Dataset": f"[{sweep.cv.strictness.protocol}] {sweep.title}",
            "Key_Run": str(split.run),
            "Key_Fold": str(split.fold),
            **_scheme(sweep, candidate),
            "Key_Scheme_version_ID": __version__,
            # Without these two, the corrected t-test silently becomes a plain one.
            "Number_of_training_instances": len(split.train),
            "Number_of_testing_instances": len(split.test),
            "Percent_correct": 100 * scores.by_fold["accuracy"][index],
            "Kappa_statistic": scores.by_fold["kappa"][index],
            # Not Weka's True_positive_rate and the like, which describe the first class only.
            "Macro_avg_true_positive_rate": scores.by_fold["sensitivity"][index],
            "Macro_avg_true_negative_rate": scores.by_fold["specificity"][index],
            "Macro_avg_area_under_ROC": scores.by_fold["auc"][index],
            **{
                f"Macro_avg_{_WEKA_NAMES[m]}": scores.by_fold[m][index] for m in sweep.extra_metrics
            },
        }
        for sweep in sweeps
        for candidate, scores in sweep.cv.scores.items()
        for index, split in enumerate(sweep.cv.splits)
    ]
    attributes, columns = [], []
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name.startswith("Key_"):
            codes = {label: code for code, label in enumerate(dict.fromkeys(values))}
            attributes.append(Attribute(name, "nominal", tuple(map(str, codes))))
            values = [codes[label] for label in values]
        else:
            attributes.append(Attribute(name))
        columns.append(np.array(values, np.float64))
    X = np.column_stack(columns[:-1])
    return Table(
        History("ecg2arff-results"), tuple(attributes[:-1]), X, attributes[-1], columns[-1]
    )


def _scheme(sweep: Sweep, candidate: Candidate) -> dict[str, str]:
    line = f"RandomForest -I {candidate}" if isinstance(candidate, int) else candidate
    name, _, options = line.partition(" ")
    engine = "" if name.startswith("weka.") else f"{sweep.settings.engine}."
    return {"Key_Scheme": engine + name, "Key_Scheme_options": options or "-"}
