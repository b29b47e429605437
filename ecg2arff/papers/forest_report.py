"""The reproduced figures beside the published ones."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..evaluation.results import Evaluation, Sweep
from ..files import write_text
from ..reports.export import write_table
from ..reports.pages import write_page
from ..reports.tables import Cell, Number, ResultTable
from .forest import Experiment, folder_name

FORMAT_VERSION = 1
_METRICS = ("accuracy", "balanced_accuracy")
_NAMING = ["Net", "Classes", "Approach"]


def tables(experiments: list[Experiment]) -> list[ResultTable]:
    def table(name: str, caption: str, header: list[str], rows: list[list[Number]]) -> ResultTable:
        named: list[list[Cell]] = [
            [e.net, Number(e.classes, 0), e.approach, *row]
            for e, row in zip(experiments, rows, strict=True)
        ]
        return ResultTable(name, caption, [*_NAMING, *header], named)

    return [
        table(
            "accuracy",
            "Accuracy: cross-validated, except that strict B is scored on the held-out 25%",
            [
                "Published %",
                "Paper protocol %",
                "Paper balanced %",
                "Strict %",
                "Strict balanced %",
            ],
            [
                [Number(e.published.cv, 2), *_percent(e.paper, e.paper.cv), *_percent(e.strict)]
                for e in experiments
            ],
        ),
        table(
            "holdout",
            "The paper protocol's forest on its held-out 25%",
            ["Published %", "Paper protocol %", "Paper balanced %"],
            [
                [Number(e.published.holdout or math.nan, 2), *_percent(e.paper, e.paper.held_out)]
                for e in experiments
            ],
        ),
        table(
            "features",
            "Features and trees",
            [
                "Published features",
                "Paper features",
                "Strict features",
                "Paper trees",
                "Strict trees",
            ],
            [
                [
                    Number(size, 0)
                    for size in (
                        e.published.features,
                        e.paper.features,
                        e.strict.features,
                        e.paper.chosen,
                        e.strict.chosen,
                    )
                ]
                for e in experiments
            ],
        ),
    ]


def method(experiments: list[Experiment]) -> str:
    sweep = experiments[0].strict
    settings = sweep.settings
    return (
        f"{sum(sweep.class_counts.values()):,} sheets; "
        f"{settings.folds} folds x {settings.repeats}; "
        f"{settings.trees[0]} to {settings.trees[-1]} trees; {settings.engine} engine; "
        f"seed {settings.seed}."
    )


def summary(experiments: list[Experiment], command: str | None) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "command": command,
        "experiments": [
            {
                "net": e.net,
                "classes": e.classes,
                "approach": e.approach,
                "published_percent": asdict(e.published),
                "paper": _scores(e.paper, e.paper.cv),
                "paper_holdout": _scores(e.paper, e.paper.held_out),
                "strict": _scores(e.strict),
            }
            for e in experiments
        ],
    }


def write_reproduction(
    experiments: list[Experiment], folder: Path, command: str | None
) -> list[Path]:
    page, summary_file, table_folder = (
        folder / n for n in ("report.html", "reproduction.json", "tables")
    )
    write_text(summary_file, json.dumps(summary(experiments, command), indent=2) + "\n")
    side_by_side = tables(experiments)
    for table in side_by_side:
        write_table(table, table_folder)
    write_page(
        page,
        "reproduction.html",
        tables=side_by_side,
        folders=[folder_name(e.net, e.classes, e.approach) for e in experiments],
        method=method(experiments),
        command=command,
        versions=experiments[0].strict.versions,
    )
    return [page, summary_file, table_folder]


def _scores(sweep: Sweep, evaluation: Evaluation | None = None) -> dict[str, Any]:
    """Return the chosen forest's record, from the headline unless told otherwise."""
    records = sweep.records(evaluation or sweep.headline)
    record = next(record for record in records if record["trees"] == sweep.chosen)
    return record | {"features": sweep.features}


def _percent(sweep: Sweep, evaluation: Evaluation | None = None) -> list[Number]:
    record = _scores(sweep, evaluation)
    return [Number(100 * record[metric], 1) for metric in _METRICS]
