"""The errors that ecg2arff raises on purpose. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable, Mapping


class Ecg2ArffError(Exception):
    """Base of every error that a user can put right."""


class OptionError(Ecg2ArffError):
    """An option is out of range, or options contradict each other."""


class FormatError(Ecg2ArffError):
    """An ARFF or CSV file cannot be read."""


class DataError(Ecg2ArffError):
    """The input was read but does not suit the job."""


class RecordingError(Ecg2ArffError):
    """One file, be it a picture or a signal, cannot be read."""


class TooManyPixelsError(RecordingError):
    """An image is too large to be decoded."""


class NotDigitisedError(RecordingError):
    """A picture was decoded, but gives no signal. Its argument is the reason."""

    def __str__(self) -> str:
        return f"not digitised: {self.args[0]}"


class UnreadableFilesError(Ecg2ArffError):
    """Some files of a source cannot be read. `reasons` maps each path to its cause."""

    def __init__(self, reasons: Mapping[str, object]) -> None:
        self.reasons = {path: str(reason) for path, reason in reasons.items()}
        listing = "; ".join(f"{path} ({reason})" for path, reason in self.reasons.items())
        super().__init__(
            f"cannot read {count(len(reasons), 'file')}: {listing}. "
            "Replace them, or leave them out with --skip-bad; what was read is kept."
        )


class NetError(Ecg2ArffError):
    """A net is unknown, its weights cannot be had, or its device cannot run it."""


class UnknownNetError(NetError):
    """A name is none of the `known` ones."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        self.name, self.known = name, set(known)
        close = difflib.get_close_matches(name, sorted(self.known), n=3)
        hint = f"did you mean {' or '.join(close)}?" if close else "try vgg16 or resnet18"
        super().__init__(f"'{name}' is not a net with pretrained weights; {hint}")


class WeightsError(NetError):
    """Published weights cannot be downloaded. `missing` maps each net to their address."""

    def __init__(self, missing: Mapping[str, str], is_optional: bool = False) -> None:
        self.missing = dict(missing)
        net = next(iter(missing))
        others = " ".join(f"--without {name}" for name in missing)
        super().__init__(
            f"cannot download {' or '.join(missing.values())}. Check the connection, or save the "
            f"file elsewhere and give --weights {net}=FILE, or "
            + (f"leave it out with {others}" if is_optional else "choose another --net")
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.missing,)  # so that a worker can send it back


class ClusterError(Ecg2ArffError):
    """A Dask cluster cannot be reached, or failed."""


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
