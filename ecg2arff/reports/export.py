"""The files beside a report: tables as CSV, LaTeX and Word, and plots with their captions."""

import base64
import math
import platform
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm, Pt
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..csvfiles import write_csv
from ..files import atomic_path, write_text
from ..text import printable
from .kinds import CAPTIONS, PLOTS, TABLES, WORD
from .plots import Plot
from .tables import DASH, Cell, Number, ResultTable

_MOST_WORD_COLUMNS = 63  # Word's own limit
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
        DASH: "--",
        # After a line break these would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
)


def write_exhibits(
    tables: Collection[ResultTable], plots: Collection[Plot], folder: Path, suffix: str = ""
) -> None:
    for table in tables:
        write_table(table, folder / TABLES, suffix)
    for plot in plots:
        plot.save(folder / PLOTS, suffix)
    if tables:
        _write_word(tables, folder / TABLES / f"{WORD}{suffix}.docx")
    if plots:
        captions = "".join(f"{plot.name}{suffix}: {plot.caption}\n" for plot in plots)
        write_text(folder / PLOTS / f"{CAPTIONS}{suffix}.txt", captions)


def _write_word(tables: Iterable[ResultTable], path: Path) -> None:
    document = docx.Document()
    page = document.sections[0]
    page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, Mm(297), Mm(210)
    page.left_margin = page.right_margin = Mm(20)
    document.styles["Normal"].font.size = Pt(9)
    for table in tables:
        if len(table.header) > _MOST_WORD_COLUMNS:
            document.add_paragraph(printable(f"Too wide for Word; see {table.name}.csv."))
            continue
        document.add_paragraph(printable(table.full_caption)).paragraph_format.keep_with_next = True
        lines: list[Sequence[Cell]] = [table.header, *table.shown_rows]
        made = document.add_table(len(lines), len(table.header), "Table Grid")
        for row, line in zip(made.rows, lines, strict=True):
            for cell, text, is_numeric in zip(row.cells, line, table.numeric_columns, strict=True):
                (paragraph,) = cell.paragraphs
                paragraph.add_run(printable(str(text))).bold = line is table.header or None
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_numeric else None
        document.add_paragraph()
    with atomic_path(path) as scratch:
        document.save(str(scratch))


def write_table(table: ResultTable, folder: Path, suffix: str = "") -> list[Path]:
    csv_path, latex_path = (folder / f"{table.name}{suffix}.{kind}" for kind in ("csv", "tex"))
    _write_csv(table, csv_path)
    write_text(latex_path, latex(table))
    return [csv_path, latex_path]


def _write_csv(table: ResultTable, path: Path) -> None:
    """Numbers are rounded as shown, and stay numbers: a deviation or an interval gets columns."""
    columns: list[tuple[str, list[object]]] = [
        (name, [text] * len(table.rows)) for name, text in table.context.items()
    ]
    for name, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        columns.append(
            (name or "Scored by", [_value(c) if isinstance(c, Number) else c for c in cells])
        )
        for part in ("std", "low", "high"):
            values = [
                _rounded(getattr(c, part), c.digits) if isinstance(c, Number) else "" for c in cells
            ]
            if any(value != "" for value in values):
                columns.append((f"{name} {part}", values))
    write_csv(
        path, [name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True)
    )


def _value(cell: Number) -> object:
    return (
        f"{cell.value:.3g}"
        if cell.is_p and cell.value < 1e-3
        else _rounded(cell.value, cell.digits)
    )


def _rounded(value: float, digits: int) -> object:
    if math.isnan(value):
        return ""
    return round(float(value), digits) + 0.0 if digits else round(value)  # + 0.0 ends a -0.0


def latex(table: ResultTable) -> str:
    def line(cells: list[Cell] | list[str]) -> str:
        return " & ".join(str(cell).translate(_LATEX_SPELLING) for cell in cells) + r" \\"

    caption = table.full_caption.translate(_LATEX_SPELLING)
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.numeric_columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{caption}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.shown_rows),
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
