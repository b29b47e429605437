"""What the leads of one heart owe each other, by which a reading checks and mends itself."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from .signal import LIMB_LEADS, RATE

# Leads whose weighted sum is zero.
LIMB_SUMS = {
    "I + III = II": ((0, 1, 2), np.array([1.0, -1, 1])),
    "aVR + aVL + aVF = 0": ((3, 4, 5), np.array([1.0, 1, 1])),
    "aVL - aVR = 1.5 I": ((0, 3, 4), np.array([1.5, 1, -1])),
}
_NOISE_MV = 0.012
_LEAST_SAMPLES, _WANDER = RATE // 2, RATE // 2 + 1
_REACH = RATE // 12
# A gain for each lead costs this much, and must fit tightly, since any three leads fit roughly.
_OWN_GAINS, _TIGHT = 0.01, 0.04


def waves(mv: np.ndarray) -> np.ndarray:
    """Without the wander that a curled sheet adds, and the finest wiggles that a pen hides."""
    return np.where(np.isfinite(mv), _running_mean(mv, 9) - _running_mean(mv, _WANDER), np.nan)


def _running_mean(mv: np.ndarray, size: int) -> np.ndarray:
    shares = uniform_filter1d(np.isfinite(mv).astype(np.float32), size)
    return uniform_filter1d(np.nan_to_num(mv), size) / np.maximum(shares, 1e-3)


def misfit(leads: np.ndarray, weights: np.ndarray, may_rescale: bool = True) -> float:
    """Return the share of their power by which leads fail to cancel: 1 if they are unrelated.

    It is NaN if they were not printed together. Some programs scale each lead to fill its row.
    """
    together = leads[:, np.isfinite(leads).all(axis=0)]
    if together.shape[1] < _LEAST_SAMPLES:
        return np.nan
    products = np.cov(together) * np.outer(weights, weights)
    powers = products.diagonal() + _NOISE_MV**2
    plain = float(products.sum() / powers.sum())
    if not may_rescale or powers.min() < 5 * _NOISE_MV**2:
        return plain
    values, vectors = np.linalg.eigh(products / np.sqrt(np.outer(powers, powers)))
    gains = vectors[:, 0] / np.sqrt(powers)
    is_plausible = (
        values[0] < _TIGHT
        and (gains * gains[0] > 0).all()
        and np.abs(gains).max() < 8 * np.abs(gains).min()
    )
    return min(plain, float(values[0]) + _OWN_GAINS) if is_plausible else plain


def limb_misfits(leads: np.ndarray, may_rescale: bool = True) -> dict[str, float]:
    found = {
        name: misfit(leads[list(own)], weights, may_rescale)
        for name, (own, weights) in LIMB_SUMS.items()
    }
    return {name: value for name, value in found.items() if np.isfinite(value)}


def worst_limb_misfit(mv: np.ndarray, may_rescale: bool = True) -> float:
    """It is 1 if no sum can be checked."""
    return max(limb_misfits(waves(mv[:6]), may_rescale).values(), default=1)


def steepness(leads: np.ndarray) -> np.ndarray:
    """High in each QRS, and 0 where nothing is printed."""
    slopes = leads[..., 8::4] - leads[..., :-8:4]
    return (gaussian_filter1d(np.nan_to_num(slopes) ** 2, 3) + 1e-9) ** 0.5 * np.isfinite(slopes)


def coincidence(first: np.ndarray, second: np.ndarray) -> float:
    """Correlate two steepnesses, where both are printed."""
    both = (first > 0) & (second > 0)
    if both.sum() < _LEAST_SAMPLES // 4 or not np.ptp(first[both]) or not np.ptp(second[both]):
        return np.nan
    return float(np.corrcoef(first[both], second[both])[0, 1])


def reconciled(limbs: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Move the limb leads that were printed together to the nearest values that one heart gives.

    A lead moves most where it is steep or in doubt, as where it crosses another.
    """
    is_known = np.isfinite(limbs)
    slopes = maximum_filter1d(np.abs(np.nan_to_num(np.gradient(limbs, axis=1))), 3)
    steepest = maximum_filter1d(slopes.max(axis=0), 9)  # a lead that lost its peak looks flat
    errors = (
        0.006**2
        + (0.15 * (slopes + steepest)) ** 2
        + (np.nan_to_num(doubt) ** 4 * (0.05 + 4 * steepest)) ** 2
    )
    trust = np.where(is_known, 1 / errors, 0)
    # Only the waves are compared, since each lead lies at a level of its own.
    own, slow = np.nan_to_num(limbs), _running_mean(limbs, _WANDER)
    a, b = LIMB_LEADS.T
    aa, ab, bb = (a * a) @ trust + 1e-3, (a * b) @ trust, (b * b) @ trust + 1e-3
    first, second = a @ (trust * (own - slow)), b @ (trust * (own - slow))
    heart = np.array([bb * first - ab * second, aa * second - ab * first]) / (aa * bb - ab**2)
    return np.where(is_known & (is_known.sum(axis=0) > 2), LIMB_LEADS @ heart + slow, limbs)


def best_delays(leads: np.ndarray, weights: np.ndarray) -> tuple[list[int], float]:
    """Return the delays of two or three leads, against the second, at which they cancel best.

    A crease or a curl moves one row of a photo against the next. Return the misfit then, too.
    """
    together = leads[:, np.isfinite(leads).all(axis=0)] * weights[:, None]
    if together.shape[1] < _LEAST_SAMPLES:
        return [0] * len(leads), np.nan

    def products(first: int, second: int, reach: int) -> np.ndarray:
        return np.correlate(np.pad(together[first], reach), together[second], "valid")

    sums, delays = products(0, 1, _REACH)[:, None], np.arange(-_REACH, _REACH + 1)
    if len(leads) == 3:
        between = products(0, 2, 2 * _REACH)[2 * _REACH + delays[:, None] - delays]
        sums = sums + products(2, 1, _REACH) + between
    first, last = np.unravel_index(sums.argmin(), sums.shape)
    power = (together**2).sum()
    left = (power + 2 * sums.min()) / (power + together.size * _NOISE_MV**2)
    return [int(delays[first]), 0, int(delays[last])][: len(leads)], float(left)
