"""Keeping apart the sheets that a fine-tuned net has seen and those that it has not."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..datasets.dataset import Dataset
from ..datasets.patients import BY_FILE, NO_GROUPS, is_word, key_of, key_path
from ..errors import OptionError, count
from ..linking import join_groups
from ..modelfiles.checkpoint import Checkpoint
from ..runtime.cache import digest
from ..tables.history import Mark
from ..tables.table import Table

logger = logging.getLogger(__name__)


def check_patients(models: Sequence[Checkpoint], dataset: Dataset) -> None:
    """Raise unless the sheets of patients that a net has seen can be told."""
    if is_word(dataset.options.groups, NO_GROUPS, BY_FILE):
        return
    keys = {key_of(patient) for patient in dataset.patients if patient}
    unless = f"or give --groups {BY_FILE} if no sheet here is of a patient that it saw"
    for model in models:
        if model.seen_groups and not keys:
            raise OptionError(
                "the net was fine-tuned with patients; "
                f"name them here too, in --labels or --groups, {unless}"
            )
        if model.seen_groups and keys != set(map(key_of, model.seen_patients)):
            raise OptionError(
                f"the net knows its patients by another key than {key_path()}; "
                f"copy that file from where it was tuned, {unless}"
            )


def with_seen_rows_apart(table: Table, models: Sequence[Checkpoint], may_split: bool) -> Table:
    """Hold out the labelled rows that a fine-tuned net never saw: only they can be scored."""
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
