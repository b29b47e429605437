"""Which recordings are of one patient, and the pseudonyms under which that is stored."""

import hmac
import itertools
import logging
import os
import re
import secrets
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from platformdirs import user_config_path

from ..classes import short_name
from ..errors import DataError, OptionError, count
from ..files import StrPath, atomic_path, fingerprint
from ..text import identifier, plain
from .labels import SPLIT_NAME
from .spreadsheets import PATH_COLUMNS, Matched, Spreadsheet, is_blank

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

NO_GROUPS, BY_FOLDER, BY_FILE = "none", "folders", "files"
Column = Union[Sequence[Hashable], np.ndarray, "pd.Series"]
Groups = StrPath | Column | None
"""One of the words above, a spreadsheet, or a patient for each row."""

_ENDINGS = ("id", "", "no", "nr", "num", "number", "code", "key", "ref", "identifier")
PATIENT_HEADINGS = (
    *(who + end for end in _ENDINGS for who in ("patient", "subject", "participant")),
    *(who + end for end in ("id", "no", "nr") for who in ("pat", "pt", "subj", "person")),
    *("mrn", "medicalrecordnumber", "nhsnumber", "hospitalnumber", "hospitalno", "patientname"),
)
GROUP_HEADINGS = ("group", "groupid")
# These may also be a study's arms, or number the recordings.
_DOUBTFUL_HEADINGS = (*GROUP_HEADINGS, "pid", "id", "studyid", "caseid", "case", "name")
_LEAST_PATIENTS = 5

_PATIENT_FOLDER = re.compile(r"(p|pt|pat|patient|s|subj?|subject|id|mrn|case)[ _#-]*[a-z]?\d+.*")
_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
)
_OTHER_FOLDER = re.compile(
    rf"(batch|part|type|set|site|ward|visit|day|week|scans?|images?|ecgs?)[ _-]?\w?\d*"
    rf"|{_MONTH}[ _-]?\d*|(19|20)\d\d([ _.-]\d\d?){{1,2}}"
)
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_SHEETS, _MOST_YEARS = 50, 9  # of a usual patient, and of a study
_LEAST_FOLDERS, _LEAST_TOP_FOLDERS = 4, 6


def is_word(groups: Groups, *words: str) -> bool:
    return isinstance(groups, str) and groups in words


def pseudonym(name: str) -> str:
    return keyed(fingerprint(name))


def keyed(digest: str) -> str:
    """A plain digest of a hospital number is undone by trying all numbers, so a secret goes in."""
    key = _key(key_path())
    return (
        f"p{fingerprint(key)[:6]}.{hmac.digest(key.encode(), digest.encode(), 'sha256')[:8].hex()}"
    )


def key_of(pseudonym: str) -> str:
    """Pseudonyms can be compared only if this is equal."""
    return pseudonym.partition(".")[0]


def key_path() -> Path:
    folder = os.environ.get("ECG2ARFF_CONFIG") or user_config_path("ecg2arff", appauthor=False)
    return Path(folder, "patients.key").absolute()


@cache
def _key(path: Path) -> str:
    key = secrets.token_hex()
    try:
        if not (path.is_file() and path.stat().st_size):
            with atomic_path(path) as scratch:
                scratch.touch(0o600)
                scratch.write_text(key)
        return path.read_text("latin-1").strip()
    except OSError as error:
        logger.warning(
            "Cannot keep %s (%s), so patients will not be known again in other files",
            path,
            error.strerror,
        )
        return key


def patients_in_spreadsheet(matched: Matched, column: int) -> list[str | None]:
    """P01 and p01, or 007 and 7, are taken for one patient: joining too much cannot leak."""
    return [None if is_blank(c.text) else identifier(c.text) or None for c in matched.cells(column)]


def patient_column(spreadsheet: Spreadsheet, classes: int) -> int | None:
    """Under a doubtful heading, the column must have many values, some twice."""
    if columns := spreadsheet.headed(PATIENT_HEADINGS):
        return columns[0]
    for column in spreadsheet.headed(_DOUBTFUL_HEADINGS):
        files = defaultdict(set)
        for line in spreadsheet.lines:
            if not is_blank(line.cells[column]):
                files[identifier(line.cells[column])].add(line.cells[spreadsheet.key])
        if len(files) >= max(_LEAST_PATIENTS, classes + 1) and max(map(len, files.values())) > 1:
            return column
    return None


