"""--scheduler, against a real `dask scheduler` and real `dask worker` processes on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import psutil
import pytest
from threadpoolctl import threadpool_info

import grade_cli
import vlfeat_ext
from grade_cli.errors import GradeError, UsageError
from grade_cli.inputs.manifest import Row
from grade_cli.pipeline.run import Run
from grade_cli.storage.cache import Cache
from tests.faults.processes import descendants, kill, started, wait_for, with_startup_code
from tests.studies import QUICK, read_table, write_table

pytestmark = pytest.mark.long

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self.dask("scheduler", "--port", 0, "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def dask(self, *arguments):
        env = with_startup_code(self.folder / "startup") | {
            "OPENBLAS_NUM_THREADS": "4",
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
        }
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        program = [sys.executable, "-m", "dask"]
        return self.stack.enter_context(
            started(self.folder, *arguments, *LOOPBACK, program=program, env=env, **quiet)
        )

    def add_workers(self, *threads):
        with distributed.Client(self.address, set_as_default=False) as client:
            wanted = len(client.nthreads()) + len(threads)
            options = ["worker", self.address, "--local-directory", self.folder, "--nthreads"]
            self.workers = [self.dask(*options, count) for count in threads]
            client.wait_for_workers(wanted, timeout=60)


@contextmanager
def running(folder, *threads):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        cluster.add_workers(*threads)
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask"), 1, 2) as cluster:
        yield cluster


@pytest.fixture
def run(cluster, tmp_path):
    return Run(Cache(tmp_path), jobs=8, scheduler=cluster.address)


def mapped(run, work, items, **options):
    return list(run.map(work, items, title="", lost=lambda item, cause: cause, **options))


def test_the_output_equals_the_local_runs(cli, cluster, manifest, grain_model, tmp_path):
    commands = [
        ["encode", "--recipe", QUICK],
        ["eval", "--recipe", QUICK, "--folds", 3, "--json"],
        ["predict", "--model", grain_model],
    ]

    def outputs(*options):
        printed = [cli(*command, *options).out for command in commands]
        entries = {path.name: path.read_bytes() for path in tmp_path.rglob("*.npy")}
        shutil.rmtree(tmp_path / ".grade-cache")
        return printed, entries

    assert outputs("--scheduler", cluster.address) == outputs()


def test_a_crash_or_a_hang_costs_one_row(cli, cluster, rows, tmp_path):
    for place, name in ((1, "crash.png"), (20, "hang.png")):
        rows[place]["path"] = shutil.copy(rows[place]["path"], tmp_path / name)
    write_table(tmp_path / "data_manifest.csv", rows)
    done = cli("check", "--scheduler", cluster.address, "--timeout", 2, "--masks", "masks", status=3)
    reasons = {place: row["reason"] for place, row in enumerate(done.rows) if row["status"] != "ok"}
    assert list(reasons) == [1, 20]
    assert "crashed" in reasons[1]
    assert "took over 2 s" in reasons[20]
    assert len(list(tmp_path.glob("masks/*.png"))) == 34  # a relative path means the command's folder


def test_a_task_has_one_core_and_its_process_lasts_as_long_as_the_job(run):
    def cores(_):
        with run.threads() as map_threads:
            alone = map_threads is map
        blas = {pool["num_threads"] for pool in threadpool_info()}
        return os.getpid(), (alone, cv2.getNumThreads(), *blas)

    processes, counts = map(set, zip(*mapped(run, cores, range(40), long=True), strict=True))
    assert counts == {(True, 1, 1)}
    assert len(processes) <= 4  # three threads, and one more if Dask moved the job
    wait_for(lambda: not any(map(psutil.pid_exists, processes)))


def test_a_scheduler_file_stands_for_the_address(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("grade_cli.execution.cluster._CHUNKS_AHEAD", 3)
    run = Run(Cache(tmp_path), scheduler=str(cluster.folder / "scheduler.json"))
    assert mapped(run, str, range(100)) == list(map(str, range(100)))
    monkeypatch.setattr("grade_cli.execution.cluster._FILE_SECONDS", 0.2)
    with pytest.raises(UsageError, match="no scheduler wrote that file"):
        mapped(Run(Cache(tmp_path), scheduler=str(tmp_path / "mistyped.json")), str, [1])


def test_an_error_of_the_work_reaches_the_caller(run):
    def fail(_):
        raise UsageError("too few patients")

    with pytest.raises(UsageError, match=r"^too few patients"):
        mapped(run, fail, range(9))


def test_other_kernels_are_refused(cli, cluster, manifest):
    if (slowest := vlfeat_ext.instruction_sets()[0]) == vlfeat_ext.instruction_set():
        pytest.skip("this processor has one instruction set")
    done = cli("extract", "--scheduler", cluster.address, env={"VLFEAT_EXT_SIMD": slowest}, status=2)
    assert "differs in its instruction set" in done.err
    assert not done.rows


def test_other_code_is_refused(cli, cluster, manifest, tmp_path):
    copy = shutil.copytree(Path(grade_cli.__file__).parent, tmp_path / "grade_cli")  # `python -m` finds it
    with (copy / "features/moments.py").open("a") as file:
        file.write("# changed\n")
    assert "differs in its grade-cli code" in cli("extract", "--scheduler", cluster.address, status=2).err


def test_a_cache_or_images_that_workers_cannot_see_are_refused(cluster, run, tmp_path, monkeypatch):
    if not Path("/proc/self/cwd").exists():
        pytest.skip("there is no /proc, for a path that leads each process elsewhere")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="does not share the cache"):
        mapped(Run(Cache(Path("/proc/self/cwd/cache")), scheduler=cluster.address), str, [1])
    (tmp_path / "a.png").touch()
    with pytest.raises(UsageError, match=r"cannot see .*a\.png"):
        mapped(run, str, [Row("row 2", Path("/proc/self/cwd/a.png"), {})])


def test_an_unreachable_scheduler_is_one_message(cli, manifest):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        impatient = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        done = cli("extract", "--scheduler", address, env=impatient, status=2)
    assert f"cannot reach a Dask scheduler at {address}" in done.err


def test_a_missing_extra_is_one_message(cli, cluster, manifest, tmp_path):
    env = with_startup_code(
        tmp_path / "startup", "import sys; sys.modules.update(dask=None, distributed=None)"
    )
    assert "grade-cli[cluster]" in cli("extract", "--scheduler", cluster.address, env=env, status=2).err


@contextmanager
def stuck_midway(cluster, rows, folder):
    """An `extract`, and the Dask worker that hangs on one of its rows."""
    (folder / "hang.png.reached").unlink(missing_ok=True)
    rows[20]["path"] = shutil.copy(rows[0]["path"], folder / "hang.png")
    write_table(folder / "data_manifest.csv", rows)
    env = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
    with started(folder, "extract", "--recipe", QUICK, "--scheduler", cluster.address, env=env) as command:
        wait_for((folder / "hang.png.reached").exists)
        hung = psutil.Process(int(wait_for((folder / "hang.png.reached").read_text)))
        yield command, next(worker for worker in cluster.workers if hung in descendants(worker))


def test_killing_a_worker_midway_loses_nothing(cli, rows, tmp_path):
    with running(tmp_path, 1, 1) as cluster:
        with stuck_midway(cluster, rows, tmp_path) as (command, worker):
            (tmp_path / "hang.png.cured").touch()
            kill(worker)
            out, err = command.communicate(timeout=60)
        assert command.returncode == 0, err
        assert [row["status"] for row in read_table(out)] == ["ok"] * 36
        shutil.rmtree(tmp_path / ".grade-cache")
        assert out == cli("extract", "--recipe", QUICK).out

        # One thread is left, and the work still goes there. Then the scheduler dies.
        (tmp_path / "hang.png.cured").unlink()
        cluster.workers.remove(worker)
        with stuck_midway(cluster, rows, tmp_path) as (command, _):
            kill(cluster.scheduler)
            _, err = command.communicate(timeout=60)
        assert command.returncode == 1
        assert "run the command again to resume" in err
        assert "Traceback" not in err, err


def test_a_task_that_dask_gives_up_on_ends_the_run(run):
    """Last, since the workers must restart."""
    with pytest.raises(GradeError, match="KilledWorker"):
        mapped(run, lambda _: psutil.Process().parent().kill(), [1])
