"""Ten seconds of twelve leads, whatever rate, unit, order and spelling they were stored in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from ..errors import RecordingError, some

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
WALLS = {
    "inferior": ("II", "III", "aVF"),
    "lateral": ("I", "aVL", "V5", "V6"),
    "anterior": ("V2", "V3", "V4"),
}
INDEPENDENT = [0, 1, 6, 7, 8, 9, 10, 11]
RATE, SECONDS = 500, 10
SAMPLES = RATE * SECONDS
# Each limb lead, from I and II.
LIMB_LEADS = np.array([(1, 0), (0, 1), (-1, 1), (-0.5, -0.5), (1, -0.5), (-0.5, 1)])
MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "nv": 1e-6}
PLAUSIBLE_MV = (0.02, 50)  # from a lead's lowest point to its highest

_RATES = (50, 20_000)
_LEAST_SECONDS = 2
_BRIDGED_SECONDS = 0.02  # lost samples are interpolated up to this
_SPELLINGS = {
    **{name.lower(): lead for lead, name in enumerate(LEADS)},
    **{
        f"d{name}": lead
        for lead, own in enumerate(("i 1", "ii 2", "iii 3"))
        for name in own.split()
    },
    **{f"c{number}": 5 + number for number in range(1, 7)},
    "mlii": 1,
}
_WORDS_ROUND_A_NAME = re.compile(r"(mdc|ecg|ekg|lead)-?|einthoven|goldberger|wilson|[\s_.:(),'\"]")


class StoredLead(NamedTuple):
    """A channel as its file has it. `unit` is empty if the file gives none."""

    name: str
    samples: np.ndarray
    rate: float
    unit: str


@dataclass(frozen=True, eq=False)
class Signal:
    """`mv` has a row for each of LEADS and RATE samples a second, NaN where there are none."""

    mv: np.ndarray

    @classmethod
    def of(cls, stored: Sequence[StoredLead]) -> Self:
        """Raises RecordingError, rather than guess a name or a unit."""
        mv, taken = np.full((len(LEADS), SAMPLES), np.nan, np.float32), set()
        for channel in stored:
            if not (named := lead_named(channel.name)):
                continue
            if named[0] in taken:
                raise RecordingError(f"has the lead {LEADS[named[0]]} twice")
            taken.add(named[0])
            _fill(mv[named[0]], channel, named[1])
        if not taken:
            raise RecordingError(
                f"names none of its channels as a lead, such as {some(LEADS[::3])}"
            )
        _derive_limb_leads(mv)
        _check_plausible(mv)
        return cls(mv)

    def without(self, leads: Iterable[int]) -> Self:
        """No limb lead is derived again: whatever put one in doubt may have harmed the others."""
        mv = self.mv.copy()
        mv[list(leads)] = np.nan
        return type(self)(mv)

    @property
    def has_lead(self) -> np.ndarray:
        return np.isfinite(self.mv).any(axis=1)


def lead_named(name: str) -> tuple[int, int] | None:
    """Return the lead's index and its sign, which is -1 for Cabrera's -aVR."""
    bare = _WORDS_ROUND_A_NAME.sub("", name.lower())
    if bare == "-avr":
        return LEADS.index("aVR"), -1
    return (_SPELLINGS[bare], 1) if bare in _SPELLINGS else None


def check_rate(rate: float) -> None:
    if not _RATES[0] <= rate <= _RATES[1]:
        raise RecordingError(
            f"has {rate:g} samples a second, outside the limits of {_RATES[0]} and {_RATES[1]:,}"
        )


def runs(mask: np.ndarray) -> Iterator[slice]:
    """Yield each stretch that is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return map(slice, edges[::2], edges[1::2])


def _fill(lead: np.ndarray, channel: StoredLead, sign: int) -> None:
    if channel.unit.lower() not in MILLIVOLTS:
        raise RecordingError(f"gives no unit of voltage for {channel.name}")
    check_rate(channel.rate)
    mv = sign * MILLIVOLTS[channel.unit.lower()] * channel.samples[: round(SECONDS * channel.rate)]
    mv = _with_true_gaps(mv, channel.rate)
    ratio = Fraction(RATE / channel.rate).limit_denominator(1000)
    for run in runs(np.isfinite(mv)):
        place = lead[round(run.start * ratio) : round(run.stop * ratio)]
        values = _resampled(mv[run], ratio)[: len(place)]
        place[: len(values)] = values


def _with_true_gaps(mv: np.ndarray, rate: float) -> np.ndarray:
    """A loose electrode, and the padding of a short lead, are stored as a dead straight line."""
    is_known = np.abs(mv) < 1e9
    if is_known.any() and not is_known.all():
        mv = np.interp(np.arange(len(mv)), np.flatnonzero(is_known), mv[is_known])
    for run in runs(~is_known):
        if run.stop - run.start > _BRIDGED_SECONDS * rate:
            mv[run] = np.nan
    changes = np.r_[0, np.flatnonzero(np.diff(mv)) + 1, len(mv)]
    for flat in np.flatnonzero(np.diff(changes) >= _LEAST_SECONDS * rate):
        mv[changes[flat] : changes[flat + 1]] = np.nan
    return mv


def _resampled(values: np.ndarray, ratio: Fraction) -> np.ndarray:
    if ratio == 1 or len(values) < 2:
        return values
    from scipy.signal import resample_poly

    level = values.mean()  # which the filter's ripple would turn into a hum
    return level + resample_poly(values - level, ratio.numerator, ratio.denominator, padtype="edge")


def _derive_limb_leads(mv: np.ndarray) -> None:
    """Any two that were recorded together give the other four."""
    is_known = np.isfinite(mv[:6])
    if 2 <= (is_stored := is_known.any(axis=1)).sum() < 6:
        pair = list(
            max(
                combinations(np.flatnonzero(is_stored), 2),
                key=lambda two: is_known[list(two)].all(axis=0).sum(),
            )
        )
        mv[:6][~is_stored] = LIMB_LEADS[~is_stored] @ np.linalg.inv(LIMB_LEADS[pair]) @ mv[pair]


def _check_plausible(mv: np.ndarray) -> None:
    is_known = np.isfinite(mv)
    if (seconds := is_known.any(axis=0).sum() / RATE) < _LEAST_SECONDS:
        raise RecordingError(
            f"has {seconds:.1f} s of signal in its first {SECONDS} s, and {_LEAST_SECONDS} s are "
            "needed"
        )
    leads = mv[is_known.any(axis=1)]
    height = np.median(np.fmax.reduce(leads, axis=1) - np.fmin.reduce(leads, axis=1))
    if not PLAUSIBLE_MV[0] <= height <= PLAUSIBLE_MV[1]:
        raise RecordingError(
            f"its leads are {height:.4g} mV high, so its unit or gain must be wrong"
        )
