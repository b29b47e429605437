"""Fine-tuning a net on a folder, and scoring it on sheets that it never saw."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from ...classes import Classes, plans_of
from ...datasets.dataset import Dataset, open_dataset
from ...datasets.patients import NO_GROUPS, Groups, is_word
from ...datasets.study_spreadsheet import DatasetOptions, Labels
from ...errors import OptionError
from ...evaluation.no_trace import find_shortcuts
from ...evaluation.preparing import blaming, load_study
from ...evaluation.protocols import strictness_of_folds
from ...evaluation.splitters import Split
from ...evaluation.study import Study
from ...extraction.extracted import Extracted
from ...extractors.catalogue import extractors_named, kind_of
from ...extractors.nets.published import Net
from ...extractors.options import NetOptions
from ...files import StrPath, fingerprint
from ...modelfiles.checkpoint import Checkpoint
from ...runtime.cache import digest
from ...runtime.memory import reusing_freed_memory
from ...runtime.run import Hardware, Progress, Run, duration, from_arguments, no_progress
from ...tables.table import Table
from ..card import Card, content_learned_from
from .cost import seconds_to_learn
from .results import Tuning
from .settings import Testing, TuneSettings, preset

logger = logging.getLogger(__name__)

DEFAULT_NET = "resnet18"


def finetune(
    images: StrPath,
    net: str = DEFAULT_NET,
    *,
    tune: str | None = None,
    recipe: str | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    validation: float | None = None,
    optimizer: str | None = None,
    rate: float | None = None,
    batch_size: int | None = None,
    dropout: float | None = None,
    balance: bool | None = None,
    view: str | None = None,
    preprocess: str | Sequence[str] | None = None,
    weights: Mapping[str, StrPath] | None = None,
    labels: Labels = None,
    target: str | None = None,
    classes: Classes = None,
    per_class: int | None = None,
    groups: Groups = None,
    folds: int | None = None,
    first_folds: int | None = None,
    holdout: float | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    seed: int = 1,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Tuning:
    """Train a net, and score it on sheets that it never saw.

    `recipe` names a paper, whose preset then gives the settings that are left at None.
    """
    start, testing = preset(recipe, locals()), Testing(folds, first_folds, holdout)
    settings = start.settings
    run = Run(jobs, progress, Hardware(device, precision))
    if not issubclass(kind := kind_of(net), Net):
        raise OptionError("finetune starts from one published net; tune the members one by one")
    if settings.is_full and not kind.IS_WHOLE_NET:
        raise OptionError(f"--net {net} can only be given a head; add --tune head")
    steps = start.preprocess if preprocess is None else preprocess
    (base,) = extractors_named([net], NetOptions(view or start.view, steps, weights=weights or {}))
    assert isinstance(base, Net)
    from ...extractors.nets.devices import for_training, with_device_chosen

    run = replace(run, hardware=with_device_chosen(run.hardware))
    if settings.is_full:  # a head's features check their own net
        base.check()
        run = replace(run, hardware=for_training(run.hardware))
    with open_dataset(
        images, from_arguments(DatasetOptions, locals()), plans_of(classes)
    ) as dataset:
        table, inputs = _read(dataset, base, settings.is_full, run)
    with blaming(dataset.name):
        study = load_study(table, groups=NO_GROUPS if is_word(groups, NO_GROUPS) else None)
        inputs = inputs[study.table.X[:, 0].astype(int)]
        return _tuned(base, study, inputs, settings, testing, run)


def _read(dataset: Dataset, net: Net, as_pictures: bool, run: Run) -> tuple[Table, np.ndarray]:
    """Return the sheets' table of twins, and each as a picture or as frozen features."""
    if as_pictures:
        extracted = Extracted.of(dataset, [], run, only_prepared=[net])
        inputs = np.stack(list(extracted.measured.inputs(net, extracted.origins, "Loading sheets")))
    else:
        extracted = Extracted.of(dataset, [net], run)
        inputs = extracted.measured.features(net, extracted.origins).X
    return extracted.table_of_twins(list(map(digest, inputs)), net.recipe), inputs


def _tuned(
    base: Net,
    study: Study,
    inputs: np.ndarray,
    settings: TuneSettings,
    testing: Testing,
    run: Run,
) -> Tuning:
    from .fitting import Fitter, versions

    net = base.recipe.net
    table, splitter = study.table, testing.splitter(settings.seed)
    splits = study.splits(splitter)[: testing.first_folds] if splitter else []
    tasks = [f"Tuning {net}" + (f", fold {s.fold}" if s.fold else "") for s in splits]
    trained = list(splits)
    if not splits or (testing.folds and not testing.first_folds):
        trained.insert(0, Split(settings.seed, 0, np.arange(len(table)), np.empty(0, int)))
        tasks.insert(0, f"Tuning {net} on all sheets")
    fitter = Fitter(base, study, inputs, settings, run)
    with base.using_cores(run.jobs), reusing_freed_memory():
        if settings.is_full:
            sizes, device = [np.bincount(table.y[s.train]) for s in trained], run.hardware.device
            logger.info(
                "Unless it stops early, training takes %s, on %s; --tune head is far quicker",
                duration(seconds_to_learn(base.recipe, settings, sizes, device)),
                device,
            )
        final, weights = fitter.fit(trained[0], tasks[0], keep_weights=True)
        others = zip(trained[1:], tasks[1:], strict=True)
        fits = [final, *(fitter.fit(split, task, keep_weights=False)[0] for split, task in others)]

        pooled = fitter.pooled(weights)
    shortcuts, seen = find_shortcuts(study, settings.seed, run), trained[0].train
    learned = replace(table, X=pooled).take(seen)
    unseen = np.delete(pooled, seen, axis=0) if settings.is_full else None
    patients = sorted({patient for origin in learned.origins for patient in origin.patients})
    content = content_learned_from(learned, shortcuts, unseen).content
    tuning = Tuning(
        sheets=table,
        flow=study.flow,
        settings=settings,
        scored_by=testing.describe(sum(len(split.test) for split in splits)),
        strictness=strictness_of_folds(study),
        splits=splits,
        fits=fits[len(trained) - len(splits) :],
        final=final,
        model=Checkpoint(settings.is_full, weights, patients, **content),
        shortcuts=shortcuts,
        versions=versions(),
        key=fingerprint(fitter.key, [digest(split.train) for split in trained]),
    )
    return _with_notes(tuning, study)


def _with_notes(tuning: Tuning, study: Study) -> Tuning:
    recipe, settings = tuning.recipe, tuning.settings
    method = f"{'Fine-tuned' if settings.is_full else 'A head on'} {recipe.net}, {recipe.view} view"
    card = Card.of(
        method,
        study,
        tuning.scoring,
        tuning.strictness,
        tuning.scores,
        tuning.calibration,
        tuning.shortcuts,
    )
    notes = {"key": tuning.key, "settings": asdict(settings), "card": asdict(card)}
    return replace(tuning, model=replace(tuning.model, notes=notes))
