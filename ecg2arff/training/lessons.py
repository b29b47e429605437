"""The labelled sheets that a net learns from, decoded once."""

from dataclasses import dataclass

import numpy as np

from ..cache import digest
from ..evaluation.sheet_study import study_sheets
from ..evaluation.study import Study
from ..features.extraction import remark_on_views
from ..features.pipeline import compute_features
from ..features.reading import Reader
from ..features.source import Sheets
from ..features.store import cached_rows
from ..files import StrPath
from ..hardware import Hardware
from ..images.views import TRACE
from ..progress import Progress
from ..recipe import Recipe


@dataclass(frozen=True, eq=False)
class Lessons:
    """`inputs` has each of the study's sheets as a picture, or for a head as frozen features."""

    recipe: Recipe
    study: Study
    inputs: np.ndarray


def load_lessons(
    sheets: Sheets,
    recipe: Recipe,
    as_pictures: bool,
    groups: StrPath | None,
    skip_bad: bool,
    hardware: Hardware,
    jobs: int | None,
    progress: Progress,
) -> Lessons:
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
    return Lessons(recipe, study, inputs[rows])
