"""What a run says of the recordings that it read."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..errors import count, some
from ..tables.copies import sets_of_copies
from ..tables.origins import Origin

logger = logging.getLogger(__name__)

_NAMED = 3  # files on a line


def remark_on_labels(origins: Sequence[Origin], labels: list[str | None]) -> None:
    unlabelled = [o.path for o, label in zip(origins, labels, strict=True) if label is None]
    if len(unlabelled) == len(labels):
        logger.info("No folder and no spreadsheet gives a label, so every class is ?")
    elif unlabelled:
        images = count(len(unlabelled), "file")
        logger.warning("No label for %s, whose class is ?: %s", images, some(unlabelled, _NAMED))
    for copies in sets_of_copies(origins, labels):
        if copies.has_conflict:
            paths = sorted(copies.path_of_label.values())
            logger.warning("One recording has several labels: %s", some(paths))


def remark_on_readings(origins: Sequence[Origin]) -> None:
    """Sum up the verdicts. The side file has each row's."""
    verdicts = {o.path: o.verdict for o in origins if o.verdict}

    def by_phrase(phrases_of: Callable[[str], Iterable[str]]) -> list[tuple[str, str, str]]:
        paths = defaultdict(list)
        for path in verdicts:
            for phrase in dict.fromkeys(phrases_of(path)):
                paths[phrase].append(path)
        commonest = sorted(paths.items(), key=lambda item: -len(item[1]))
        return [(count(len(own), "ECG"), phrase, some(own, _NAMED)) for phrase, own in commonest]

    for line in by_phrase(lambda path: verdicts[path].doubts.values()):
        logger.warning("Doubtful leads give no values (?) in %s: %s (%s)", *line)
    for line in by_phrase(lambda path: verdicts[path].cautions):
        logger.warning("Doubtful, in %s: %s (%s)", *line)
    for line in by_phrase(lambda path: verdicts[path].assumed):
        logger.info("Assumed for %s: %s (%s)", *line)
    for line in by_phrase(lambda path: verdicts[path].remarks):
        logger.info("In %s, %s (%s)", *line)


def remark_on_views(origins: Sequence[Origin]) -> None:
    known = [(origin.path, origin.facts) for origin in origins if origin.facts]
    for what, paths in (
        ("Turned upright", [path for path, facts in known if facts.quarter_turns]),
        ("Inverted, being light on dark", [path for path, facts in known if facts.is_negative]),
    ):
        if paths:
            logger.info("%s: %s (%s)", what, count(len(paths), "sheet"), some(paths, _NAMED))
    gridless = [origin for origin in origins if origin.facts and origin.facts.lacks_grid]
    for has_traces, outcome in (
        (True, "the view is cut to the traces"),
        (False, "there are no traces either, so the net sees the whole picture"),
    ):
        if paths := [origin.path for origin in gridless if bool(origin.inkprint) == has_traces]:
            sheets = count(len(paths), "sheet")
            logger.warning("No grid found on %s; %s: %s", sheets, outcome, some(paths, _NAMED))
