"""Time the audit's analysis on many sheets, made by disturbing the facts of an extracted file."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

import ecg2arff
from ecg2arff.audit.copies import find_copies
from ecg2arff.audit.formats import find_formats
from ecg2arff.evaluation.shortcuts import find_shortcuts
from ecg2arff.evaluation.study import Study
from ecg2arff.images.facts import Facts

# Enough to make each a recording of its own, while those from one sheet stay somewhat alike.
FLIPPED_BITS = 0.15


def disturbed(facts: Facts | None, random: np.random.Generator) -> Facts:
    assert facts, "the file needs its side file"
    bits = np.unpackbits(np.frombuffer(facts.inkprint, np.uint8))
    margins = np.frombuffer(facts.margins, np.uint8)
    noise = random.integers(0, 3, len(margins), np.uint8) * (margins != np.median(margins))
    inkprint = np.packbits(bits ^ (random.random(len(bits)) < FLIPPED_BITS))
    return replace(facts, inkprint=inkprint.tobytes(), margins=(margins + noise).tobytes())


def main(arff: str, sheets: int) -> None:
    source, random = ecg2arff.read_arff(arff), np.random.default_rng()
    table = source.take_columns(np.array([0])).take(np.arange(sheets) % len(source))
    facts = [disturbed(origin.facts, random) for origin in table.origins or ()]
    pairs = enumerate(zip(table.origins or (), facts, strict=True))
    origins = tuple(replace(origin, sha256=str(row), facts=own) for row, (origin, own) in pairs)
    study = Study(replace(table, origins=origins), np.arange(sheets))
    stages: dict[str, Callable[[], object]] = {
        "copies": lambda: find_copies(origins, table.labels),
        "formats": lambda: find_formats(facts),
        "baselines": lambda: find_shortcuts(study, 1),
    }
    for name, stage in stages.items():
        started = time.perf_counter()
        stage()
        print(f"{name}: {time.perf_counter() - started:.0f} s for {sheets:,} sheets")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
