"""HL7's annotated ECG, whose rhythm may lie in several series and sequence sets."""

import re
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import RecordingError
from ..signals.signal import MILLIVOLTS, StoredLead
from ..text import decoded
from .reader_warnings import watched_reader
from .signal_file import Stored
from .stretches import joined, timed

_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6}
_TIMESTAMP = re.compile(r"(\d{14})(\.\d+)?")


def read_aecg(data: bytes) -> Stored:
    from defusedxml import DefusedXmlException, ElementTree

    with watched_reader():
        try:
            root = ElementTree.fromstring(decoded(data))
        except DefusedXmlException:
            raise RecordingError("XML with entity declarations, which are not allowed") from None
        groups = [
            _sequence_set(one, _timestamp(_given(series, "effectiveTime/low")))
            for series in _all(root, "component/series")
            if _given(series, "code", "code").upper() != "REPRESENTATIVE_BEAT"
            for one in _all(series, "component/sequenceSet")
        ]
    return joined("HL7 aECG", *timed(groups))


def _sequence_set(
    element: Element, series_start: float | None
) -> tuple[list[StoredLead], float | None]:
    """Return its leads, and the second at which they start."""
    sequences = [(_given(one, "code", "code"), one) for one in _all(element, "component/sequence")]
    kind, clock = next((s for s in sequences if s[0].upper().startswith("TIME_")), ("", element))
    if not (step := _seconds(clock, "value/increment")):
        raise RecordingError("gives no time between its samples")
    if kind.upper() == "TIME_ABSOLUTE":
        start = _timestamp(_given(clock, "value/head"))
    elif (start := _seconds(clock, "value/head")) is not None:
        start += series_start or 0
    return [_lead(code, one, 1 / step) for code, one in sequences if one is not clock], start


def _lead(code: str, sequence: Element, rate: float) -> StoredLead:
    name = re.sub("(?i).*_ECG_LEAD_", "", code)
    digits = " ".join(one.text or "" for one in _all(sequence, "value/digits"))
    scale, origin = (_millivolts(sequence, f"value/{part}") for part in ("scale", "origin"))
    samples = np.array(digits.split(), float) * (scale or 1) + (origin or 0)
    return StoredLead(name, samples, round(rate, 3), "mV" if scale else "")


def _all(element: Element, path: str) -> list[Element]:
    return element.findall("/".join(f"{{*}}{tag}" for tag in path.split("/")))


def _given(element: Element, path: str, attribute: str = "value") -> str:
    return next((one.get(attribute, "") for one in _all(element, path)), "").strip()


def _seconds(element: Element, path: str) -> float | None:
    value, unit = _given(element, path), _SECONDS.get(_given(element, path, "unit"))
    return float(value) * unit if value and unit else None


def _millivolts(element: Element, path: str) -> float | None:
    spelled = re.sub("[µμ]", "u", _given(element, path, "unit").lower())
    value, unit = _given(element, path), MILLIVOLTS.get(spelled)
    return float(value) * unit if value and unit else None


def _timestamp(text: str) -> float | None:
    """Return seconds, or None if anonymising has left no time. Only differences are used."""
    if not (parts := _TIMESTAMP.match(text)):
        return None
    try:
        whole = datetime.strptime(parts[1], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return None
    return whole.timestamp() + float(parts[2] or 0)