def read_groups(path: StrPath, keys: Sequence[str] = PATH_COLUMNS) -> tuple[Spreadsheet, int]:
    """Return the spreadsheet that --groups names, and its column of patients."""
    spreadsheet = Spreadsheet.read(path, (*GROUP_HEADINGS, *PATIENT_HEADINGS), keys)
    if not spreadsheet.header:
        return spreadsheet, 1
    if not (
        columns := spreadsheet.headed(PATIENT_HEADINGS)[:1] + spreadsheet.headed(GROUP_HEADINGS)
    ):
        raise spreadsheet.lacking(" or patient")
    return spreadsheet, spreadsheet.only_one(columns, "the groups")


def values_by_path(given: Any, paths: Sequence[str], what: str) -> list[str | None]:
    """Read one value a row. A Series goes by its index if that has all the paths."""
    import pandas as pd

    if isinstance(given, pd.Series) and given.index.is_unique:
        by_path = given.rename(index=str)
        given = by_path[list(paths)] if set(paths) <= set(by_path.index) else given
    if np.ndim(given) != 1 or len(given) != len(paths):
        raise OptionError(f"{what} needs one value for each of the {count(len(paths), 'row')}")
    return [None if pd.isna(value) else str(value) for value in given]


def patients_in_array(groups: Any, paths: Sequence[str]) -> list[str | None]:
    return [name and identifier(name) for name in values_by_path(groups, paths, "groups")]


def patients_by_folder(
    paths: Sequence[str], labels: Iterable[str | None], is_asked: bool
) -> list[str | None] | None:
    """Take the first level of subfolders that are named like patients, or else many and small.

    If they were asked for, any level with two folders will do.
    """
    classes = {plain(label) for label in labels if label}
    folders = [[plain(short_name(name)) for name in path.split("/")[:-1]] for path in paths]
    is_by_class = any(name in classes for own in folders for name in own)
    folders = [
        [n for n in own if n not in classes and not SPLIT_NAME.fullmatch(n)] for own in folders
    ]
    levels = [list(level) for level in itertools.zip_longest(*folders)]
    least = _LEAST_FOLDERS if is_by_class else _LEAST_TOP_FOLDERS
    tests: list[Callable[[Counter[str]], bool]] = [
        lambda sizes: _are_mostly(_PATIENT_FOLDER, sizes),
        lambda sizes: len(sizes) >= least and _may_be_patients(sizes),
        lambda sizes: is_asked,
    ]
    for test, level in itertools.product(tests, levels):
        if len(sizes := Counter(filter(None, level))) > 1 and test(sizes):
            return [name and identifier(name) for name in level]
    if is_asked:
        raise DataError("--groups folders needs a subfolder for each patient, and there are none")
    return None


def _are_mostly(pattern: re.Pattern[str], names: Collection[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names) > len(names) / 2


def _may_be_patients(sizes: Counter[str]) -> bool:
    are_years = len(sizes) <= _MOST_YEARS and _are_mostly(_YEAR, sizes)
    is_small = statistics.median(sizes.values()) <= _MOST_SHEETS
    return is_small and not are_years and not _are_mostly(_OTHER_FOLDER, sizes)


def announce_patients(names: Sequence[str | None], source: str, is_guessed: bool = False) -> None:
    patients, alone = len(set(names) - {None}), names.count(None)
    if not patients:
        raise DataError(f"{source} gives no patient for any row")
    doubt = f" If those are not patients, give --groups {BY_FILE}." if is_guessed else ""
    logger.info(
        "%s by %s, from %s. A patient's ECGs stay together in every test.%s",
        f"Grouping {count(len(names) - alone, 'ECG')}",
        count(patients, "patient"),
        source,
        doubt,
    )
    if alone:
        logger.warning(
            "No patient for %s; each counts as a patient of its own", count(alone, "ECG")
        )
