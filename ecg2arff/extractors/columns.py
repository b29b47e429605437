"""What an extractor declares of each column that it writes."""

from dataclasses import dataclass

RHYTHM = "Rate and rhythm"


@dataclass(frozen=True)
class Column:
    """`words` say what it measures, and `kind` groups it with its like, as in 'ST segment'.

    `leads` are those that it is taken from, unless it is of them all. `places` name where it was
    measured, narrowly and then widely, if that is not told by its leads. An angle is in degrees,
    and wraps round at 180. `slight` is a difference that another printer, lead placement or day
    can make; a net's feature, which has no unit of its own, has none. An ECG machine would print
    it under the heading `printed_as`.
    """

    name: str
    words: str = ""
    unit: str = ""
    kind: str = ""
    leads: tuple[str, ...] = ()
    is_angle: bool = False
    slight: float = 0
    printed_as: str = ""
    places: tuple[str | None, str | None] = (None, None)


@dataclass(frozen=True)
class Measurements:
    """`values` are by column name; one that cannot be measured is absent or NaN.

    `remarks` are short phrases that say why, or what else a reader of the values must know.
    """

    values: dict[str, float]
    remarks: tuple[str, ...] = ()
