"""From a folder of sheets to Tables."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import Classes, ClassPlan, plans_of
from ..errors import OptionError, WeightsError, count, some
from ..extractors.catalogue import NetOptions
from ..extractors.columns import Layout
from ..extractors.nets.published import DEFAULT_NET
from ..files import StrPath, check_writable, fingerprint
from ..inputs.sheets.views import TRACE
from ..linking import join_groups
from ..modelfiles.checkpoint import Checkpoint
from ..ownership import PREVIEWS, OutputFolder
from ..runtime.cache import digest
from ..runtime.run import Hardware, Progress, no_progress
from ..runtime.workers import using_scheduler
from ..tables import history
from ..tables.copies import distinct_rows
from ..tables.groups import NO_GROUPS, named_groups
from ..tables.table import Origin, Table
from .dataset import open_sheets
from .like import TrainingFile
from .loop import compute_features
from .reader import Reader

logger = logging.getLogger(__name__)


def extract(images: StrPath, net: StrPath | None = None, **options: Any) -> Table:
    """Return one net's features of the sheets in `images`. Takes the options of `extract_nets`."""
    return extract_nets(images, [net] if net else [], **options)[0]


def extract_nets(
    images: StrPath,
    nets: Sequence[StrPath] = (),
    *,
    labels: StrPath | None = None,
    like: StrPath | None = None,
    classes: Classes = None,
    groups: StrPath | None = None,
    keep_copies: bool = False,
    per_class: int | None = None,
    seed: int = 1,
    preview: StrPath | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **net_options: Any,
) -> list[Table]:
    """Return a Table for each net, decoding each image of the folder or zip once.

    It has one row a recording, unless `keep_copies`.
    `labels` is a spreadsheet of paths and labels, for use instead of the folder names. `like` is a
    training ARFF whose recipe, attributes and classes the result takes on. `net_options` are the
    fields of NetOptions.
    """
    options, template = NetOptions(**net_options), TrainingFile.read(Path(like)) if like else None
    hardware = Hardware(device, precision, batch_size)
    if template:
        recipes, plans = [template.recipe(nets, options)], template.plans(ClassPlan.of(classes))
    else:
        recipes = options.recipes(nets or [DEFAULT_NET])
        plans = plans_of(classes)
    layouts = [Layout.of(recipe, options) for recipe in recipes]
    running = list(dict.fromkeys(net for layout in layouts for net in layout.backbones))
    check_groups([model for layout in layouts for model in layout.learned], groups)
    if preview:
        _check_preview_folder(Path(preview), Path(images))

    with (
        open_sheets(
            images, labels, plans, template, per_class, seed, page=page, skip_bad=skip_bad
        ) as sheets,
        using_scheduler(scheduler),
    ):
        reader = Reader(sheets.files, running, skip_bad, jobs, progress)
        try:
            caches = compute_features(reader, running, hardware)
        except WeightsError as error:
            raise WeightsError(error.missing, any(r.members for r in recipes)) from None
        origins, row_labels = sheets.readable(reader.finish())
        if preview:
            with OutputFolder(Path(preview), PREVIEWS).filling(keep_earlier=True) as scratch:
                for position, net in enumerate(running, start=1):
                    subfolder = f"{position}-{net.net}" if len(running) > 1 else ""
                    reader.save_previews(net, origins, scratch / subfolder)
    if any(recipe.view == TRACE for recipe in recipes):
        remark_on_views(origins)

    if keep_copies:
        sheets = replace(sheets, source_id=fingerprint(sheets.source_id, "with copies"))
    else:
        rows, distinct = distinct_rows(origins, row_labels)
        origins, row_labels = list(distinct), [row_labels[row] for row in rows]
    tables = []
    for layout in layouts:
        features = layout.cached_columns(origins, caches)
        table = sheets.table(
            layout.recipe, features.names, features.X, origins, row_labels, bool(template)
        )
        if template:
            table = template.conform(table)
        tables.append(with_seen_rows_apart(table, layout.learned, groups, may_split=not template))
    return tables


def _check_preview_folder(folder: Path, images: Path) -> None:
    check_writable(folder)
    if folder.resolve().is_relative_to(images.resolve()):
        raise OptionError("--preview must lie outside the images, or its pictures would join them")


def remark_on_views(origins: Sequence[Origin]) -> None:
    known = [(origin.path, origin.facts) for origin in origins if origin.facts]
    for what, paths in (
        ("Turned upright", [path for path, facts in known if facts.quarter_turns]),
        ("Inverted, being light on dark", [path for path, facts in known if facts.is_negative]),
    ):
        if paths:
            logger.info("%s: %s (%s)", what, count(len(paths), "sheet"), some(paths, 3))
    gridless = [origin for origin in origins if origin.facts and not origin.facts.has_grid]
    for has_traces, outcome in (
        (True, "the view is cut to the traces"),
        (False, "there are no traces either, so the net sees the whole picture"),
    ):
        if paths := [origin.path for origin in gridless if bool(origin.inkprint) == has_traces]:
            sheets = count(len(paths), "sheet")
            logger.warning("No grid found on %s; %s: %s", sheets, outcome, some(paths, 3))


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
