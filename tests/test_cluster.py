"""A real scheduler and two worker processes on loopback, with a cache and a folder of their own."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import distributed
import numpy as np
import pytest

from ecg2arff import extract, extract_nets, finetune, select, sweep_rf
from ecg2arff.errors import ClusterError, UnreadableFilesError
from ecg2arff.runtime import cluster as cluster_module
from ecg2arff.runtime.run import Run
from ecg2arff.runtime.workers import Workers
from tests.builders import blobs, encoded, picture, saved
from tests.commands.test_program import wait_until


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    environment = os.environ | {"ECG2ARFF_CACHE": str(folder / "cache")}

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--scheduler-file", "scheduler.json", "--dashboard-address", "127.0.0.1:0"]
        processes.append(
            subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        )
        return processes[-1]

    def start_worker():
        return start("worker", "--nthreads", "2", "--no-nanny", "--memory-limit", "0")

    try:
        start("scheduler", "--port", "0")
        workers = [start_worker(), start_worker()]
        with distributed.Client(
            scheduler_file=folder / "scheduler.json", set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
            yield SimpleNamespace(address=address, client=client, workers=workers, add=start_worker)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def probabilities(sweep):
    return np.concatenate([np.concatenate(s.probabilities) for s in sweep.cv.scores.values()])


def parcels(client):
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in plugins.values() for name in names if name.startswith("ecg2arff")]


@pytest.mark.parametrize(
    "options",
    [{"engine": "fast", "select": "pso", "swarm": "binary", "iterations": 3}, {"engine": "weka"}],
    ids=["fast", "weka"],
)
def test_a_sweep_equals_a_local_one(dask, options, monkeypatch):
    options = options | {"trees": [3, 6], "folds": 4, "repeats": 2}
    remote = sweep_rf(blobs(), scheduler=dask.address, **options)
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    np.testing.assert_array_equal(
        probabilities(remote), probabilities(sweep_rf(blobs(), jobs=1, **options))
    )
    assert parcels(dask.client) == []


def test_a_selection_equals_a_local_one(dask, run, monkeypatch):
    path = saved(blobs(features=20))
    arguments = ("--particles", 6, "--iterations", 3, "--scheduler", dask.address, "--json")
    remote = json.loads(run("select", path, *arguments).stdout)
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    local = select(path, particles=6, iterations=3, jobs=1)
    assert remote["fitness"] == local.search.best_fitness
    assert remote["selected"] == [attribute.name for attribute in local.table.attributes]


def test_extraction_equals_a_local_one_without_shared_files(dask, sheets, monkeypatch):
    finetune(sheets, "lenet", epochs=1, holdout=0).model.write(Path("net.safetensors"))
    nets = ["lenet", "net.safetensors"]
    local = extract_nets(sheets, nets)
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    monkeypatch.delattr("ecg2arff.sheets.sheet.Sheet")
    monkeypatch.delattr("ecg2arff.extractors.nets.backbone.load_backbone")
    remote = extract_nets(sheets, nets, scheduler=dask.address, batch_size=2)
    for ours, theirs in zip(local, remote, strict=True):
        assert ours.origins == theirs.origins
        np.testing.assert_allclose(ours.X, theirs.X, atol=1e-4)
    (sheets / "mi/cut.jpg").write_bytes(encoded(picture(), "JPEG")[:-200])
    with pytest.raises(UnreadableFilesError, match="mi/cut.jpg"):
        extract(sheets, "lenet", scheduler=dask.address)


def test_the_data_reaches_each_worker_once(dask):
    data = np.zeros(1000)

    def whose_copy(_):
        time.sleep(0.05)  # or one worker might do all
        return os.getpid(), id(data)

    with Run().on(dask.address) as run, Workers(whose_copy, 4, run) as workers:
        copies = {copy for _ in range(3) for _, copy in workers.run(range(20))}
    assert sorted(process for process, _ in copies) == sorted(worker.pid for worker in dask.workers)


def test_other_versions_on_the_workers_are_refused(dask, monkeypatch):
    versions = cluster_module._versions() | {"numpy": "1.0"}
    monkeypatch.setattr(cluster_module, "_versions", lambda: versions)
    with pytest.raises(ClusterError, match="a worker has numpy .* and this machine 1.0"):
        sweep_rf(blobs(), repeats=1, scheduler=dask.address)


def test_an_address_without_a_scheduler(refused, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECTING_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "pigeon://", ""):
            assert "no Dask scheduler" in refused(
                "sweep-rf", saved(blobs()), "--scheduler", address
            )


def test_killing_workers_midway_changes_no_result(dask, monkeypatch):
    """First one dies; then the other, while a new one joins."""

    def disturb(task, done, total):
        if done == 5:
            dask.workers[0].kill()
        if done == 20:
            dask.workers[1].kill()
            dask.workers = [dask.add()]

    options = {"trees": [10], "repeats": 4}
    remote = sweep_rf(blobs(), scheduler=dask.address, progress=disturb, **options)
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    np.testing.assert_array_equal(
        probabilities(remote), probabilities(sweep_rf(blobs(), jobs=1, **options))
    )

    dask.workers[0].kill()
    wait_until(lambda: not dask.client.nthreads())
    monkeypatch.setattr(cluster_module, "WORKERLESS_SECONDS", 0.1)
    with pytest.raises(ClusterError, match="has no workers"):
        sweep_rf(blobs(seed=1), scheduler=dask.address, **options)
    dask.workers = [dask.add(), dask.add()]
    dask.client.wait_for_workers(2, timeout=120)
