"""From a folder of sheets to Tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..classes import Classes, plans_of
from ..commands import net_word, option_words
from ..datasets.dataset import open_dataset
from ..datasets.patients import Groups
from ..datasets.study_spreadsheet import DatasetOptions, Labels
from ..errors import WeightsError
from ..extractors.catalogue import extractors_named
from ..extractors.extractor import Extractor, SingleExtractor, distinct_sources
from ..extractors.fusion import Fusion
from ..extractors.join import JOINER
from ..extractors.nets.names import DEFAULT_NET
from ..extractors.options import NetOptions
from ..files import StrPath, atomic_path, fingerprint, path_inside
from ..ownership import PREVIEWS, OutputFolder, check_outside
from ..recordings.listing import Images
from ..runtime.run import Hardware, Progress, Run, from_arguments, no_progress
from ..tables.table import Table
from ..text import Names
from .extracted import Extracted
from .like import TrainingFile
from .remarks import remark_on_readings
from .tuned_rows import check_patients, with_seen_rows_apart


def extract(
    images: Images,
    net: StrPath | None = None,
    *,
    view: str | None = None,
    preprocess: str | Sequence[str] | None = None,
    layer: str | None = None,
    members: Sequence[StrPath] = (),
    without: Sequence[str] = (),
    wavelet: str | None = None,
    level: int | None = None,
    weights: Mapping[str, StrPath] | None = None,
    labels: Labels = None,
    target: str | None = None,
    covariates: Names = (),
    meta: Names = (),
    like: StrPath | None = None,
    classes: Classes = None,
    groups: Groups = None,
    keep_copies: bool = False,
    per_class: int | None = None,
    seed: int = 1,
    preview: StrPath | None = None,
    speed: float | str | None = None,
    gain: str | float | None = None,
    layout: str | None = None,
    order: str | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Table:
    """Return one net's features of the sheets in a folder, zip or list, as for `extract_nets`."""
    keywords = {name: value for name, value in locals().items() if name != "net"}
    return extract_nets(nets=[net] if net else [], **keywords)[0]


def extract_nets(
    images: Images,
    nets: Sequence[StrPath] = (),
    *,
    view: str | None = None,
    preprocess: str | Sequence[str] | None = None,
    layer: str | None = None,
    members: Sequence[StrPath] = (),
    without: Sequence[str] = (),
    wavelet: str | None = None,
    level: int | None = None,
    weights: Mapping[str, StrPath] | None = None,
    labels: Labels = None,
    target: str | None = None,
    covariates: Names = (),
    meta: Names = (),
    like: StrPath | None = None,
    classes: Classes = None,
    groups: Groups = None,
    keep_copies: bool = False,
    per_class: int | None = None,
    seed: int = 1,
    preview: StrPath | None = None,
    speed: float | str | None = None,
    gain: str | float | None = None,
    layout: str | None = None,
    order: str | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> list[Table]:
    """Return a Table for each net, decoding each image of the folder, zip or list once.

    It has one row a recording, unless `keep_copies`. `labels` is a spreadsheet, as a file or a
    DataFrame. Beside a list of images, it and `groups` may also have one value an image. `like` is
    a training ARFF whose recipe, attributes and classes the result takes on. `speed`, `gain`,
    `layout` and `order` are as for `digitize`, and come before those of `like`.
    """
    typed = option_words(extract_nets, locals())
    options, reading = (
        from_arguments(NetOptions, locals()),
        from_arguments(DatasetOptions, locals()),
    )
    training = TrainingFile.read(Path(like)) if like else None
    run = Run(jobs, progress, Hardware(device, precision, batch_size))
    if training:
        extractors, plans = [training.extractor(nets, options)], training.plans(classes)
        reading = training.reading(reading)
    else:
        extractors, plans = extractors_named(nets or [DEFAULT_NET], options), plans_of(classes)
    with (
        open_dataset(images, reading, plans) as dataset,
        run.on(scheduler) as run,
    ):
        check_patients([model for one in extractors for model in one.learned], dataset)
        if preview:
            check_outside(Path(preview), dataset.path, "--preview")
        if training:
            training.check_labels(dataset.labels)
        if keep_copies:
            dataset = replace(dataset, source_id=fingerprint(dataset.source_id, "with copies"))
        try:
            extracted = Extracted.of(dataset, extractors, run)
        except WeightsError as error:
            raise WeightsError(
                error.missing, any(isinstance(e, Fusion) for e in extractors)
            ) from None
        if preview:
            _save_previews(extracted, distinct_sources(extractors), Path(preview))
    unread = len(extracted.measured.reader.skipped)
    extracted, tables = extracted if keep_copies else extracted.distinct(), []
    remark_on_readings(extracted.measured.with_verdicts(extractors, extracted.origins))
    for extractor in extractors:
        table = extracted.table(extractor, is_test=bool(training))
        words = ("extract", _source_word(images), *_net_words(extractor, nets), *typed)
        made = table.provenance and replace(table.provenance, commands=(words,), unread=unread)
        table = replace(table, provenance=made)
        table = training.conform(table) if training else table
        tables.append(with_seen_rows_apart(table, extractor.learned, not training))
    return tables


def _source_word(images: Images) -> str:
    return Path(images).resolve().name if isinstance(images, str | PathLike) else "YOUR_FOLDER"


def _net_words(extractor: Extractor, nets: Sequence[StrPath]) -> list[str]:
    """Name this table's own net among several."""
    if len(nets) > 1 and not extractor.learned:
        nets = [extractor.recipe.net]
    names = (
        JOINER.join(map(net_word, [net] if Path(net).is_file() else str(net).split(JOINER)))
        for net in nets
    )
    return [word for name in names for word in ("--net", name)]


def _save_previews(extracted: Extracted, sources: Sequence[SingleExtractor], folder: Path) -> None:
    """Save each input under its image's path, with .png added."""
    with OutputFolder(folder, PREVIEWS).filling(keep_earlier=True) as scratch:
        for position, source in enumerate(sources, start=1):
            own = scratch / f"{position}-{source.recipe.net}" if len(sources) > 1 else scratch
            pictures = extracted.measured.previews(source, extracted.origins)
            for origin, picture in zip(extracted.origins, pictures, strict=True):
                with atomic_path(Path(f"{path_inside(own, origin.path)}.png")) as file:
                    picture.save(file, "PNG", compress_level=3)
