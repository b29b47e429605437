"""The limb leads' sums, with allowance for faults of tracing.

A lost peak spoils a sum only during the QRS, and a loose electrode only for a while. A lead with
the wrong name spoils it all along, in the P and T waves too.
"""

import numpy as np

from ..signals.relations import LIMB_SUMS, limb_misfits

_WORST_SAMPLES = 0.15  # the share that is left out, which is about that of the QRS complexes
_NOISE_MV = 0.012


def rough_misfits(limbs: np.ndarray, is_one_column: bool) -> dict[str, float]:
    """As `limb_misfits`, but without the samples that fit worst.

    If all six begin their rows, their later half is enough, since no other lead can come before it.
    """
    misfits = limb_misfits(limbs)
    middle = np.flatnonzero(np.isfinite(limbs).any(axis=0)).max(initial=0) // 2
    parts = (limbs, limbs[:, middle:]) if is_one_column else (limbs,)
    for name, plain in misfits.items():
        own, weights = LIMB_SUMS[name]
        misfits[name] = min(plain, *(_trimmed_misfit(part[list(own)], weights) for part in parts))
    return misfits


def _trimmed_misfit(leads: np.ndarray, weights: np.ndarray) -> float:
    together = leads[:, np.isfinite(leads).all(axis=0)] * weights[:, None]
    errors = together.sum(axis=0) ** 2
    kept = errors.argsort()[: round((1 - _WORST_SAMPLES) * len(errors))]
    power = (together[:, kept] ** 2 + _NOISE_MV**2).sum()
    return float(errors[kept].sum() / power) if len(kept) else np.inf
