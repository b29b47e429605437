"""Results on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from ecg2arff.evaluation.results import Sweep
from ecg2arff.reports.tables import TextTable, class_table, size_table

from .console import printable, say


def show_sweep(sweep: Sweep) -> None:
    say(f"{sweep.title}: {sum(sweep.class_counts.values()):,} rows x {sweep.features:,} features")
    say(sweep.method)
    if sweep.caveat:
        say(f"Not strict: {sweep.caveat}")
    show_table(size_table(sweep))
    show_table(class_table(sweep, max(sweep.scores)))
    say()


def show_table(text: TextTable) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for position, heading in enumerate(text.header):
        # Two-line headings fit six scores into 80 columns.
        above, _, below = heading.removesuffix(" %").rpartition(" ")
        unit = " %" if heading.endswith(" %") else ""
        table.add_column(f"{above}\n{below}{unit}".strip(), justify="right" if position else "left")
    for row in text.rows:
        table.add_row(*map(printable, row))
    say()
    say(text.caption)
    # Wider than any table, since squeezing one would cut digits off.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
