import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from grade_cli.errors import GradeError
from grade_cli.execution import pool as workers
from grade_cli.execution.pool import Pool, map_in_workers


def troubled(item):
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "hang":
        time.sleep(1000)
    if item == "fail":
        raise GradeError("the disk is full")
    return item.upper()


def run(items, jobs, **options):
    return list(map_in_workers(troubled, items, jobs, lost=lambda item, cause: cause, queued=2, **options))


@pytest.mark.parametrize(("jobs", "arriving"), [(1, list), (3, iter)])
def test_a_crash_or_a_hang_costs_one_item(jobs, arriving):
    items = ["a", "crash", "b", "crash", "crash", "hang", "c", "d"]
    expected = ["A", "crashed", "B", "crashed", "crashed", "took over 1 s", "C", "D"]
    assert run(arriving(items), jobs, timeout=1) == expected


def test_errors_of_the_work_and_of_the_input_reach_the_caller():
    with pytest.raises(GradeError, match="disk is full"):
        run(["a", "fail"], 2)
    with pytest.raises(ZeroDivisionError):
        run((str(1 / number) for number in (1, 0)), 2)


def test_workers_that_start_afresh_take_closures_and_survive_a_crash(monkeypatch):
    """As they do everywhere but on Linux."""
    monkeypatch.setattr(workers, "FORK", False)
    suffix = "!"

    def work(item):
        return os._exit(1) if item == "crash" else item + suffix

    results = map_in_workers(work, ["a", "crash", "b"], 1, lost=lambda _, cause: cause, queued=2)
    assert list(results) == ["a!", "crashed", "b!"]


def test_starting_up_is_not_held_against_an_item():
    def slowly():
        time.sleep(1.2)
        return str.upper

    with closing(Pool(slowly, 1, fork=True)) as pool:
        assert list(pool.map(["a"], lost=None, timeout=0.5)) == ["A"]
    with closing(Pool(lambda: os._exit(1), 1, fork=True)) as pool, pytest.raises(GradeError, match="start"):
        list(pool.map(["a"], lost=None))


def test_items_larger_than_a_pipe_do_not_jam_it():
    assert run(["a" * 3_000_000] * 3, 1) == ["A" * 3_000_000] * 3


def test_an_item_whose_worker_is_asked_to_stop_is_tried_once_more(tmp_path):
    def work(item):
        if item == "always" or not (tmp_path / item).exists():
            (tmp_path / item).touch()
            os.kill(os.getpid(), signal.SIGTERM)
        return item

    results = map_in_workers(work, ["once", "always"], 1, lost=lambda _, cause: cause)
    assert list(results) == ["once", "crashed"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_default_is_a_worker_for_each_core_that_joblib_counts(jobs, monkeypatch):
    """joblib knows of a container's quota."""
    monkeypatch.setattr("joblib.cpu_count", lambda: jobs)
    assert len(set(map_in_workers(lambda _: os.getpid(), range(6), None, lost=None))) == jobs


FORKS = """
import os, sys
from grade_cli.execution.pool import map_in_workers

def is_forked():
    return next(map_in_workers(lambda _: "marker" in sys.modules, [0], None, lost=None))

sys.modules["marker"] = sys
assert is_forked() and "joblib" not in sys.modules
import torch
assert is_forked()
torch.set_num_threads(2)
torch.ones(1000, 1000).exp()
assert not is_forked()
"""


@pytest.mark.skipif(not workers.FORK, reason="workers are never forked here")
def test_workers_are_forked_until_torch_has_started_threads():
    pytest.importorskip("torch", reason="needs the extra `deep`")
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    subprocess.run([sys.executable, "-c", FORKS], env=os.environ | one_thread, check=True)
