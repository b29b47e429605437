"""Time whole commands with their defaults, each with an empty cache.

python -m benchmarks.commands "sweep-rf iris.arff" "extract khan --net vgg16"
"""

import os
import shlex
import sys
import tempfile

from benchmarks.peak_memory import measure


def main(*commands: str) -> None:
    for command in commands:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["ECG2ARFF_CACHE"] = cache
            seconds, peak, status = measure(
                [sys.executable, "-m", "ecg2arff", *shlex.split(command)], quiet=True
            )
        failure = f"  FAILED with status {status}" if status else ""
        print(f"{seconds:7.1f} s{peak / 1e9:6.2f} GB  {command}{failure}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
