"""The beats of all leads together, and their median, though leads may cover different times."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d
from scipy.signal import find_peaks

from .pacing import without_spikes
from .signal import RATE, SAMPLES, Signal

MS = 4  # between the samples of everything here
STEP = RATE * MS // 1000  # the signal's own samples in one of those
BEFORE, LENGTH = 400 // MS, 1024 // MS  # of a median beat, round the middle of its QRS

LOWPASS_HZ = 40
_PADDING = 500
_QRS_HZ = (7, 26)
_REFRACTORY, _T_WAVE = 220 // MS, 380 // MS
_SHAPE, _SHIFT = 90 // MS, 40 // MS  # either way
_SAME_SHAPE, _CLOSE_SHAPE, _NOISE_MV = 0.75, 0.85, 0.05
_LEAST_SLOPE = 0.002  # mV a sample
# Sizes of slopes, in mV a sample. Over twelve leads, P and T have under 0.02, and a QRS over 0.03.
_LEAST_QRS, _MOST_P_OR_T, _SHARE_OF_QRS = 0.011, 0.03, 0.3
_MANY_LEADS = 6
# Peaks of energy, where a usual beat has nearly 1: of the fast slopes, and then of the slow ones.
_SURE, _WEAK, _WEAK_ON_T = 0.42, 0.22, 0.15
_SURELY_BROAD, _BROAD = 0.7, 0.45
# Fast slopes over slow ones: T has about 0.5, P about 1, and a narrow QRS over 2.
_AS_BLUNT_AS_T, _BLUNT = 0.6, 1.65
_SCALE_WINDOW, _SHARE_IN_PAUSES = 1800 // MS, 0.37  # with more time in longer gaps, the scale fails
_CAPTURE = 80 // MS  # from a spike to the middle of its QRS, give or take as much
_FAST_PERIODS = (180 // MS, 500 // MS)
_REPEATS, _LEAST_SHARE_OF_PERIOD = 0.6, 0.7
# Slopes at the beats over those at rest. Made-up fibrillation has 2 to 3.5, and real beats over 4.
_LEAST_CONTRAST, _LEAST_CONTRAST_IF_SHARP, _SHARP = 3.8, 2, 1.3
_STEADY_BEATS, _STEADY_SHAPE, _STEADY_PACE = 7, 0.85, 0.6  # a count; shares of beats and time
_EVEN = 0.08  # of the median interval
# Of a beat's power, what the median beat lacks. Made-up fibrillation has over 0.12.
_UNREPEATED, _QRS_AND_ST = 0.04, (100 // MS, 300 // MS)


@dataclass(frozen=True, eq=False)
class Beats:
    """The beats of a signal. Times are in samples of MS milliseconds.

    `times` are the middles of the QRS complexes, and `is_usual` marks those of the commonest shape.
    `level` has the filtered leads, with the wander of their baselines removed, and `unfiltered` has
    them so at the signal's own rate. Both lack the `spikes`, which may be a pacemaker's.
    `is_chaotic` says that the trace neither rests nor repeats itself, so its peaks are no beats.
    """

    times: np.ndarray
    is_usual: np.ndarray
    level: np.ndarray
    unfiltered: np.ndarray
    spikes: np.ndarray
    is_chaotic: bool = False

    @property
    def intervals_ms(self) -> np.ndarray:
        """Those that nothing was lost in."""
        lost = np.isnan(self.level).all(axis=0)
        lost = (maximum_filter1d(minimum_filter1d(lost, 200 // MS), 200 // MS)).cumsum()
        return MS * np.diff(self.times)[np.diff(lost[self.times]) == 0].astype(float)

    def usual(self) -> np.ndarray:
        """Return (lead, beat, sample)."""
        return windows(self.level, self.times[self.is_usual], BEFORE, LENGTH)

    def median(self) -> np.ndarray:
        """Return (lead, sample). A lead that shows no whole usual beat is NaN."""
        median = known_median(self.usual(), axis=1)
        is_whole = np.isfinite(median[:, BEFORE - 100 // MS : BEFORE + 300 // MS]).all(axis=1)
        return np.where(is_whole[:, None], bridged(median), np.nan)


def find_beats(signal: Signal) -> Beats:
    """Find the beats on all leads together, at 15 to 300 a minute.

    1. Take out pacing spikes.
    2. Find the peaks of the leads' steepness, with each lead on the scale of its own beats.
    3. Drop those that are P or T waves, which that scale lets in during long pauses.
    4. Sort the rest by shape, and level the baseline between those of the usual one.
    """
    is_known = np.isfinite(signal.mv)
    mv, spikes = without_spikes(bridged(signal.mv), is_known)
    smooth, slopes = _filtered(mv, is_known)
    sizes = _sizes(slopes)
    slow_sizes = _sizes(gaussian_filter1d(smooth, 16 / MS, order=1, truncate=2.5))
    period = _fast_period(slopes)
    energy, slow = (_energy(one, period is not None) for one in (sizes, slow_sizes))
    refractory = _REFRACTORY if period is None else round(_LEAST_SHARE_OF_PERIOD * period)
    times = _peaks(energy, slow, np.sqrt(np.nansum(slopes**2, axis=0)), refractory)
    # At either end, half a beat cannot be told from a filter settling or a pen setting down.
    known = np.flatnonzero(np.isfinite(smooth).any(axis=0))
    first, last = known.min(initial=SAMPLES), known.max(initial=0)
    times = times[(times > first + _SHAPE) & (times < last - _SHAPE)]
    # A paced beat can be as small and blunt as a T wave.
    is_paced = (np.abs(times[:, None] - spikes // STEP - _CAPTURE) < _CAPTURE).any(axis=1)
    sure = times[is_paced | ~_is_p_or_t(sizes[:, times], slow_sizes[:, times])]
    gaps = np.diff(np.r_[first, sure, last])
    if gaps[gaps > _SCALE_WINDOW].sum() > _SHARE_IN_PAUSES * len(known):
        times = sure
    unfiltered = np.where(is_known, mv, np.nan)
    if not len(times):
        return Beats(times, times > 0, smooth, unfiltered, spikes // STEP)
    times, is_usual = _sorted_by_shape(smooth, _centred(times, energy))
    wander = _wander(smooth, times[is_usual])
    unfiltered -= wander.repeat(STEP, axis=1)
    is_steady = _is_steady(times, is_usual, len(known))
    level = smooth - wander
    is_chaotic = (
        not is_steady and _is_restless(sizes, slow_sizes, times) and not _repeats(level, times)
    )
    return Beats(times, is_usual, level, unfiltered, spikes // STEP, is_chaotic)


def known_median(values: np.ndarray, axis: int) -> np.ndarray:
    return known_quantile(values, axis, 0.5)


def known_quantile(values: np.ndarray, axis: int, share: float) -> np.ndarray:
    """As np.nanquantile, but far faster on small arrays, and silent where nothing is known."""
    if not values.shape[axis]:
        return np.full_like(values.sum(axis), np.nan)
    ordered, known = np.sort(values, axis), np.isfinite(values).sum(axis, keepdims=True)
    if (known == values.shape[axis]).all():
        place = (values.shape[axis] - 1) * share
        return (ordered.take(math.floor(place), axis) + ordered.take(math.ceil(place), axis)) / 2
    places = (rounded((known - 1) * share).astype(int) for rounded in (np.floor, np.ceil))
    low, high = (np.take_along_axis(ordered, at, axis) for at in places)
    return ((low + high) / 2).squeeze(axis)


def bridged(leads: np.ndarray) -> np.ndarray:
    """Fill the gaps with straight lines, and a lead that is all gap with zeros."""
    filled = np.nan_to_num(leads)
    for lead, is_known in zip(filled, np.isfinite(leads), strict=True):
        if is_known.any() and not is_known.all():
            lead[:] = np.interp(np.arange(len(lead)), np.flatnonzero(is_known), lead[is_known])
    return filled


@cache
def _responses() -> np.ndarray:
    """Those of Butterworth filters run both ways, which delay nothing. The second gives slopes."""
    hz = scipy.fft.rfftfreq((SAMPLES + 2 * _PADDING) // 2, MS / 1000)
    low, high = _QRS_HZ
    band = (1 - 1 / (1 + (hz / low) ** 4)) / (1 + (hz / high) ** 4)
    return np.array(
        [1 / (1 + (hz / LOWPASS_HZ) ** 8), band * 2j * np.pi * hz * MS / 1000], np.complex64
    )


def _filtered(mv: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    responses = _responses()
    spectrum = scipy.fft.rfft(np.pad(mv, ((0, 0), (_PADDING, _PADDING)), "edge"))
    both = scipy.fft.irfft(spectrum[:, : responses.shape[1]] * responses[:, None] / STEP)
    both = both[..., _PADDING // STEP : -_PADDING // STEP]
    both[:, ~is_known[:, ::STEP]] = np.nan
    return both[0], both[1]


def _sizes(slopes: np.ndarray) -> np.ndarray:
    sizes = gaussian_filter1d(np.abs(np.nan_to_num(slopes)), 20 / MS)
    return np.where(np.isnan(slopes), np.nan, sizes)


def _fast_period(slopes: np.ndarray) -> int | None:
    """Return the samples after which a fast, regular rhythm repeats itself, if it is one."""
    shortest, longest = _FAST_PERIODS
    size = scipy.fft.next_fast_len(slopes.shape[1] + longest, real=True)
    power = (np.abs(scipy.fft.rfft(np.nan_to_num(slopes), size)) ** 2).sum(axis=0)
    correlations = scipy.fft.irfft(power, size)[:longest]
    delays, _ = find_peaks(correlations, height=_REPEATS * correlations[0])
    return int(delays[0]) if len(delays) and delays[0] >= shortest else None


def _is_restless(sizes: np.ndarray, slow_sizes: np.ndarray, times: np.ndarray) -> bool:
    """Whether the peaks hardly stand out from what lies between them."""
    at_rest = known_quantile(sizes[:, ::4], 1, 0.3) + _LEAST_SLOPE / 2
    contrast = known_quantile(known_median(sizes[:, times], axis=1) / at_rest, 0, 0.6)
    is_sharp = np.nansum(sizes[:, times]) > _SHARP * np.nansum(slow_sizes[:, times])
    return bool(contrast < (_LEAST_CONTRAST_IF_SHARP if is_sharp else _LEAST_CONTRAST))


def _is_steady(times: np.ndarray, is_usual: np.ndarray, recorded: int) -> bool:
    """A tachycardia, or a noisy recording, has beats of one shape at an even pace."""
    if is_usual.sum() < _STEADY_BEATS:
        return False
    gaps = np.diff(times)
    even = gaps[np.abs(gaps / np.median(gaps) - 1) < _EVEN].sum() / recorded
    return bool(is_usual.mean() >= _STEADY_SHAPE and even >= _STEADY_PACE)


def _repeats(level: np.ndarray, times: np.ndarray) -> bool:
    """Broad beats in atrial fibrillation neither rest nor keep a pace, but are all alike."""
    if len(times) < _STEADY_BEATS:
        return False
    beats = windows(level, times, *_QRS_AND_ST)
    left = np.nansum((beats - known_median(beats, 1)[:, None]) ** 2, axis=(0, 2))
    return bool((left < _UNREPEATED * np.nansum(beats**2, axis=(0, 2))).mean() > 0.5)


def _energy(sizes: np.ndarray, is_fast: bool) -> np.ndarray:
    """Each lead has one vote, on the scale of its own beats, and a noisy one less."""
    is_lost = np.isnan(sizes)
    tallest = np.where(is_lost, np.nan, maximum_filter1d(np.nan_to_num(sizes), _SCALE_WINDOW))
    # Below the middle, since a few large ectopic beats can be the tallest most of the time.
    scale = known_quantile(tallest[:, ::4], 1, 0.25)[:, None]
    # A broad tachycardia hardly rests between its beats.
    floor = known_quantile(sizes[:, ::4], 1, 0.05 if is_fast else 0.5)[:, None]
    scale = np.maximum(scale, _LEAST_SLOPE)
    contrast = np.nan_to_num(scale / (floor + 0.05 * scale + _LEAST_SLOPE / 4))
    weights = np.where(is_lost, 0, contrast**2)
    votes = np.nan_to_num((sizes - floor) / scale).clip(0, 1.5)
    return (weights * votes).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-6)


def _is_p_or_t(sizes: np.ndarray, slow_sizes: np.ndarray) -> np.ndarray:
    """Tell the peaks that are blunt and small: for any QRS, or beside the tallest in their leads.

    Both arguments are (lead, peak).
    """
    shows = np.isfinite(sizes)
    tallest = np.nan_to_num(sizes).max(axis=1, keepdims=True, initial=0)
    size, slow, tall = (
        np.sqrt(np.nansum(shows * one**2, axis=0) / shows.sum(axis=0).clip(min=1))
        for one in (sizes, slow_sizes, tallest)
    )
    # A column of a sheet may show a T wave and no QRS to compare it with.
    tall = np.where(size < _AS_BLUNT_AS_T * slow, size.max(initial=0), tall)
    # In a few leads, a QRS can be as small as a P wave.
    least = _LEAST_QRS if shows.any(axis=1).sum() >= _MANY_LEADS else 0
    is_small = size < np.clip(_SHARE_OF_QRS * tall, least, _MOST_P_OR_T)
    is_noise = size < min(_LEAST_QRS, _SHARE_OF_QRS / 2 * size.max(initial=0))
    return is_noise | (is_small & (size < _BLUNT * slow))


def _peaks(energy: np.ndarray, slow: np.ndarray, slope: np.ndarray, refractory: int) -> np.ndarray:
    """A weak peak is a beat only where one is due, or if it is broad, with much `slow` energy.

    It is none just after a stronger one, where it is a T wave, or just before, where it is atrial.
    """
    peaks, _ = find_peaks(np.pad(energy, 1), height=0.1, distance=refractory)
    peaks = peaks[maximum_filter1d(slope, 60 // MS)[peaks - 1] > _LEAST_SLOPE] - 1
    heights = energy[peaks]
    is_broad = (heights > _WEAK) & (maximum_filter1d(slow, 60 // MS)[peaks] > _BROAD)
    is_beat = (heights > _SURE) | (slow[peaks] > _SURELY_BROAD) | is_broad
    is_after = np.r_[False, (np.diff(peaks) < _T_WAVE) & (heights[1:] < 0.6 * heights[:-1])]
    is_beat[is_after[: len(peaks)] & (slow[peaks] < 1.1)] = False
    is_before = np.r_[(np.diff(peaks) < _T_WAVE) & (heights[:-1] < 0.7 * heights[1:]), False]
    is_beat[is_before[: len(peaks)] & (slow[peaks] < 0.3)] = False
    sure = peaks[is_beat]
    usual = np.median(np.diff(sure)) if len(sure) > 2 else np.inf
    for start, stop in pairwise(sure):
        if stop - start <= 1.6 * usual:
            continue
        is_between = (peaks > start) & (peaks < stop - 0.6 * usual)
        is_late = peaks > start + max(0.5 * usual, min(_T_WAVE, 0.7 * usual))
        # An ectopic beat on a T wave is far steeper than the other beats' T waves.
        at_other_beats = energy.take(sure[:, None] + peaks - start, mode="clip")
        is_on_t = heights > 4 * np.median(at_other_beats, axis=0)
        # But so is the T wave of an early beat.
        is_on_t &= start - sure[sure < start].max(initial=-SAMPLES) > 0.9 * usual
        is_due = is_between & ((is_late & (heights > _WEAK)) | (is_on_t & (heights > _WEAK_ON_T)))
        if is_due.any():
            is_beat[(heights * is_due).argmax()] = True
    return peaks[is_beat]


def windows(leads: np.ndarray, times: np.ndarray, before: int, length: int) -> np.ndarray:
    """Return (lead, time, sample), with NaN beyond the ends."""
    padded = np.full((len(leads), before + leads.shape[1] + length), np.nan, leads.dtype)
    padded[:, before:-length] = leads
    return sliding_window_view(padded, length, axis=1)[:, times]


def _centred(times: np.ndarray, energy: np.ndarray) -> np.ndarray:
    near = np.nan_to_num(windows(energy[None], times, _SHAPE, 2 * _SHAPE + 1)[0])
    near = (near - 0.3 * near[:, [_SHAPE]]).clip(min=0)
    return times + np.rint(near @ np.arange(-_SHAPE, _SHAPE + 1) / near.sum(axis=1)).astype(int)


def _likeness(smooth: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare every two beats on the leads that show both. Return that, or NaN, and the shift."""
    width, reach = 2 * _SHAPE + 1, _SHAPE + _SHIFT
    wide = windows(smooth, times, reach, 2 * reach + 1)
    shows = np.isfinite(wide[..., _SHIFT:-_SHIFT]).all(axis=2)
    wide = np.where(np.isnan(wide), known_median(wide, axis=2)[..., None], wide)
    shifted = sliding_window_view(np.where(shows[..., None], wide, 0), width, axis=2)
    shifted = shifted - shifted.mean(axis=3, keepdims=True)
    by_beat = shifted.transpose(1, 2, 0, 3).reshape(len(times), 2 * _SHIFT + 1, -1)
    products = (by_beat[:, _SHIFT] @ by_beat.reshape(-1, by_beat.shape[2]).T).reshape(
        len(times), len(times), -1
    )
    shows = shows.astype(np.float32)
    power = (shifted[:, :, _SHIFT] ** 2).sum(axis=2).T @ shows
    noise = (shows.T @ shows) * width * _NOISE_MV**2
    with np.errstate(invalid="ignore"):
        likeness = (2 * products + noise[..., None]) / (power + power.T + noise)[..., None]
    # Where the leads are too small to tell, the beats stay as their energy placed them.
    shifts = np.arange(-_SHIFT, _SHIFT + 1)
    best = (np.nan_to_num(likeness) - 0.03 * (shifts / _SHIFT) ** 2).argmax(axis=2)
    return np.take_along_axis(likeness, best[..., None], 2)[..., 0], shifts[best]


