"""Kills, Ctrl-C, a batch queue's SIGTERM, and decoders that crash or hang."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.faults.kills import commands, kill_and_resume
from tests.faults.processes import SABOTAGE, descendants, is_gone, kill, started, wait_for, with_startup_code
from tests.studies import QUICK, read_table, write_table

pytestmark = pytest.mark.long

# Elsewhere a thread watches the parent, so the hung decoder must let it run.
AS_ON_MACOS = f"""{SABOTAGE.replace("PyDLL", "CDLL")}
import types
from grade_cli.execution import pool, worker
pool.FORK, worker.sys = False, types.SimpleNamespace(platform="darwin")
"""
STALL = """
import pathlib, sys, time

def stall(*_):
    pathlib.Path("stalled").touch()
    time.sleep(100)
"""
IN_IMPORTS = 'sys.addaudithook(lambda event, what: event == "import" and what[0] == "{}" and stall())'
IN_THREADS = "from grade_cli.pipeline.describe import Describer; Describer.load = stall"


@pytest.fixture
def hanging(rows, tmp_path):
    """Options for `started`, under which the second of three rows hangs its decoder."""
    rows[1]["path"] = shutil.copy(rows[1]["path"], tmp_path / "hang.png")
    write_table(tmp_path / "data_manifest.csv", rows[:3])
    return with_startup_code(tmp_path / "startup")


@pytest.mark.parametrize("command", ["extract", "train", "scan"])
def test_a_kill_loses_nothing(command, manifest, rows, tmp_path):
    arguments = commands(manifest, Path(rows[0]["path"]).parent)[command]
    assert kill_and_resume(tmp_path / "work", arguments, kills=1).total() == 1


@pytest.mark.parametrize("code", [SABOTAGE, AS_ON_MACOS], ids=["linux", "as on macos"])
def test_a_killed_run_leaves_no_worker_and_the_next_tidies_up(cli, hanging, tmp_path, code):
    env = with_startup_code(tmp_path / "startup", code)
    with started(tmp_path, "check", "-o", "out.csv", env=env) as process:
        wait_for((tmp_path / "hang.png.reached").exists)
        workers = descendants(process)
        cli("scan", tmp_path, "-o", "other.csv")
        assert list(tmp_path.glob(".*.partial"))  # a live run's file is left alone
        process.kill()
        wait_for(lambda: all(map(is_gone, workers)), seconds=10)
        process.wait()
    cli("check", "-o", "out.csv")
    assert not list(tmp_path.glob(".*.partial"))


def assert_stops(process, number):
    workers = descendants(process)
    kill(process, number)
    _, err = process.communicate(timeout=2)
    assert process.returncode == 128 + number
    assert err.endswith("Run the command again to resume.\n")
    assert "Traceback" not in err
    wait_for(lambda: all(map(is_gone, workers)), seconds=2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_hung_run_and_keeps_the_earlier_table(hanging, tmp_path, number):
    (tmp_path / "out.csv").write_text("earlier")
    with started(tmp_path, "check", "-o", "out.csv", "--force", env=hanging) as process:
        wait_for((tmp_path / "hang.png.reached").exists)
        assert_stops(process, number)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert not list(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize(
    ("command", "where"),
    [
        ("train", IN_IMPORTS.format("click")),
        ("train", IN_IMPORTS.format("numpy")),
        ("train", IN_THREADS),
        ("eval", IN_THREADS),
    ],
    ids=["first import", "later import", "threads", "folds"],
)
def test_ctrl_c_stops_at_once(manifest, tmp_path, command, where):
    env = with_startup_code(tmp_path / "startup", STALL + where)
    with started(tmp_path, command, "--recipe", QUICK, "--jobs", 2, env=env) as process:
        wait_for((tmp_path / "stalled").exists)
        assert_stops(process, signal.SIGINT)


def test_a_decoder_that_crashes_or_hangs_marks_its_row(cli, hanging, rows, grain_model, tmp_path):
    rows[2]["path"] = shutil.copy(rows[2]["path"], tmp_path / "crash.png")
    write_table(tmp_path / "data_manifest.csv", rows[:4])
    done = cli("predict", "--model", grain_model, "--no-abstain", "--timeout", 1, env=hanging, status=3)
    assert [row["status"] for row in done.rows] == ["ok", "error", "error", "ok"]
    assert "took over 1 s" in done.rows[1]["reason"]
    assert "crashed" in done.rows[2]["reason"]


def test_time_spent_suspended_is_not_held_against_a_row(hanging, tmp_path):
    env = with_startup_code(tmp_path / "startup", SABOTAGE.replace("sleep(100)", "sleep(3)"))
    with started(tmp_path, "check", "--timeout", 2, env=env) as process:
        wait_for((tmp_path / "hang.png.reached").exists)
        (tmp_path / "hang.png.cured").touch()
        kill(process, signal.SIGSTOP)
        time.sleep(2.8)
        kill(process, signal.SIGCONT)
        out, _ = process.communicate(timeout=60)
    assert [row["status"] for row in read_table(out)] == ["ok"] * 3
