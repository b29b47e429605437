import os
import time

import pytest

from ecg2arff import Ecg2ArffError
from ecg2arff.workers import Workers


def test_every_task_is_answered_once_and_the_pool_is_reused():
    with Workers(lambda task: (task * 2, os.getpid()), 2) as workers:
        first, second = dict(workers.run(range(20))), dict(workers.run(range(5)))
    assert {index: double for index, (double, _) in first.items()} == {n: 2 * n for n in range(20)}
    processes = {process for _, process in [*first.values(), *second.values()]}
    assert len(processes) <= 2
    assert os.getpid() not in processes


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_stopping_with_many_tasks_waiting_is_clean():
    with pytest.raises(KeyboardInterrupt), Workers(time.sleep, 2) as workers:
        for index, _ in workers.run([0.01] * 300):
            if index > 10:
                raise KeyboardInterrupt


def test_a_dead_worker_is_reported():
    with pytest.raises(Ecg2ArffError, match="fewer --jobs"), Workers(os._exit, 2) as workers:
        list(workers.run([1] * 10))
