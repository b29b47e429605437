"""A signal as a WFDB record and as CSV."""

from collections.abc import Sequence

import numpy as np

from .signal import LEADS, RATE, Signal

TIME_HEADING = "time_s"
_STEPS_A_MV, _NO_SAMPLE = 1000, -32768


def wfdb_files(signal: Signal, name: str, comments: Sequence[str]) -> dict[str, bytes]:
    steps = np.nan_to_num(np.rint(signal.mv.clip(-32, 32) * _STEPS_A_MV), nan=_NO_SAMPLE).astype(
        "<i2"
    )
    sums = steps.sum(axis=1, dtype=np.int16)
    lines = [
        f"{name} {len(LEADS)} {RATE} {steps.shape[1]}",
        *(
            f"{name}.dat 16 {_STEPS_A_MV}/mV 16 0 {own[0]} {total} 0 {lead}"
            for lead, own, total in zip(LEADS, steps, sums, strict=True)
        ),
        *(f"# {comment}" for comment in comments),
    ]
    return {".hea": "".join(f"{line}\n" for line in lines).encode(), ".dat": steps.T.tobytes()}


def csv_bytes(signal: Signal) -> bytes:
    line = ",".join(["%.3f"] * (1 + len(LEADS))) + "\n"
    values = np.vstack([np.arange(signal.mv.shape[1]) / RATE, signal.mv.round(3) + 0.0]).T
    body = (line * len(values)) % tuple(values.ravel().tolist())
    return (",".join([TIME_HEADING, *LEADS]) + "\n" + body.replace("nan", "")).encode()
