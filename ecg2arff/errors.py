"""The errors that ecg2arff raises on purpose. Each message names the cause and the remedy."""

from collections.abc import Iterable, Mapping


class Ecg2ArffError(Exception):
    """Base of every error that a user can put right."""


class OptionError(Ecg2ArffError):
    """An option is out of range, or options contradict each other."""


class FormatError(Ecg2ArffError):
    """An ARFF or CSV file cannot be read."""


class DataError(Ecg2ArffError):
    """The input was read but does not suit the job."""


class ImageError(Ecg2ArffError):
    """One image cannot be decoded."""


class UnreadableImagesError(Ecg2ArffError):
    """Some images of a source cannot be decoded. `reasons` maps each path to its cause."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        self.reasons = dict(reasons)
        listing = "; ".join(f"{path} ({reason})" for path, reason in self.reasons.items())
        super().__init__(
            f"cannot read {count(len(reasons), 'image')}: {listing}. "
            "Replace them, or leave them out with --skip-bad."
        )


class NetError(Ecg2ArffError):
    """A net is unknown, its weights cannot be had, or its device cannot run it."""


class WekaError(Ecg2ArffError):
    """Weka or Java is missing, or failed."""


def count(number: int, noun: str) -> str:
    """Return '1 row' or '1,932 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], limit: int = 5) -> str:
    """List the first few names and count the rest."""
    listed = list(names)
    shown = ", ".join(listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit:,} more"
