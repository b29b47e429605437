"""Faults of a recording that show in its signal, whether it came from a file or from a sheet."""

from .signal import Signal
from .verdict import Verdict


def judged(signal: Signal) -> Verdict:
    return Verdict()
