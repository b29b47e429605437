"""From a folder of sheets to Tables."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..classes import Classes, ClassPlan, plans_of
from ..errors import OptionError, WeightsError, count, some
from ..files import StrPath, check_writable, fingerprint
from ..hardware import Hardware
from ..images.views import TRACE
from ..ownership import PREVIEWS, OutputFolder
from ..progress import Progress, no_progress
from ..tables.copies import distinct_rows
from ..tables.table import Origin, Table
from ..workers import using_scheduler
from .choice import NetOptions
from .columns import Layout
from .nets import DEFAULT_NET
from .pipeline import compute_features
from .reading import Reader
from .seen import check_groups, with_seen_rows_apart
from .source import open_sheets
from .template import Template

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
    options, template = NetOptions(**net_options), Template.read(Path(like)) if like else None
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
