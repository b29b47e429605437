"""Results on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from ecg2arff.evaluation.results import Sweep
from ecg2arff.reports import tables

from .console import printable, say


def show_sweeps(sweeps: list[Sweep]) -> None:
    for sweep in sweeps:
        say(f"{sweep.title}: {tables.size_sentence(sweep)}")
        say(f"Result: {tables.headline_sentence(sweep)}")
        for step in sweep.steps:
            say(f"{step.name} on {step.fitted_on}: {step.run_by}")
        say()
        show_table(tables.size_table(sweep, with_p_values=False))
        show_table(tables.class_table(sweep))
        show_table(tables.summary_table(sweep))
        for sentence in filter(
            None, [*tables.leak_sentences(sweep), tables.choice_sentence(sweep)]
        ):
            say(sentence)
        say()
    if len(sweeps) > 1:
        show_table(tables.comparison_table(sweeps))


def show_table(result: tables.ResultTable) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for heading, is_numeric in zip(result.header, result.numeric_columns, strict=True):
        # Two-line headings fit six scores into 80 columns.
        above, _, below = heading.removesuffix(" %").rpartition(" ")
        unit = " %" if heading.endswith(" %") else ""
        table.add_column(
            f"{above}\n{below}{unit}".strip(), justify="right" if is_numeric else "left"
        )
    for row in result.rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    say(". ".join(filter(None, [result.caption, result.context.get("Scored by")])))
    # Wider than any table, since squeezing one would cut digits off.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
    say()
