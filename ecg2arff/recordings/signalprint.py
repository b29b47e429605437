"""What all files of one signal share, whatever their format, rate and resolution.

It has the size of a sheet's inkprint, and is compared in the same way: two halves, either of which
may match. One has the signs of the leads' slopes, and the other of their bends.
"""

import numpy as np

from ..sheets.inkprint import PRINT_BYTES
from ..signals.signal import INDEPENDENT, Signal

_BITS = PRINT_BYTES * 8 // 2
_STEP = 20  # samples that are averaged into one: 40 ms, which even 100 Hz resolves


def signalprint(signal: Signal) -> bytes:
    """Short or missing leads are made up for by repeating the others."""
    leads = [lead for lead in INDEPENDENT if signal.has_lead[lead]] or np.flatnonzero(
        signal.has_lead
    )
    coarse = signal.mv[leads].reshape(len(leads), -1, _STEP).mean(axis=2)
    halves = []
    for changes in (np.diff(coarse, order) for order in (1, 2)):
        signs = [
            np.resize(lead[np.isfinite(lead)] > 0, _BITS // len(INDEPENDENT)) for lead in changes
        ]
        halves.append(np.resize(signs, _BITS))
    return np.packbits(halves).tobytes()
