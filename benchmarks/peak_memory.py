"""Run a command, and print its time and the peak memory of all its processes together.

python -m benchmarks.peak_memory ecg2arff sweep-rf
"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Sequence

import psutil

SAMPLE_SECONDS = 0.1


def resident_bytes(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def measure(command: Sequence[str], quiet: bool = False) -> tuple[float, int, int]:
    """Return the seconds, the peak bytes and the exit status."""
    started, peak, output = time.perf_counter(), 0, subprocess.DEVNULL if quiet else None
    process = psutil.Popen(command, stdout=output, stderr=output)
    while process.poll() is None:
        peak = max(peak, resident_bytes(process))
        time.sleep(SAMPLE_SECONDS)
    return time.perf_counter() - started, peak, int(process.returncode)


if __name__ == "__main__":
    seconds, peak, status = measure(sys.argv[1:])
    print(f"{seconds:.0f} s, peak {peak / 1e9:.2f} GB", file=sys.stderr)
    sys.exit(status)
