"""pandas DataFrames as tables."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import OptionError, some
from ..linking import join_groups
from .arff.syntax import DEFAULT_DATE_FORMAT
from .groups import names_patients
from .history import History, Mark
from .origins import Origin, Origins
from .schema import Attribute, Provenance
from .table import Table
from .to_frame import GROUP, MEMORY, PATH

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

_CLASS_NAMES = ("class", "label")


def as_table(data: "Table | pd.DataFrame") -> Table:
    """A frame's class is its column `class` or `label`, or else its last."""
    if isinstance(data, Table):
        return data
    if not hasattr(data, "columns") or not len(data.columns) or not data.columns.is_unique:
        raise OptionError("give a Table, an ARFF file, or a DataFrame with distinct column names")
    frame, memory = data.rename(columns=str), data.attrs.get(MEMORY)
    frame = frame.set_index(PATH) if PATH in frame else frame
    source = _same_rows(getattr(memory, "table", None), list(map(str, frame.index)))
    history = History.parse(memory or "DataFrame")
    if source is None and Mark.SMOTE in history:
        history = history.without(Mark.SMOTE).then(Mark.SMOTE_ROWS_UNKNOWN)
    origins = source.origins if source else Origins(Origin(str(path)) for path in frame.index)
    names = [source.class_attribute.name] if source else []
    target = next((name for name in (*names, *_CLASS_NAMES) if name in frame), frame.columns[-1])
    read = {name: _column(name, values, name == target) for name, values in frame.items()}
    class_attribute, class_values = read.pop(target)
    if GROUP in read and (memory or frame[GROUP].nunique() > len(class_attribute.labels)):
        if not memory:
            logger.info("The column '%s' keeps rows together, and is not learned from", GROUP)
            history = history.then(Mark.GROUPED)
        attribute, values = read.pop(GROUP)
        groups = join_groups([text or None for text in attribute.texts(values)], origins.groups)
        origins = origins.changed(group=(f"g{group}" for group in groups))
    texts = {
        n: a.texts(x) for n, (a, x) in read.items() if a.kind == "string" and not names_patients(a)
    }
    if new := [name for name in texts if name not in origins.column_names]:
        logger.warning("Not learning from the text in %s; make it a category to do so", some(new))
    columns = (
        {**o.columns, **{n: t[row] for n, t in texts.items()}} for row, o in enumerate(origins)
    )
    kept = [one for name, one in read.items() if name not in texts]
    table = Table(
        history,
        tuple(attribute for attribute, _ in kept),
        _matrix([values for _, values in kept], len(frame)),
        class_attribute,
        class_values.astype(np.float64),
        origins=origins.changed(columns=columns),
    )
    return replace(table, provenance=_provenance(table, source)) if source else table


def _same_rows(table: Table | None, paths: Sequence[str]) -> Table | None:
    """A row is known again by its path. SMOTE's rows have none, and any one stands for the rest."""
    rows = {origin.path: row for row, origin in enumerate(table.origins if table else ())}
    is_known = table and paths and rows.keys() >= set(paths)
    return table.take(np.array([rows[path] for path in paths])) if table and is_known else None


def _provenance(table: Table, source: Table) -> Provenance | None:
    """A model could not make features that were added or changed since."""
    places = {attribute: column for column, attribute in enumerate(source.attributes)}
    if not source.provenance or not places.keys() >= set(table.attributes):
        return None
    is_real = [not origin.synthetic for origin in table.origins]
    before = source.X.take([places[attribute] for attribute in table.attributes], axis=1)
    if not np.array_equal(table.X[is_real], before[is_real], equal_nan=True):
        return None
    has_same_classes = table.class_attribute == source.class_attribute and np.array_equal(
        table.class_values[is_real], source.class_values[is_real], equal_nan=True
    )
    return source.provenance if has_same_classes else replace(source.provenance, target="")


def _matrix(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """Features stay as extract gave them, unless another column is too large for that."""
    is_single = any(x.dtype == np.float32 for x in columns) and not any(
        x.dtype != np.float32 and (abs(x) > 2**24).any() for x in columns
    )
    stacked = np.array(columns, np.float32 if is_single else np.float64)
    return np.ascontiguousarray(stacked.reshape(len(columns), rows).T)


def _column(name: str, values: "pd.Series", is_class: bool) -> tuple[Attribute, np.ndarray]:
    import pandas as pd

    kinds, is_category = pd.api.types, values.dtype == "category" or values.dtype.kind == "b"
    if values.dtype.kind == "M":
        since_1970 = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
        milliseconds = (since_1970 / pd.Timedelta(milliseconds=1)).to_numpy(float, na_value=np.nan)
        return Attribute(name, "date", date_format=DEFAULT_DATE_FORMAT), milliseconds
    is_numeric = kinds.is_numeric_dtype(values) and not is_category
    if is_numeric and not (is_class and kinds.is_integer_dtype(values)):
        dtype = np.float32 if values.dtype == np.float32 else np.float64
        return Attribute(name), values.to_numpy(dtype, na_value=np.nan)
    categories = values.astype("category").cat
    labels, codes = tuple(map(str, categories.categories)), categories.codes.to_numpy()
    attribute = Attribute(name, "nominal" if is_category or is_class else "string", labels)
    return attribute, np.where(codes < 0, np.nan, codes)
