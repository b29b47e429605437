"""How the search for copies grows with the number of sheets.

python -m benchmarks.copies_scale khan

Each picture is spliced from three quarter-size sheets. Every tenth has a mirrored, cropped copy.
Inkprints are random bytes, which cost as much to compare as real ones.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.alterations import cropped, mirrored
from ecg2arff.runtime.run import worker_count
from ecg2arff.sheets.copies import find_links
from ecg2arff.sheets.facts import Facts
from ecg2arff.sheets.inkprint import PRINT_BYTES
from ecg2arff.sheets.sketches.sketch import sketch_of

STANDARD_SIZE, COPIED_EVERY = (2213, 1572), 10


def quarter_size(path: Path) -> np.ndarray | None:
    with Image.open(path) as sheet:
        if sheet.size != STANDARD_SIZE:
            return None
        sheet.draft("L", (sheet.width // 4, sheet.height // 4))
        return np.asarray(sheet.convert("L"))


def spliced(sheets: list[np.ndarray], number: int) -> Facts:
    is_copy = number % COPIED_EVERY == 1
    random = np.random.default_rng(number - is_copy)
    thirds = (np.array_split(sheets[random.integers(len(sheets))], 3, axis=1) for _ in range(3))
    picture = Image.fromarray(np.hstack([parts[place] for place, parts in enumerate(thirds)]))
    if is_copy:
        picture = mirrored(cropped(picture, random), random)
    found = sketch_of(np.asarray(picture))
    inkprint = np.random.default_rng([1, number]).bytes(PRINT_BYTES)
    sketch = found[0].packed() if found else b""
    return Facts(picture.size, (1,), b"", inkprint, pixels=str(number), sketch=sketch)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the search for copies.")
    parser.add_argument("images", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000])
    arguments = parser.parse_args()
    with ThreadPoolExecutor(worker_count(None)) as pool:
        loaded = pool.map(quarter_size, sorted(arguments.images.rglob("*.jpg")))
        sheets = [sheet for sheet in loaded if sheet is not None]
        facts = list(pool.map(partial(spliced, sheets), range(max(arguments.sizes))))
    for size in arguments.sizes:
        started = time.perf_counter()
        copies = {tuple(sorted(link[:2])) for link in find_links(facts[:size]) if link.is_copy}
        planted = {(number, number + 1) for number in range(0, size - 1, COPIED_EVERY)}
        print(
            f"{size:,} pictures: {time.perf_counter() - started:.0f} s; {len(copies & planted):,} "
            f"of {len(planted):,} copies found, and {len(copies - planted)} other pairs"
        )


if __name__ == "__main__":
    main()
