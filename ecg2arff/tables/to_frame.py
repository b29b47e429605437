"""Tables as pandas DataFrames."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .bare_table import BareTable
from .groups import group_numbers
from .schema import Attribute

if TYPE_CHECKING:
    import pandas as pd

GROUP, PATH, MEMORY = "group", "path", "ecg2arff"


class _Memory(str):
    """The relation name, with the table that a frame came from. pandas stores it as text."""

    table: BareTable

    def __deepcopy__(self, memo: object) -> Self:
        return self


def to_frame(table: BareTable) -> "pd.DataFrame":
    """Nominal attributes are categories. Study columns are text, which is never learned from."""
    import pandas as pd

    def column(attribute: Attribute, values: np.ndarray) -> Any:
        if attribute.kind == "nominal":
            return pd.Categorical.from_codes(
                np.nan_to_num(values, nan=-1).astype(int), attribute.labels
            )
        if attribute.kind == "date":
            return pd.to_datetime(values, unit="ms")
        return [text or None for text in attribute.texts(values)] if attribute.labels else values

    columns = {a.name: column(a, x) for a, x in zip(table.attributes, table.X.T, strict=True)}
    study = {
        name: [text or None for text in table.origins.column(name)]
        for name in table.origins.column_names
    }
    for name, values in ({GROUP: group_numbers(table)} | study).items():
        if name != table.class_attribute.name:
            columns.setdefault(name, values)
    columns[table.class_attribute.name] = column(table.class_attribute, table.class_values)
    frame = pd.DataFrame(columns, pd.Index([origin.path for origin in table.origins], name=PATH))
    frame.attrs[MEMORY] = memory = _Memory(table.history)
    memory.table = replace(table, held_out=None)
    return frame
