"""Time and peak memory at the usual size and at ten times that, each with an empty cache.

python -m benchmarks.scale --arff arff_out/khan-vgg16-trace.arff --images khan

Further rows are the file's with noise. Further sheets are quarter-size splices of two of a class.
"""

import argparse
import contextlib
import os
import pickle
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.peak_memory import measure
from ecg2arff import read_arff
from ecg2arff.runtime.run import worker_count
from ecg2arff.tables.origins import Origins

WRITE = "import ecg2arff, pickle; ecg2arff.write_arff(pickle.load(open('table', 'rb')), 'a.arff')"
READ = "import ecg2arff; ecg2arff.read_arff('a.arff')"


def report(job: str, size: int, *command: str) -> None:
    seconds, peak, status = measure(command, quiet=True)
    failure = f"  FAILED with status {status}" * bool(status)
    print(f"{job:<44}{size:>7,}{seconds:7.0f} s{peak / 1e9:6.2f} GB{failure}", flush=True)


def tables(arff: Path, size: int) -> None:
    source, random = read_arff(arff), np.random.default_rng(0)
    table = replace(source, origins=Origins()).take(np.arange(size) % len(source))
    for row in table.X:
        row *= random.lognormal(0, 0.5, len(row))
    Path("table").write_bytes(pickle.dumps(table))
    report("write an ARFF file", size, sys.executable, "-c", WRITE)
    report("read it", size, sys.executable, "-c", READ)
    sweep = ("sweep-rf", "a.arff", "--repeats", "1")
    report("sweep-rf --repeats 1", size, "ecg2arff", *sweep)


def sheets(images: Path, size: int) -> None:
    by_class = defaultdict(list)
    for path in sorted(images.rglob("*.jpg")):
        with Image.open(path) as sheet:
            sheet.draft("RGB", (sheet.width // 4, sheet.height // 4))
            by_class[path.relative_to(images).parts[0], sheet.size].append(path)
    kinds = [(kind, path) for kind, paths in by_class.items() for path in paths]

    def splice(number: int) -> None:
        ((label, shape), first), random = kinds[number % len(kinds)], np.random.default_rng(number)
        others = by_class[label, shape]
        left, right = Image.open(first), Image.open(others[random.integers(len(others))])
        for part in (left, right):
            part.draft("RGB", shape)
        cut = int(shape[0] * random.uniform(0.4, 0.6))
        left.paste(right.crop((cut, 0, *right.size)), (cut + int(random.integers(1, 9)), 0))
        Path("sheets", label).mkdir(parents=True, exist_ok=True)
        left.save(f"sheets/{label}/{number}.jpg")

    with ThreadPoolExecutor(worker_count(None)) as pool:
        list(pool.map(splice, range(size)))
    extract = ("ecg2arff", "extract", "sheets", "--net", "lenet")
    report("extract --net lenet", size, *extract)
    report("the same, cached", size, *extract)
    report("then audit --net lenet", size, "ecg2arff", "audit", "sheets", "--net", "lenet")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how ecg2arff grows with its input.")
    parser.add_argument("--arff", type=lambda path: Path(path).absolute())
    parser.add_argument("--images", type=lambda path: Path(path).absolute())
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000])
    arguments = parser.parse_args()
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["ECG2ARFF_CACHE"] = str(Path(folder, "cache"))
            if arguments.arff:
                tables(arguments.arff, size)
            if arguments.images:
                sheets(arguments.images, size)


if __name__ == "__main__":
    main()
