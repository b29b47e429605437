"""Fine-tuning a net on a folder, and scoring it on sheets that it never saw."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ...classes import Classes, plans_of
from ...errors import OptionError, count
from ...evaluation.no_trace import find_shortcuts
from ...evaluation.preparing import Study, blaming
from ...evaluation.results import Strictness
from ...evaluation.splitters import Split, once_a_recording
from ...extraction.dataset import open_sheets
from ...extractors.catalogue import NetOptions, is_model_file
from ...extractors.nets.published import FUSION, LEADS, net_name
from ...files import StrPath, fingerprint
from ...inputs.sheets.page_formats import TelltaleFormats
from ...linking import rows_in_company
from ...modelfiles.checkpoint import Checkpoint
from ...modelfiles.familiarity import Familiarity
from ...recipe import Recipe
from ...runtime.cache import digest
from ...runtime.run import Hardware, Progress, duration, no_progress
from ...tables.groups import NO_GROUPS
from ...tables.overlap import KnownSheets
from ..card import Card
from .cost import seconds_to_learn
from .results import Tuning
from .settings import Testing, TuneSettings, preset
from .training_set import TrainingSet, load_training_set

logger = logging.getLogger(__name__)

DEFAULT_NET = "resnet18"


def finetune(
    images: StrPath,
    net: str = DEFAULT_NET,
    *,
    recipe: str | None = None,
    view: str | None = None,
    preprocess: str | Sequence[str] | None = None,
    weights: Mapping[str, StrPath] | None = None,
    labels: StrPath | None = None,
    classes: Classes = None,
    per_class: int | None = None,
    groups: StrPath | None = None,
    folds: int | None = None,
    first_folds: int | None = None,
    holdout: float | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    jobs: int | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Tuning:
    """Train a net by our settings or a paper's `recipe`. `changes` are fields of TuneSettings."""
    start, testing = preset(recipe, **changes), Testing(folds, first_folds, holdout)
    settings = start.settings
    hardware = Hardware(device, precision)
    if is_model_file(net) or net_name(net) == FUSION:
        raise OptionError("finetune starts from one published net; tune the members one by one")
    if net_name(net) == LEADS and settings.is_full:
        raise OptionError(f"--net {LEADS} can only be given a head; add --tune head")
    steps = start.preprocess if preprocess is None else preprocess
    (base,) = NetOptions(view or start.view, steps, weights=weights or {}).recipes([net])
    hardware = _checked(base, settings, hardware)

    plans = plans_of(classes)
    with open_sheets(
        images, labels, plans, None, per_class, settings.seed, page=page, skip_bad=skip_bad
    ) as sheets:
        training_set = load_training_set(
            sheets, base, settings.is_full, groups, skip_bad, hardware, jobs, progress
        )
    with blaming(sheets.name):
        return _tuned(
            training_set, settings, testing, groups == NO_GROUPS, hardware, jobs, progress
        )


def _checked(recipe: Recipe, settings: TuneSettings, hardware: Hardware) -> Hardware:
    """Raise before the sheets are read. A head's features check their own net."""
    from ...extractors.nets.devices import with_device_chosen
    from ...extractors.nets.loading import check_weights

    hardware = with_device_chosen(hardware)
    if settings.is_full:
        check_weights([recipe])
    return hardware


def _tuned(
    training_set: TrainingSet,
    settings: TuneSettings,
    testing: Testing,
    splits_groups: bool,
    hardware: Hardware,
    jobs: int | None,
    progress: Progress,
) -> Tuning:
    from ...extractors.nets.devices import using_cores
    from .fitting import Fitter, versions

    study, net = training_set.study, training_set.recipe.net
    table, groups = study.table, None if splits_groups else study.groups
    splits = testing.splits(table.y, groups, settings.seed)
    if not splits_groups:
        splits = [once_a_recording(split, table.origins or ()) for split in splits]
    tasks = [f"Tuning {net}" + f", fold {split.fold}" * bool(split.fold) for split in splits]
    trained = list(splits)
    if not splits or (testing.folds and not testing.first_folds):
        trained.insert(0, Split(settings.seed, 0, np.arange(len(table)), np.empty(0, int)))
        tasks.insert(0, f"Tuning {net} on all sheets")
    fitter = Fitter(training_set, settings, groups, hardware, progress)
    with using_cores(jobs):
        if settings.is_full:
            _announce_cost(training_set, settings, trained, hardware.device)
        final, weights = fitter.fit(trained[0], tasks[0], keep_weights=True)
        others = zip(trained[1:], tasks[1:], strict=True)
        fits = [final, *(fitter.fit(split, task, keep_weights=False)[0] for split, task in others)]

        pooled = fitter.pooled(weights)
    shortcuts, seen = find_shortcuts(study, settings.seed, jobs), trained[0].train
    familiarity = Familiarity.of(
        pooled[seen],
        table.y[seen],
        study.groups[seen],
        np.delete(pooled, seen, axis=0) if settings.is_full else None,
    )
    key = fingerprint(fitter.key, [digest(split.train) for split in trained])
    learned = table.take(seen).origins or ()
    model = Checkpoint(
        training_set.recipe,
        settings.is_full,
        table.classes,
        table.provenance.classes if table.provenance else (),
        weights,
        KnownSheets.of(learned),
        sorted({fingerprint(name) for row in seen if (name := study.group_names[row])}),
        familiarity,
        shortcuts.confounded if shortcuts else (),
        shortcuts.telltales(learned) if shortcuts else TelltaleFormats.none(),
    )
    strictness = Strictness("strict")
    if splits_groups and (in_company := rows_in_company(study.groups)):
        leak = f"{count(in_company, 'sheet')} have copies, which --groups none splits"
        strictness = Strictness("ungrouped", (leak,))
    tuning = Tuning(
        sheets=table,
        recipe=training_set.recipe,
        settings=settings,
        scored_by=testing.describe(sum(len(split.test) for split in splits)),
        strictness=strictness,
        splits=splits,
        fits=fits[len(trained) - len(splits) :],
        final=final,
        model=model,
        shortcuts=shortcuts,
        versions=versions(),
        key=key,
    )
    return _with_notes(tuning, study)


def _with_notes(tuning: Tuning, study: Study) -> Tuning:
    recipe, settings = tuning.recipe, tuning.settings
    method = f"{'Fine-tuned' if settings.is_full else 'A head on'} {recipe.net}, {recipe.view} view"
    card = Card.of(
        method, study, tuning.scoring, tuning.strictness, tuning.scores, tuning.shortcuts
    )
    notes = {"key": tuning.key, "settings": asdict(settings), "card": asdict(card)}
    return replace(tuning, model=replace(tuning.model, notes=notes))


def _announce_cost(
    training_set: TrainingSet, settings: TuneSettings, splits: list[Split], device: str
) -> None:
    y = training_set.study.table.y
    seconds = seconds_to_learn(
        training_set.recipe, settings, [np.bincount(y[s.train]) for s in splits], device
    )
    logger.info(
        "All epochs take %s on %s, less any work done before; --tune head is far quicker",
        duration(seconds),
        device,
    )
