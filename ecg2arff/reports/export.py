"""The files beside a report: tables as CSV and LaTeX, and plots."""

import base64
import math
import platform
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..csvfiles import write_csv
from ..files import write_text
from .kinds import PLOTS, TABLES
from .plots import Plot
from .tables import Cell, Number, ResultTable

_LATEX_SPELLING = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {chr(code): " " for code in range(32)}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        # After a line break these would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
)


def write_exhibits(
    tables: Iterable[ResultTable], plots: Iterable[Plot], folder: Path, suffix: str = ""
) -> None:
    for table in tables:
        write_table(table, folder / TABLES, suffix)
    for plot in plots:
        plot.save(folder / PLOTS, suffix)


def write_table(table: ResultTable, folder: Path, suffix: str = "") -> list[Path]:
    csv_path, latex_path = (folder / f"{table.name}{suffix}.{kind}" for kind in ("csv", "tex"))
    _write_csv(table, csv_path)
    write_text(latex_path, latex(table))
    return [csv_path, latex_path]


def _write_csv(table: ResultTable, path: Path) -> None:
    """Numbers stay numbers: a deviation or an interval gets columns of its own."""
    columns: list[tuple[str, list[object]]] = [
        (name, [text] * len(table.rows)) for name, text in table.context.items()
    ]
    for name, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        columns.append(
            (name or "Scored by", [_value(c) if isinstance(c, Number) else c for c in cells])
        )
        for part in ("std", "low", "high"):
            values = [_plain(getattr(c, part, math.nan)) for c in cells]
            if any(value != "" for value in values):
                columns.append((f"{name} {part}", values))
    write_csv(
        path, [name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True)
    )


def _value(cell: Number) -> object:
    return f"{cell.value:.3g}" if cell.is_p and cell.value < 1e-3 else _plain(cell.value)


def _plain(value: float) -> object:
    if math.isnan(value):
        return ""
    return int(value) if value == int(value) else round(float(value), 6)


def latex(table: ResultTable) -> str:
    def line(cells: list[Cell] | list[str]) -> str:
        return " & ".join(str(cell).translate(_LATEX_SPELLING) for cell in cells) + r" \\"

    caption = ". ".join([table.caption, *table.context.values()]).translate(_LATEX_SPELLING)
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.numeric_columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{caption}.}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.get_template(template).render(python=platform.python_version(), **values)
    write_text(path, page)
