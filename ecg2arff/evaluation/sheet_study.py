"""A sweep's checks and groups, for sheets that have no features yet."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..extraction.dataset import Sheets
from ..files import StrPath
from ..recipe import Recipe
from ..tables.table import Origin
from .preparing import Study, blaming, load_study


def study_sheets(
    sheets: Sheets,
    recipe: Recipe | None,
    origins: Sequence[Origin],
    labels: list[str | None],
    keys: Sequence[Hashable],
    groups: StrPath | None,
) -> tuple[Study, np.ndarray]:
    """Sheets with equal keys are copies. Also return, for each row, a sheet with its key."""
    first_with: dict[Hashable, int] = {}
    twins = np.array([[first_with.setdefault(key, row)] for row, key in enumerate(keys)], float)
    with blaming(sheets.name):
        study = load_study(sheets.table(recipe, ["twin"], twins, origins, labels), groups=groups)
    return study, study.table.X[:, 0].astype(int)
