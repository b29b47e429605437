"""Everything above @data, including the comment in which ecg2arff records a file's making."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

from ...classes import ClassPlan
from ...recipe import Recipe
from ..schema import Attribute, Provenance
from .syntax import (
    CLOSE,
    DEFAULT_DATE_FORMAT,
    OPEN,
    ArffSyntaxError,
    Token,
    date_directives,
    quote,
    shown,
    split_weight,
    tokenize,
)

FORMAT_VERSION = 4
RECORD_PREFIX = "% ecg2arff: "


@dataclass(frozen=True)
class Header:
    """`attributes` ends with the class."""

    relation: str
    attributes: tuple[Attribute, ...]
    dtype: str = "float64"
    provenance: Provenance | None = None


def parse_header(lines: Iterable[str]) -> Header:
    """Consume lines up to and including @data."""
    relation = None
    attributes: dict[str, Attribute] = {}
    dtype, provenance = "float64", None
    for line in lines:
        if line.startswith(RECORD_PREFIX + "{"):
            dtype, provenance = _parse_record(line.removeprefix(RECORD_PREFIX))
        tokens = tokenize(line)
        if not tokens:
            continue
        keyword = tokens[0].text.lower()
        if relation is None:
            if keyword != "@relation":
                raise ArffSyntaxError(f"expected @relation, found {shown(tokens[0].text)}")
            if len(tokens) != 2:
                raise ArffSyntaxError("@relation takes one name; quote a name that has spaces")
            relation = tokens[1].text
        elif keyword == "@attribute":
            attribute = _parse_attribute(tokens[1:])
            if attribute.name in attributes:
                raise ArffSyntaxError(f"attribute {shown(attribute.name)} is declared twice")
            attributes[attribute.name] = attribute
        elif keyword == "@data" and attributes:
            if len(tokens) > 1:
                raise ArffSyntaxError("the first row belongs on the line after @data")
            return Header(relation, tuple(attributes.values()), dtype, provenance)
        else:
            expected = "@attribute or @data" if attributes else "@attribute"
            raise ArffSyntaxError(f"expected {expected}, found {shown(tokens[0].text)}")
    raise ArffSyntaxError(f"the file ends before {'@relation' if relation is None else '@data'}")


def _parse_attribute(tokens: list[Token]) -> Attribute:
    tokens, weight = split_weight(tokens, start=2)
    if len(tokens) < 2:
        raise ArffSyntaxError("@attribute takes a name and a type")
    name, kind = tokens[0].text, tokens[1].text.lower()
    if tokens[1] == OPEN:
        if CLOSE not in tokens:
            raise ArffSyntaxError(f"the labels of {shown(name)} lack their closing brace")
        labels = tuple(token.text for token in tokens[2 : tokens.index(CLOSE)])
        if twice := [label for label, times in Counter(labels).items() if times > 1]:
            raise ArffSyntaxError(f"attribute {shown(name)} declares {shown(twice[0])} twice")
        return Attribute(name, "nominal", labels, weight=weight)
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, weight=weight)
    if kind == "string":
        return Attribute(name, "string", weight=weight)
    if kind == "date":
        pattern = tokens[2].text if len(tokens) > 2 else DEFAULT_DATE_FORMAT
        date_directives(pattern)
        return Attribute(name, "date", date_format=pattern, weight=weight)
    if kind == "relational":
        raise ArffSyntaxError(
            f"attribute {shown(name)} is relational, which is not supported; "
            "flatten or remove it in Weka"
        )
    raise ArffSyntaxError(
        f"attribute {shown(name)} has the unknown type {shown(tokens[1].text)}; "
        "quote a name that has spaces"
    )


def _parse_record(text: str) -> tuple[str, Provenance | None]:
    try:
        record = json.loads(text)
        if record["format"] > FORMAT_VERSION:
            raise ArffSyntaxError("a newer ecg2arff wrote this file; upgrade to read it")
        dtype = "float32" if record["dtype"] == "float32" else "float64"
        if (made := record["provenance"]) is None:
            return dtype, None
        plans = tuple(ClassPlan(**plan) for plan in made["classes"])
        made |= {"recipe": Recipe.from_record(made["recipe"]), "classes": plans}
        made["commands"] = tuple(tuple(map(str, words)) for words in made.get("commands", ()))
        return dtype, Provenance(**made | {"covariates": tuple(made.get("covariates", ()))})
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError):
        raise ArffSyntaxError("the ecg2arff comment is damaged; delete this line") from None


def format_record(header: Header, sha256: str) -> str:
    """Return the first line. `sha256` is that of all the other lines."""
    made = header.provenance
    record = {
        "format": FORMAT_VERSION,
        "dtype": header.dtype,
        "provenance": made and asdict(made) | {"recipe": made.recipe.record()},
        "sha256": sha256,
    }
    return RECORD_PREFIX + json.dumps(record)


def format_header(header: Header) -> Iterator[str]:
    yield f"@relation {quote(header.relation)}"
    yield ""
    for attribute in header.attributes:
        weight = "" if attribute.weight == 1 else f" {{{attribute.weight!r}}}"
        yield f"@attribute {quote(attribute.name)} {format_type(attribute)}{weight}"
    yield ""
    yield "@data"


def format_type(attribute: Attribute) -> str:
    if attribute.kind == "nominal":
        return "{" + ",".join(map(quote, attribute.labels)) + "}"
    if attribute.kind == "date":
        return f"date {quote(attribute.date_format)}"
    return attribute.kind
