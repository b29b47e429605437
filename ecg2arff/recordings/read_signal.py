"""`read_signal`: one file of any kind, or an array, as twelve leads."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from ..errors import OptionError, RecordingError, some
from ..files import StrPath
from ..signals.signal import LEADS, MILLIVOLTS, StoredLead, lead_named
from ..signals.stated import Stated
from ..text import Names, names_in
from .listing import open_one
from .memory import Memory
from .reading import Reading
from .signal_file import Stored, reading_of


def read_signal(
    source: StrPath | ArrayLike,
    *,
    rate: float | None = None,
    unit: str | None = None,
    leads: Names = (),
    speed: float | None = None,
    gain: str | float | None = None,
    layout: str | None = None,
    order: str | None = None,
    page: int | None = None,
) -> Reading:
    """Return an ECG as ten seconds of twelve leads in millivolts, with a verdict on them.

    A sheet that cannot be digitised gives a Reading whose `status` is 'failed'.

    source: a sheet, a signal file, or an array with a lead in each row or in each column.
    rate: an array's samples a second.
    unit: an array's unit: 'mV', which is the default, 'uV' or 'V'.
    leads: the names of an array's leads, unless they are the usual twelve in the usual order.
        A DataFrame's are its headings.
    speed, gain, layout, order: what is known of a sheet, as for `digitize`.
    page: that of a PDF or TIFF, counted from 1.
    """
    stated = Stated.of(locals())
    if not isinstance(source, str | PathLike):
        return _of_array(source, rate, unit or "mV", names_in(leads))
    if rate or unit or leads:
        raise OptionError("rate, unit and leads describe an array; a file gives its own")
    try:
        with open_one(source, page) as file:
            return Memory([stated]).apply(lambda one: one.reading(stated), file.open())
    except RecordingError as error:
        raise RecordingError(f"cannot read {source}: {error}") from None


def _of_array(source: ArrayLike, rate: float | None, unit: str, leads: Sequence[str]) -> Reading:
    if not rate:
        raise OptionError("an array needs its rate in samples a second, as in rate=500")
    if unit.lower() not in MILLIVOLTS:
        raise OptionError(f"unit takes mV, uV or V, not '{unit}'")
    if leads and (unknown := [name for name in leads if not lead_named(name)]):
        raise OptionError(f"{some(unknown)} is no lead; name them as in {some(LEADS, 7)}")
    names = leads or [str(name) for name in getattr(source, "columns", LEADS)]
    try:
        samples = np.atleast_2d(np.asarray(source, float))
    except (TypeError, ValueError):
        raise OptionError("give one file, or an array of numbers") from None
    samples = samples.T if len(samples) > samples.shape[-1] else samples
    if samples.ndim != 2 or len(samples) != len(names):
        raise OptionError(
            f"an array of the shape {np.shape(source)} does not have {len(names)} leads; "
            "name its leads, as in leads=['I', 'II']"
        )
    stored = [StoredLead(name, own, rate, unit) for name, own in zip(names, samples, strict=True)]
    try:
        return reading_of(Stored("Array", stored))
    except RecordingError as error:
        raise RecordingError(f"cannot read the array: {error}") from None
