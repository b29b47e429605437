"""`predict`: a model's answers for files and folders, through the pipeline of `extract`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..datasets.spreadsheets import Spreadsheet, SpreadsheetSource, is_blank
from ..errors import NotDigitisedError, OptionError, RecordingError, count, some
from ..extraction.loop import measure
from ..extraction.remarks import remark_on_readings
from ..extractors.options import NetOptions
from ..files import StrPath
from ..recordings.listing import Images, RecordingFile, open_recordings, source_paths
from ..runtime.run import Hardware, Progress, Run, from_arguments, no_progress
from .answers import Prediction, answers, undigitised
from .model import LoadedModel, load_models

logger = logging.getLogger(__name__)

_BLOCK = 1_000  # sheets whose features are in memory at once


def predict(
    model: StrPath,
    images: Images,
    *,
    labels: SpreadsheetSource | None = None,
    nets: Sequence[StrPath] = (),
    weights: Mapping[str, StrPath] | None = None,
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
    progress: Progress = no_progress,
) -> list[Prediction]:
    """Answer for each sheet in these files, folders and zips, in order.

    `labels` is the study spreadsheet that has the model's covariates, if it has any. `speed`,
    `gain`, `layout` and `order` are as for `digitize`, and come before those stated in training.
    """
    run = Run(jobs, progress, Hardware(device, precision, batch_size))
    (loaded,) = load_models([model], nets, from_arguments(NetOptions, locals()))
    return predict_with(loaded, images, labels, run, page, skip_bad)


def predict_with(
    loaded: LoadedModel,
    images: Images,
    labels: SpreadsheetSource | None,
    run: Run,
    page: int | None,
    skip_bad: bool,
) -> list[Prediction]:
    extractor = loaded.extractor
    with _open_all([images] if isinstance(images, str | PathLike) else list(images), page) as files:
        columns = covariate_texts(loaded, labels, files)
        measured = measure(
            files, [extractor], run, RecordingError if skip_bad else NotDigitisedError
        )
    origins = [
        o and replace(o, columns=own) for o, own in zip(measured.origins, columns, strict=True)
    ]
    readable = measured.with_verdicts([extractor], [origin for origin in origins if origin])
    remark_on_readings(readable)
    blocks = (readable[start : start + _BLOCK] for start in range(0, len(readable), _BLOCK))
    found = (
        answer
        for block in blocks
        for answer in answers(loaded.model, loaded.rows(measured.features(extractor, block)), block)
    )
    skipped = measured.reader.skipped
    return [
        next(found) if origin else _unread(file.path, skipped[file.path])
        for file, origin in zip(files, origins, strict=True)
    ]


def _unread(path: str, error: RecordingError) -> Prediction:
    if isinstance(error, NotDigitisedError):
        return undigitised(path, error)
    return Prediction(
        path,
        "unreadable",
        reason=f"The file cannot be opened: {error}.",
        advice="Scan or save it again.",
    )


def covariate_texts(
    loaded: LoadedModel, labels: SpreadsheetSource | None, files: Sequence[RecordingFile]
) -> list[dict[str, str]]:
    names, paths = [one.name for one in loaded.model.covariates], [file.path for file in files]
    if labels is None and names:
        raise OptionError(
            f"{loaded.path} needs each patient's {some(names, 10)}; "
            "give --labels a spreadsheet with those columns and path"
        )
    if labels is None or not names:
        if labels is not None:
            logger.warning("%s has no covariates, so --labels is not read", loaded.path)
        return [{} for _ in paths]
    spreadsheet = Spreadsheet.read(labels, names)
    columns = list(map(spreadsheet.column, names))
    # A study's spreadsheet names many more images than are asked about.
    distinct = list(dict.fromkeys(paths))
    matched = spreadsheet.matched(distinct, is_part=True, sources=source_paths(files))
    by_path = dict(zip(distinct, zip(*map(matched.cells, columns), strict=True), strict=True))
    texts = [
        {name: cell.text for name, cell in zip(names, by_path[path], strict=True)} for path in paths
    ]
    for one in loaded.model.covariates:
        if one.usual is not None and (blank := sum(is_blank(own[one.name]) for own in texts)):
            sheets = count(blank, "sheet")
            logger.warning(
                "No %s for %s; as in training, the usual one stands in", one.name, sheets
            )
    return texts


@contextmanager
def _open_all(sources: Sequence[StrPath], page: int | None) -> Iterator[list[RecordingFile]]:
    """Paths begin with their source, as it was given."""
    if not sources:
        raise OptionError("predict needs at least one image or folder")
    with ExitStack() as stack:
        files = []
        for source in map(Path, sources):
            for file in stack.enter_context(open_recordings(source, page)).files:
                is_itself = source.is_file() and file.path == source.name
                files.append(replace(file, path=str(source if is_itself else source / file.path)))
        yield files
