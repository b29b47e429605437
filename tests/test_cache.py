import gc
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ecg2arff import sweep_rf
from ecg2arff.files import cache_root
from ecg2arff.runtime import cache_size
from ecg2arff.runtime.cache import ArrayCache
from ecg2arff_cli.forecast import Pace
from tests.builders import blobs

NAMES = [f"{number:020x}" for number in range(10)]


def fill(age=1000):
    """Ten entries of a megabyte, each a second newer than the last."""
    cache = ArrayCache("features-v2", "net")
    for number, name in enumerate(NAMES):
        cache.put(name, np.zeros(10**6, np.uint8))
        path = next(cache_root().rglob(f"{name}.npy"))
        os.utime(path, (path.stat().st_mtime - age + number,) * 2)
    return cache


def test_past_its_limit_what_was_used_longest_ago_goes_when_a_program_ends(run):
    cache = fill()
    cache.get(NAMES[0])
    cache_size.release()
    run("cache", "--limit", 0.0105)
    adding = (
        "import numpy; from ecg2arff.runtime.cache import *; ArrayCache('facts', 'a').put('f' * "
        "20, numpy.zeros(250_000))"
    )
    subprocess.run([sys.executable, "-c", adding], check=True)
    assert [name for name in NAMES if cache.get(name) is None] == NAMES[1:4]
    assert json.loads(run("cache", "--json").stdout)["bytes"] < 10_500_000


def test_what_a_running_command_has_used_is_never_removed(run):
    cache = fill()
    cache.get(NAMES[4])
    assert "Another ecg2arff is running" in run("cache", "--clear").stderr
    assert [name for name in NAMES if cache.get(name) is not None] == [NAMES[4]]


def test_clearing_takes_all_of_ours_and_nothing_of_the_users(run, refused):
    fill()
    sweep_rf(blobs(), trees=3, folds=2, repeats=1, select="fcbf", jobs=1)
    theirs = [cache_root() / "thesis.npy", cache_root() / "sweeps/results.npy"]
    for path in theirs:
        path.touch()
    assert json.loads(run("cache", "--json").stdout)["kinds"]["Features"] == pytest.approx(
        1e7, rel=0.01
    )
    cache_size.release()
    run("cache", "--clear")
    assert set(Path(cache_root()).rglob("*.npy")) == set(theirs)
    assert "above 0" in refused("cache", "--limit", "nan")


@pytest.mark.parametrize(
    ("now", "done", "expected"),
    [
        (5, 4, None),
        (10, 9, "about 5 minutes"),
        (10, 200, None),
        (11, 0, None),
        (13, 0, "over a minute"),
    ],
)
def test_a_long_task_is_announced_in_its_first_seconds(now, done, expected):
    assert Pace(0, 0, 300, done, (2, 1) if done else None).forecast(now, cores=2) == expected


def test_threads_read_at_once_though_the_collector_switches_between_them():
    cache, usual = ArrayCache("kind", "threads"), gc.get_threshold()
    cache.put("a", np.arange(4))

    def total(depth):
        return total(depth - 1) if depth else cache.get("a").sum()

    gc.callbacks.append(lambda *_: time.sleep(1e-5))
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(total, list(range(8)) * 20)) == {6}
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*usual)