def _sorted_by_shape(smooth: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns of a sheet without a rhythm strip share no lead, so each finds its own usual beat.

    Of two shapes that are about as common, it is the one that comes less early.
    """
    times = times.clip(0, smooth.shape[1] - 1)
    likeness, shifts = _likeness(smooth, times)
    is_alike, gaps = likeness > _SAME_SHAPE, np.diff(times)
    earliness = np.zeros(len(times))
    earliness[1:-1] = ((gaps[1:] - gaps[:-1]) / (gaps[1:] + gaps[:-1])).clip(0, 0.25)
    merit = (np.nan_to_num(likeness) * is_alike) @ (1 - 3 * earliness)
    is_open = np.isfinite(likeness.diagonal())
    is_usual = np.zeros(len(times), bool)
    aligned = times.copy()
    is_cut_off = ~is_open
    while is_open.any():
        model = np.where(is_open, merit, -np.inf).argmax()
        is_judged = is_open & np.isfinite(likeness[model])
        # Where the usual beats are nearly identical, a smaller difference is another shape.
        scatter = 1 - np.median(likeness[model, is_judged & is_alike[model]])
        mates = is_judged & (likeness[model] > np.clip(1 - 10 * scatter, _SAME_SHAPE, _CLOSE_SHAPE))
        aligned[mates] += shifts[model, mates] - round(np.median(shifts[model, mates]))
        is_usual |= mates
        is_open &= ~is_judged
    # A complex that the edge of a column cuts cannot be judged, and is most likely a usual one.
    return aligned.clip(0, smooth.shape[1] - 1), is_usual | is_cut_off


def _wander(smooth: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return straight lines between the quietest points before the usual beats."""
    start, width = 140 // MS, 20 // MS
    before = windows(smooth, times, start, 104 // MS)
    unrest = np.nansum(known_median(np.abs(np.diff(before)), axis=1), axis=0)
    # Of equally quiet points the last, which lies after the P wave.
    cost = np.convolve(unrest, np.ones(width), "valid")
    quiet = int((cost * np.linspace(2, 1, len(cost))).argmin())
    knots = before[..., quiet : quiet + width].mean(axis=2)
    places, wander = times - start + quiet + width // 2, np.full_like(smooth, np.nan)
    for lead, heights in zip(wander, knots, strict=True):
        if (is_known := np.isfinite(heights)).any():
            lead[:] = np.interp(np.arange(len(lead)), places[is_known], heights[is_known])
    return wander
