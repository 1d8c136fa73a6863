"""Disks that are full or read-only, files that are damaged or swapped, and a cache in many hands."""

import os
import random
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import pytest

from grade_cli.errors import UsageError
from grade_cli.pipeline.model import load_model
from grade_cli.storage.cache import Cache, key_of
from tests.faults.processes import started
from tests.studies import QUICK, speckle, write_table

pytestmark = pytest.mark.long

TRAIN = ["train", "--recipe", QUICK]


def damaged(data, chance):
    place = chance.randrange(len(data))
    flipped = data[:place] + bytes([data[place] ^ 1 << chance.randrange(8)]) + data[place + 1 :]
    return chance.choice([flipped, data[:place]])


def test_a_cache_that_fills_stops_the_run_and_loses_nothing(cli, manifest, disk, tmp_path):
    cli(*TRAIN)
    model = (tmp_path / "placenta.model").read_bytes()
    ballast = disk.fill(leaving=60_000)
    assert "cannot write to the cache" in cli(*TRAIN, "--cache", disk.path, status=1).err
    assert not list(disk.path.rglob("*.partial"))
    assert (tmp_path / "placenta.model").read_bytes() == model
    ballast.unlink()
    cli(*TRAIN, "--cache", disk.path, "-o", "again.model")
    assert (tmp_path / "again.model").read_bytes() == model


def test_a_full_disk_keeps_the_earlier_output(cli, manifest, rows, disk):
    earlier = "path,grade\nelsewhere.png,1\n"
    (disk.path / "out.csv").write_text(earlier)
    disk.fill()
    for command in (
        [*TRAIN, "--force"],
        ["extract", "--recipe", QUICK, "--force"],
        ["scan", Path(rows[0]["path"]).parent],
    ):
        assert "No space left" in cli(*command, "-o", disk.path / "out.csv", status=1).err
        assert (disk.path / "out.csv").read_text() == earlier
        assert sorted(path.name for path in disk.path.iterdir()) == ["ballast", "out.csv"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["extract", "recipes", "--help"])
def test_a_full_standard_output_is_one_message(manifest, tmp_path, command):
    with Path("/dev/full").open("w") as full, started(tmp_path, command, stdout=full) as process:
        _, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert err.splitlines()[-1].startswith("Error: cannot write to standard output: No space left")


def test_a_read_only_cache_serves_what_it_holds_and_refuses_the_rest(cli, manifest, disk):
    options = ["--recipe", QUICK, "--cache", disk.path]
    first = {command: cli(command, *options).out for command in ("extract", "encode", "train")}
    disk.make_read_only()
    assert {command: cli(command, *options).out for command in first} == first
    refused = cli("extract", *options, "--descriptor", "sift", status=1)
    assert "Read-only file system" in refused.err
    assert "--cache" in refused.err
    assert not refused.rows
    assert "cannot delete" in cli("cache", "clear", "--cache", disk.path, status=1).err


def test_a_run_with_no_usable_row_keeps_the_earlier_table(cli, grain_model, tmp_path):
    write_table(tmp_path / "data_manifest.csv", [{"path": "on-an-unplugged-drive.png"}])
    (tmp_path / "out.csv").write_text("earlier")
    for command in (["extract"], ["predict", "--model", grain_model, "--by", "path"]):
        assert "no row could be used" in cli(*command, "-o", "out.csv", "--force", status=1).err
        assert (tmp_path / "out.csv").read_text() == "earlier"


def test_four_runs_share_a_cache_while_it_is_pruned(cli, manifest, tmp_path):
    cli(*TRAIN, "--cache", "alone")
    pruned = 0
    with ExitStack() as stack:
        runs = [stack.enter_context(started(tmp_path, *TRAIN, "-o", f"{n}.model")) for n in range(4)]
        while any(run.poll() is None for run in runs):
            pruned += len(Cache(tmp_path / ".grade-cache").prune(max_bytes=0))
            time.sleep(0.05)
        assert [run.returncode for run in runs] == [0] * 4, [run.stderr.read() for run in runs]
    assert pruned > 27  # more than one run writes in describing
    assert len({path.read_bytes() for path in tmp_path.glob("*.model")}) == 1


def test_damaged_entries_are_computed_again(cli, manifest, tmp_path):
    cli(*TRAIN)
    whole = {path: path.read_bytes() for path in [*tmp_path.rglob("*.npy"), tmp_path / "placenta.model"]}
    chance = random.Random(0)
    for path, data in sorted(whole.items()):
        path.write_bytes(damaged(data, chance))
    cli(*TRAIN)
    assert {path: path.read_bytes() for path in whole} == whole


def test_a_damaged_model_is_refused(grain_model, tmp_path):
    whole, path, chance = grain_model.read_bytes(), tmp_path / "damaged.model", random.Random(0)
    for _ in range(300):
        path.write_bytes(damaged(whole, chance))
        with pytest.raises(UsageError, match="train it again"):
            load_model(path)


def test_an_image_changed_under_the_same_name_size_and_time_is_read_again(cli, grain_model, tmp_path):
    path = tmp_path / "scan.bmp"
    grades, stamps = [], set()
    for grade in (1, 2):
        cv2.imwrite(str(path), speckle(99, grade))
        os.utime(path, (1e9, 1e9))
        stamps.add((path.stat().st_size, path.stat().st_mtime_ns))
        grades += [cli("predict", path, "--model", grain_model, "--no-abstain").rows[0]["predicted"]]
    assert len(stamps) == 1
    assert grades == ["1", "2"]


def test_clear_follows_no_link_and_spares_a_users_files(cli, rows, tmp_path):
    cache = Cache(tmp_path)
    cache.put(key_of(1), {"a": speckle(0)})
    (tmp_path / "ab").mkdir()
    lookalike = shutil.copy(rows[0]["path"], tmp_path / "ab" / f"{'ab' * 16}.npy")
    cache.path("ab" * 16).parent.symlink_to(tmp_path / "ab")
    assert "Deleted 1 entries" in cli("cache", "clear", "--cache", tmp_path).err
    assert lookalike.exists()
