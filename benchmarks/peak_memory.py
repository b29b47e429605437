"""Run a command, and print its time and the peak memory of all its processes together.

python benchmarks/peak_memory.py ecg2arff sweep-rf
"""

import contextlib
import sys
import time

import psutil

SAMPLE_SECONDS = 0.1


def resident_bytes(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def main() -> int:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(sys.argv[1:])
    while process.poll() is None:
        peak = max(peak, resident_bytes(process))
        time.sleep(SAMPLE_SECONDS)
    print(f"{time.perf_counter() - started:.0f} s, peak {peak / 1e9:.2f} GB", file=sys.stderr)
    return int(process.returncode)


if __name__ == "__main__":
    sys.exit(main())
