"""How many altered copies and turned sheets are recognised, and whether any sheet is mistaken.

python -m benchmarks.copies khan

Each kind of copy is made of 100 other sheets, chosen by --seed, and searched for among all.
"""

import argparse
import hashlib
import io
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.alterations import ALTERATIONS
from benchmarks.photos import photograph
from ecg2arff import audit_sheets
from ecg2arff.recordings.picture_files import PictureFile
from ecg2arff.runtime.run import worker_count
from ecg2arff.tables.copies import with_copies_marked
from ecg2arff.tables.origins import Origin

KINDS = (*ALTERATIONS, "photographed", "sideways", "upside down", "negative")


def copy_of(folder: Path, seed: int, task: tuple[str, Origin]) -> Origin:
    kind, original = task
    random = np.random.default_rng([seed, int(original.sha256[:8], 16)])
    sheet, file = PictureFile((folder / original.path).read_bytes()).picture().image, io.BytesIO()
    if kind == "photographed":
        file.write(photograph(sheet, int(random.integers(2**31)))[0])
    else:
        altered(sheet, kind, random).save(file, "JPEG", quality=80)
    digest = hashlib.sha256(file.getvalue()).hexdigest()
    return Origin(kind, digest, facts=PictureFile(file.getvalue()).picture().facts())


def altered(sheet: Image.Image, kind: str, random: np.random.Generator) -> Image.Image:
    if kind in ALTERATIONS:
        return ALTERATIONS[kind](sheet, random)
    if kind == "negative":
        return ImageOps.invert(sheet)
    return sheet.rotate(180 if kind == "upside down" else random.choice([90, 270]), expand=True)


def is_changed(origin: Origin) -> bool:
    return origin.facts is not None and bool(origin.facts.quarter_turns or origin.facts.is_negative)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the search for copies.")
    parser.add_argument("images", type=Path)
    parser.add_argument("--each", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    originals = audit_sheets(arguments.images, net="none").origins
    recordings, groups = ({getattr(o, key) for o in originals} for key in ("recording", "alike"))
    print(f"{len(originals):,} files, {len(recordings):,} recordings, {len(groups):,} groups")
    print("Turned or inverted:", [origin.path for origin in originals if is_changed(origin)])

    chosen = np.random.default_rng(arguments.seed).permutation(len(originals)).tolist()
    tasks = list(zip(np.repeat(KINDS, arguments.each).tolist(), chosen, strict=False))
    with ThreadPoolExecutor(worker_count(None)) as pool:
        make = partial(copy_of, arguments.images, arguments.seed)
        copies = list(pool.map(make, [(kind, originals[row]) for kind, row in tasks]))
    started = time.perf_counter()
    marked = with_copies_marked([*originals, *copies])
    print(f"Searching {len(marked):,} pictures took {time.perf_counter() - started:.0f} s")
    wrongly = len(recordings) - len({origin.recording for origin in marked[: len(originals)]})
    print(f"Recordings wrongly joined through a copy: {wrongly}")
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    for (kind, row), copy in zip(tasks, marked[len(originals) :], strict=True):
        counts[kind]["left out"] += copy.recording == marked[row].recording
        counts[kind]["left out or in its fold"] += copy.alike == marked[row].alike
        counts[kind]["turned or inverted"] += is_changed(copy)
    for kind, found in counts.items():
        print(f"{kind:<14}", ", ".join(f"{what} {number}" for what, number in found.items()))


if __name__ == "__main__":
    main()
