"""Results on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from ecg2arff.evaluation.results import Sweep
from ecg2arff.reports import sweep_sentences as sentences
from ecg2arff.reports import sweep_tables
from ecg2arff.reports.importance import importance_sentence
from ecg2arff.reports.subgroups import subgroup_table
from ecg2arff.reports.tables import ResultTable
from ecg2arff.text import printable

from .console import say


def show_sweeps(sweeps: list[Sweep]) -> None:
    for sweep in sweeps:
        say(f"{sweep.title}: {sentences.size(sweep)}")
        say(f"Result: {sentences.headline(sweep)}")
        for sentence in filter(
            None, [sentences.without_confounds(sweep), sentences.no_trace(sweep)]
        ):
            say(sentence)
        for step in sweep.steps:
            say(f"{step.name} on {step.fitted_on}: {step.run_by}")
        say()
        if sweep.subgroups:
            show_table(subgroup_table(sweep, narrow=True))
        show_table(sweep_tables.candidate_table(sweep, narrow=True))
        show_table(sweep_tables.class_table(sweep, narrow=True))
        show_table(sweep_tables.summary_table(sweep, narrow=True))
        for sentence in filter(
            None, [*sentences.warnings(sweep), sentences.choice(sweep), importance_sentence(sweep)]
        ):
            say(sentence)
        say()
    if len(sweeps) > 1:
        show_table(sweep_tables.comparison_table(sweeps))


def show_table(result: ResultTable) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for heading, is_numeric in zip(result.header, result.numeric_columns, strict=True):
        # Two-line headings fit six scores into 80 columns.
        above, _, below = heading.removesuffix(" %").rpartition(" ")
        unit = " %" if heading.endswith(" %") else ""
        table.add_column(
            printable(above) + "\n" * bool(above) + printable(below) + unit,
            justify="right" if is_numeric else "left",
        )
    for row in result.rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    say(". ".join(filter(None, [result.caption, result.context.get("Scored by")])))
    # Wider than any table, since squeezing one would cut digits off.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
    say()
