"""What was done to a table, kept in its relation name, the one thing that Weka's Save preserves.

Steps are appended as Weka appends its filters:
khan-vgg16-page-ecg2arff.train-5f2a9c01-ecg2arff.select.pso-ecg2arff.smote-K3-S1
"""

import re

SYNTHETIC_SHEETS = "-ecg2arff.synthetic-sheets"
SELECTED_ON_THESE_ROWS = "-ecg2arff.select.like"

_TRAIN = re.compile(r"-ecg2arff\.train-([0-9a-f]{8})")
_SMOTE = re.compile(r"-ecg2arff\.smote-K\d+-S\d+")
_SMOTE_ROWS_UNKNOWN = "-ecg2arff.smote-unmarked"
_WEKA_CHANGED_COLUMNS = re.compile(r"weka\.filters\.\w+\.attribute\.")

_FITTED_FEATURES = {
    r"-ecg2arff\.select\.": "the features were selected on rows that are scored",
    r"weka\.filters\.supervised\.attribute\.(?!ClassOrder|NominalToBinary)(\w+)": (
        "Weka's {} filter saw the labels of rows that are scored"
    ),
    # What "Save reduced data" in Explorer's Select attributes tab leaves.
    r"weka\.filters\.unsupervised\.attribute\.Remove-V": (
        "the features seem to come from Weka's attribute selection, which saw rows that are scored"
    ),
}
_SYNTHETIC_ROWS = {
    r"-ecg2arff\.smote-": "rows made by smote cannot be told from real ones without the side file",
    r"weka\.filters\.[\w.]*SMOTE": "rows made by Weka's SMOTE cannot be told from real ones",
}


def base_name(relation: str) -> str:
    return re.split(r"-(?:ecg2arff|weka)\.", relation)[0]


def split_in_two(relation: str, split_id: str) -> tuple[str, str]:
    """Return the relation names of a table's training and held-out parts."""
    return f"{relation}-ecg2arff.train-{split_id[:8]}", f"{relation}-ecg2arff.test-{split_id[:8]}"


def held_out_mark(relation: str) -> str:
    """Return how the relation of the rows held out from this table ends, or ''.

    A Weka filter that has since changed the columns makes those rows unfit to score.
    """
    splits = list(_TRAIN.finditer(relation))
    if not splits or _WEKA_CHANGED_COLUMNS.search(relation, splits[-1].end()):
        return ""
    return f"-ecg2arff.test-{splits[-1][1]}"


def before_split(relation: str) -> str:
    """Return the steps up to the last hold-out: those that also saw the held-out rows."""
    splits = list(_TRAIN.finditer(relation))
    return relation[: splits[-1].start()] if splits else relation


def with_selection(relation: str, method: str) -> str:
    return f"{relation}-ecg2arff.select.{method}"


def with_smote(relation: str, neighbors: int, seed: int) -> str:
    return f"{relation}-ecg2arff.smote-K{neighbors}-S{seed}"


def without_smote(relation: str) -> str:
    return _SMOTE.sub("", relation)


def with_smote_rows_unknown(relation: str) -> str:
    """Make the mark permanent, so that no later side file is taken to account for those rows."""
    return _SMOTE.sub(_SMOTE_ROWS_UNKNOWN, relation)


def features_saw_labels(relation: str) -> bool:
    return bool(_matches(_FITTED_FEATURES, relation))


def leaks(relation: str) -> list[str]:
    """Return the reasons why a score on the rows that went through these steps is too high."""
    return _matches(_FITTED_FEATURES | _SYNTHETIC_ROWS, relation)


def _matches(reasons: dict[str, str], relation: str) -> list[str]:
    found = ((re.search(pattern, relation), reason) for pattern, reason in reasons.items())
    return [reason.format(*match.groups()) for match, reason in found if match]
