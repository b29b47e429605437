import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ecg2arff import Ecg2ArffError
from ecg2arff.runtime import workers as module
from ecg2arff.runtime.run import Run
from ecg2arff.runtime.workers import Workers


def test_every_task_is_answered_once_and_the_pool_is_reused():
    with Workers(lambda task: (task * 2, os.getpid()), 2, Run()) as workers:
        first, second = dict(workers.run(range(20))), dict(workers.run(range(5)))
    assert {index: double for index, (double, _) in first.items()} == {n: 2 * n for n in range(20)}
    processes = {process for _, process in [*first.values(), *second.values()]}
    assert len(processes) <= 2
    assert os.getpid() not in processes


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_stopping_with_many_tasks_waiting_is_clean():
    with pytest.raises(KeyboardInterrupt), Workers(time.sleep, 2, Run()) as workers:
        for index, _ in workers.run([0.01] * 300):
            if index > 10:
                raise KeyboardInterrupt


def test_a_dead_worker_is_reported():
    with pytest.raises(Ecg2ArffError, match="fewer --jobs"), Workers(os._exit, 2, Run()) as workers:
        list(workers.run([1] * 10))


def test_a_worker_ends_with_its_parent_even_if_getppid_never_changes(monkeypatch):
    parent = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(1)"])
    monkeypatch.setattr(os, "getppid", lambda: parent.pid)
    monkeypatch.setattr(os, "_exit", sys.exit)
    Path("scratch").mkdir()
    with pytest.raises(SystemExit):
        module._exit_with_parent(parent.pid, Path("scratch/parcel"))
    assert (parent.poll(), Path("scratch").exists()) == (0, False)


def test_no_wait_is_without_a_timeout(monkeypatch):
    """Windows does not interrupt such a wait for Ctrl-C."""
    timeouts, wait = [], module.wait
    monkeypatch.setattr(module, "wait", lambda *given: timeouts.append(given[1]) or wait(*given))
    with Workers(time.sleep, 2, Run()) as workers:
        assert len(list(workers.run([0, 1.2]))) == 2
    assert len(timeouts) > 2
    assert max(timeouts) < 1
