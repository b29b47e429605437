"""The labelled sheets that a net learns from, decoded once."""

from dataclasses import dataclass

import numpy as np

from ...evaluation.preparing import Study
from ...evaluation.sheet_study import study_sheets
from ...extraction.dataset import Sheets
from ...extraction.extract import remark_on_views
from ...extraction.loop import compute_features
from ...extraction.reader import Reader
from ...extractors.cache import cached_rows
from ...files import StrPath
from ...inputs.sheets.views import TRACE
from ...recipe import Recipe
from ...runtime.cache import digest
from ...runtime.run import Hardware, Progress


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`inputs` has each of the study's sheets as a picture, or for a head as frozen features."""

    recipe: Recipe
    study: Study
    inputs: np.ndarray


def load_training_set(
    sheets: Sheets,
    recipe: Recipe,
    as_pictures: bool,
    groups: StrPath | None,
    skip_bad: bool,
    hardware: Hardware,
    jobs: int | None,
    progress: Progress,
) -> TrainingSet:
    reader = Reader(sheets.files, [recipe], skip_bad, jobs, progress)
    pictures = {}
    if as_pictures:
        pictures = dict(reader.inputs(recipe, reader.digests, "Reading sheets"))
    else:
        caches = compute_features(reader, [recipe], hardware)
    origins, labels = sheets.readable(reader.finish())
    if recipe.view == TRACE:
        remark_on_views(origins)
    if as_pictures:
        inputs = np.stack([pictures[o.sha256] for o in origins])
    else:
        inputs = cached_rows(caches[recipe], [origin.sha256 for origin in origins])
    study, rows = study_sheets(sheets, recipe, origins, labels, list(map(digest, inputs)), groups)
    return TrainingSet(recipe, study, inputs[rows])
