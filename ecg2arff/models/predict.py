"""`predict`: a model's answers for files and folders, through the pipeline of `extract`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import OptionError
from ..extraction.loop import measure
from ..files import StrPath
from ..inputs.listing import RecordingFile, open_images
from ..runtime.run import Hardware, Progress, Run, no_progress
from .answers import Prediction, answers
from .model import LoadedModel, load_model

_BLOCK = 1_000  # sheets whose features are in memory at once


def predict(
    model: StrPath,
    images: StrPath | Sequence[StrPath],
    *,
    nets: Sequence[StrPath] = (),
    weights: Mapping[str, StrPath] | None = None,
    page: int | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Prediction]:
    """Answer for each sheet in these files, folders and zips, in order."""
    run = Run(jobs, progress, Hardware(device, precision, batch_size))
    return predict_with(load_model(model, nets, weights), images, run, page, skip_bad)


def predict_with(
    loaded: LoadedModel,
    images: StrPath | Sequence[StrPath],
    run: Run,
    page: int | None,
    skip_bad: bool,
) -> list[Prediction]:
    extractor = loaded.extractor
    with _open_all([images] if isinstance(images, str | PathLike) else images, page) as files:
        measured = measure(files, [extractor], run, skip_bad)
    origins = measured.origins
    readable = [origin for origin in origins if origin]
    blocks = (readable[start : start + _BLOCK] for start in range(0, len(readable), _BLOCK))
    found = (
        answer
        for block in blocks
        for answer in answers(loaded.model, loaded.rows(measured.columns(extractor, block)), block)
    )
    skipped = measured.reader.skipped
    return [
        next(found)
        if origin
        else Prediction(
            file.path,
            "unreadable",
            reason=f"The file cannot be opened: {skipped[file.path]}.",
            advice="Scan or save it again.",
        )
        for file, origin in zip(files, origins, strict=True)
    ]


@contextmanager
def _open_all(sources: Sequence[StrPath], page: int | None) -> Iterator[list[RecordingFile]]:
    """Paths begin with their source, as it was given."""
    if not sources:
        raise OptionError("predict needs at least one image or folder")
    with ExitStack() as stack:
        files = []
        for source in map(Path, sources):
            for file in stack.enter_context(open_images(source, page)).images:
                is_itself = source.is_file() and file.path == source.name
                files.append(replace(file, path=str(source if is_itself else source / file.path)))
        yield files
