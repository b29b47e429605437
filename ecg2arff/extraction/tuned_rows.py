"""Keeping apart the sheets that a fine-tuned net has seen and those that it has not."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OptionError, count
from ..files import StrPath
from ..linking import join_groups
from ..modelfiles.checkpoint import Checkpoint
from ..runtime.cache import digest
from ..tables.groups import NO_GROUPS, named_groups, with_patients
from ..tables.history import Mark
from ..tables.table import Table

logger = logging.getLogger(__name__)


def check_groups(models: Sequence[Checkpoint], groups: StrPath | None) -> None:
    is_grouped = any(model.seen_groups for model in models)
    if is_grouped and groups is None:
        raise OptionError(
            "the net was fine-tuned with --groups; give --groups here too, or --groups none "
            "if no sheet here is of a group that it saw"
        )
    if not is_grouped and groups not in (None, NO_GROUPS):
        raise OptionError(
            "extract takes --groups only for a net tuned with them; give them to the sweep"
        )


def with_seen_rows_apart(
    table: Table, models: Sequence[Checkpoint], groups: StrPath | None, may_split: bool
) -> Table:
    """Hold out the labelled rows that a fine-tuned net never saw: only they can be scored."""
    if models and groups not in (None, NO_GROUPS):
        table = with_patients(table, named_groups(table, Path(groups)))
    seen = np.any([model.has_seen(table.origins) for model in models], axis=0)
    if not seen.any():
        return table
    mates = join_groups([origin.alike for origin in table.origins], table.origins.by_patient)
    seen = np.isin(mates, mates[seen])
    table = replace(table, origins=table.origins.changed(seen_by_net=seen.tolist()))
    is_held = ~seen & (table.y >= 0)
    if not may_split or not is_held.any():
        logger.warning(
            "The net was fine-tuned on %d of these %s, so cross-validating them is not strict",
            seen.sum(),
            count(len(table), "sheet"),
        )
        return table.after(Mark.TUNED_ON_THESE_ROWS)
    train, test = table.history.split_in_two(digest(table.X, is_held))
    made = table.provenance and replace(table.provenance, role="test")
    held_out = replace(table.take(np.flatnonzero(is_held)), history=test, provenance=made)
    training = replace(table.take(np.flatnonzero(~is_held)), history=train, held_out=held_out)
    return training.after(Mark.TUNED_ON_THESE_ROWS)
