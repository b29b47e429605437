"""What was done to a table, kept in its relation name, the one thing that Weka's Save preserves.

Steps are appended as Weka appends its filters:
khan-vgg16-page-ecg2arff.train-5f2a9c01-ecg2arff.select.pso-ecg2arff.smote-K3-S1
"""

import re

SYNTHETIC_SHEETS = "-ecg2arff.synthetic-sheets"
SELECTED_ON_THESE_ROWS = "-ecg2arff.select.like"
SELECTED_ELSEWHERE = "-ecg2arff.narrowed"
TUNED_ON_THESE_ROWS = "-ecg2arff.tuned"
HEADS = "-ecg2arff.heads"
GROUPED = "-ecg2arff.grouped"
GROUPS_LOST = "-ecg2arff.groups-lost"
DISTINCT = "-ecg2arff.distinct"
COPIES_LOST = "-ecg2arff.copies-lost"

_TRAIN = re.compile(r"-ecg2arff\.train-([0-9a-f]{8})")
_SMOTE = re.compile(r"-ecg2arff\.smote-K\d+-S\d+")
_SMOTE_ROWS_UNKNOWN = "-ecg2arff.smote-unmarked"
_WEKA_CHANGED_COLUMNS = re.compile(r"weka\.filters\.\w+\.attribute\.")

_FITTED_FEATURES = {
    r"-ecg2arff\.select\.(?!like)": "the features were selected on rows that are scored",
    re.escape(SELECTED_ON_THESE_ROWS): "the features may have been selected on these images",
    re.escape(TUNED_ON_THESE_ROWS): "the net was fine-tuned on sheets that are scored",
    re.escape(HEADS): "the heads were trained on rows that are scored",
    r"weka\.filters\.supervised\.attribute\.(?!ClassOrder|NominalToBinary)(\w+)": (
        "Weka's {} filter saw the labels of rows that are scored"
    ),
    # What "Save reduced data" in Explorer's Select attributes tab leaves.
    r"weka\.filters\.unsupervised\.attribute\.Remove-V": (
        "the features seem to come from Weka's attribute selection, which saw rows that are scored"
    ),
}
_UNFIT_ROWS = {
    re.escape(GROUPS_LOST): "its groups were in a side file that is lost; give --groups again",
    r"weka\.filters\.[\w.]*RemoveMisclassified": "Weka removed the rows that are hard to classify",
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


def is_held_out(relation: str) -> bool:
    return bool(re.search(r"-ecg2arff\.test-[0-9a-f]{8}$", relation))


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


def is_narrowed(relation: str) -> bool:
    """Tell whether selection took columns away, so that different rows may look alike."""
    return "-ecg2arff.select." in relation or SELECTED_ELSEWHERE in relation


def has_lost_columns(relation: str) -> bool:
    return is_narrowed(relation) or bool(_WEKA_CHANGED_COLUMNS.search(relation))


def selected_on_own_rows(relation: str) -> bool:
    """Tell whether `select` chose the features, and on no rows but those of this table."""
    earlier = before_split(relation)
    if any(
        mark in relation for mark in (SELECTED_ON_THESE_ROWS, SELECTED_ELSEWHERE, "-ecg2arff.test-")
    ):
        return False
    _, selection, later = relation.partition("-ecg2arff.select.")
    if not selection or re.search(r"weka\.filters\.\w+\.instance\.", later):
        return False
    return earlier == relation or not features_saw_labels(earlier)


def leaks_on_test_file(train: str, test: str, has_more_columns: bool) -> list[str]:
    """Return the leaks of a test file, once the rows that occur in training are left out."""
    train = train.replace(TUNED_ON_THESE_ROWS, "")  # the test file has its own mark for that
    if selected_on_own_rows(train):
        return leaks(test.replace(SELECTED_ON_THESE_ROWS, ""))
    doubt = "the training file's features may have been chosen on rows of the test file"
    return leaks(test) or [doubt] * (has_more_columns or features_saw_labels(train))


def earlier_steps(relation: str) -> list[tuple[str, bool]]:
    """Name what has seen labels, and tell whether the held-out rows were kept from each."""
    untuned = relation.replace(TUNED_ON_THESE_ROWS, "")
    steps = []
    if TUNED_ON_THESE_ROWS in relation:
        steps.append(("Fine-tuning", TUNED_ON_THESE_ROWS not in before_split(relation)))
    if features_saw_labels(untuned):
        steps.append(("Selection", not features_saw_labels(before_split(untuned))))
    return steps


def leaks(relation: str) -> list[str]:
    """Return the reasons why a score on the rows that went through these steps is too high."""
    return _matches(_FITTED_FEATURES | _UNFIT_ROWS, relation)


def ungrouped(relation: str) -> list[str]:
    """Return the reason, if there is one, why copies of these rows may fall in different folds."""
    reason = "it may hold copies, which cannot be found without its .rows.csv; restore that file"
    return [reason] if COPIES_LOST in relation else []


def _matches(reasons: dict[str, str], relation: str) -> list[str]:
    found = ((re.search(pattern, relation), reason) for pattern, reason in reasons.items())
    return [reason.format(*match.groups()) for match, reason in found if match]
