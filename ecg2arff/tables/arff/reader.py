"""Reading, by Weka's rules."""

import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from ...errors import FormatError, count
from ...text import decoded
from ..history import History
from ..schema import Attribute
from ..table import Table
from .header import Header, parse_header
from .syntax import (
    CLOSE,
    MISSING,
    OPEN,
    ArffSyntaxError,
    Token,
    parse_date,
    parse_number,
    shown,
    split_weight,
    tokenize,
)

MAX_SPARSE_CELLS = 100_000_000
_MANY_NUMBERS = 100  # pay for a call of NumPy's parser
# Most of a feature file, which needs no tokenizer.
_LEADING_NUMBERS = re.compile(r"(?:[-+.0-9eE?]++,)*+")


def read_header(path: Path) -> Header:
    with _open(path) as lines:
        return parse_header(lines)


def read_table(path: Path) -> Table:
    with _open(path) as lines:
        header = parse_header(lines)
        width = len(header.attributes)
        rows = _Rows(header.attributes, partial(_check_dense_size, path, width))
        with np.errstate(over="ignore"):  # to infinity, which a study refuses by name
            values = np.fromiter(
                (row for row in map(rows.read, lines) if row is not None),
                np.dtype((header.dtype, (width,))),
            )
    *attributes, class_attribute = rows.attributes_with_strings()
    weights = np.array(rows.weights)
    return Table(
        History.parse(header.relation),
        tuple(attributes),
        np.ascontiguousarray(values[:, :-1]),
        class_attribute,
        values[:, -1].astype(np.float64),
        weights=weights if (weights != 1).any() else None,
        sparse=rows.sparse_rows == len(values) > 0,
        provenance=header.provenance,
    )


def _check_dense_size(path: Path, attributes: int) -> None:
    """A sparse file may be a thousandth of the size of its table."""
    with _open(path) as lines:
        rows = sum(line.lstrip().startswith("{") for line in lines)
    if rows * attributes > MAX_SPARSE_CELLS:
        raise FormatError(
            f"{path} has {rows:,} sparse rows of {attributes:,} attributes, over the limit of "
            f"{MAX_SPARSE_CELLS:,} values; remove attributes or rows in Weka"
        )


class _Lines:
    """Counts the lines, for error messages."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.number = 0

    def __iter__(self) -> Iterator[str]:
        for line in self._file:
            self.number += 1
            yield line if line.isascii() else decoded(line.encode("latin-1"))


@contextmanager
def _open(path: Path) -> Iterator[_Lines]:
    if path.suffix in (".model", ".safetensors"):
        raise FormatError(f"{path} is a model, where an ARFF file is needed")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="latin-1") as file:  # one letter a byte, until it is decoded
        lines = _Lines(file)
        try:
            yield lines
        except ArffSyntaxError as error:
            raise FormatError(f"{path}, line {max(lines.number, 1)}: {error}") from None
        except UnicodeDecodeError:
            raise FormatError(
                f"{path} is UTF-16, which Weka cannot read; save it as UTF-8"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise FormatError(f"{path} is not a whole gzip file") from None


class _Rows:
    """Turns lines into values, and keeps their weights and strings."""

    def __init__(
        self, attributes: tuple[Attribute, ...], on_first_sparse_row: Callable[[], None]
    ) -> None:
        self._attributes, self._on_first_sparse_row = attributes, on_first_sparse_row
        self._codes = [{label: code for code, label in enumerate(a.labels)} for a in attributes]
        self._strings: list[dict[str, int]] = [{} for _ in attributes]
        self._first_numeric = len(
            list(itertools.takewhile(lambda a: a.kind == "numeric", attributes))
        )
        self.weights: list[float] = []
        self.sparse_rows = 0

    def attributes_with_strings(self) -> list[Attribute]:
        return [
            replace(attribute, labels=tuple(strings)) if strings else attribute
            for attribute, strings in zip(self._attributes, self._strings, strict=True)
        ]

    def read(self, line: str) -> np.ndarray | None:
        """Return the row on this line, if there is one."""
        numbers = found[0] if (found := _LEADING_NUMBERS.match(line)) else ""
        tokens = tokenize(line[len(numbers) :])
        if not numbers and not tokens:
            return None
        sparse = not numbers and tokens[0] == OPEN
        tokens, weight = split_weight(tokens, start=2 if sparse else 0)
        self.weights.append(weight)
        if sparse and not self.sparse_rows:
            self._on_first_sparse_row()
        self.sparse_rows += sparse
        return self._sparse(tokens) if sparse else self._dense(numbers, tokens)

    def _dense(self, numbers: str, tokens: list[Token]) -> np.ndarray:
        skipped = numbers.count(",")
        if skipped + len(tokens) != len(self._attributes):
            # Weka drops one surplus value without a word, which hides shifted columns.
            raise ArffSyntaxError(
                f"{count(skipped + len(tokens), 'value')} for "
                f"{count(len(self._attributes), 'attribute')} "
                "(quote text that has spaces or commas, and write a missing value as ?)"
            )
        row, done = np.empty(len(self._attributes)), min(skipped, self._first_numeric)
        *plain, rest = numbers.split(",", done) if done < skipped else (numbers[:-1], "")
        try:
            row[:done] = _numbers(",".join(plain), done)
        except ValueError:  # the slow way names the value at fault
            done, rest = 0, numbers
        tokens = [*map(Token, rest.split(",")[:-1]), *tokens]
        row[done:] = [self._value(column, token) for column, token in enumerate(tokens, done)]
        return row

    def _sparse(self, tokens: list[Token]) -> np.ndarray:
        if tokens[-1] != CLOSE or len(tokens) % 2:
            raise ArffSyntaxError("a sparse row is written {index value, index value}")
        row, previous = np.zeros(len(self._attributes)), -1
        for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            column = int(index.text) if re.fullmatch("[0-9]{1,9}", index.text) else -1
            if not previous < column < len(self._attributes):
                raise ArffSyntaxError(
                    f"sparse index {shown(index.text)} is out of place; "
                    f"indices rise from 0 to {len(self._attributes) - 1}"
                )
            row[column], previous = self._value(column, token), column
        return row

    def _value(self, column: int, token: Token) -> float:
        attribute = self._attributes[column]
        if token == MISSING:
            return np.nan
        if attribute.kind == "numeric":
            return parse_number(token.text)
        if attribute.kind == "date":
            return parse_date(token.text, attribute.date_format)
        if attribute.kind == "string":
            strings = self._strings[column]
            return strings.setdefault(token.text, len(strings))
        if token.text not in self._codes[column]:
            raise ArffSyntaxError(
                f"{shown(token.text)} is not a declared label of {shown(attribute.name)}"
            )
        return self._codes[column][token.text]


def _numbers(text: str, size: int) -> np.ndarray | list[float]:
    text = f",{text}".replace(",?", ",nan")[1:] if "?" in text else text
    if size >= _MANY_NUMBERS:
        return np.loadtxt([text], delimiter=",")
    return list(map(float, text.split(","))) if size else []
