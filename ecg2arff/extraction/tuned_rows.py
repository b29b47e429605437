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
from ..tables import history
from ..tables.groups import NO_GROUPS, named_groups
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
    names = named_groups(table, Path(groups)) if models and groups not in (None, NO_GROUPS) else []
    seen = np.any([model.has_seen(table.origins or (), names) for model in models], axis=0)
    if not seen.any():
        return table
    mates = join_groups([origin.alike for origin in table.origins or ()], names)
    seen = np.isin(mates, mates[seen])
    pairs = zip(table.origins or (), seen.tolist(), strict=True)
    table = replace(table, origins=tuple(replace(o, seen_by_net=is_seen) for o, is_seen in pairs))
    is_held = ~seen & (table.y >= 0)
    if not may_split or not is_held.any():
        logger.warning(
            "The net was fine-tuned on %d of these %s, so cross-validating them is not strict",
            seen.sum(),
            count(len(table), "sheet"),
        )
        return replace(table, relation=table.relation + history.TUNED_ON_THESE_ROWS)
    train, test = history.split_in_two(table.relation, digest(table.X, is_held))
    made = table.provenance and replace(table.provenance, role="test")
    held_out = replace(table.take(np.flatnonzero(is_held)), relation=test, provenance=made)
    relation = train + history.TUNED_ON_THESE_ROWS
    return replace(table.take(np.flatnonzero(~is_held)), relation=relation, held_out=held_out)
