import os
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grade_cli.errors import GradeError
from grade_cli.storage.atomic import replacing
from grade_cli.storage.cache import Cache, key_of

KEY = key_of("an entry")
ANY_ARRAY = arrays.arrays(
    st.sampled_from(["u1", "f2", "f4", "i8"]), arrays.array_shapes(min_dims=0, min_side=0)
)


@given(st.dictionaries(st.text(max_size=4), ANY_ARRAY, min_size=1, max_size=3))
def test_arrays_come_back_as_they_went_in(tmp_path_factory, stored):
    cache = Cache(tmp_path_factory.mktemp("cache"))
    cache.put(KEY, stored)
    for name, array in cache.get(KEY).items():
        np.testing.assert_array_equal(array, stored[name], strict=True)
    np.testing.assert_array_equal(np.load(cache.path(KEY)), next(iter(stored.values())), strict=True)


def test_no_damage_is_misread(tmp_path):
    cache = Cache(tmp_path)
    cache.put(KEY, {"a": np.arange(5), "b": np.ones(3)})
    whole = cache.path(KEY).read_bytes()
    for place, byte in enumerate(whole):
        for damaged in (whole[:place], whole[:place] + bytes([byte ^ 4]) + whole[place + 1 :]):
            cache.path(KEY).write_bytes(damaged)
            assert cache.get(KEY) is None
    other = KEY[:-1] + "x"
    cache.path(other).write_bytes(whole)
    assert cache.get(other) is None


def test_git_ignores_the_cache_and_nothing_else(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "mine.txt").touch()
    Cache(tmp_path).put(KEY, {"a": np.ones(1)})
    assert subprocess.check_output(["git", "status", "--short"], cwd=tmp_path, text=True) == "?? mine.txt\n"


def test_clear_deletes_only_our_entries(cli, tmp_path):
    cache = Cache(tmp_path)
    cache.put(KEY, {"a": np.ones(1)})
    theirs = [tmp_path / f"{KEY}.npy", cache.path(KEY).with_name("notes.npy")]
    for path in theirs:
        path.touch()
    assert "0 entries" in cli("cache", "clear", "--cache", ".").out
    assert all(path.exists() for path in theirs)
    assert cache.get(KEY) is None


def test_prune_drops_the_least_recently_used(cli, tmp_path):
    cache = Cache(tmp_path / ".grade-cache")
    keys = [key_of(days) for days in range(3)]
    for days, key in zip((0, 10, 40), keys, strict=True):
        cache.put(key, {"a": np.ones(100_000)})
        then = cache.path(key).stat().st_mtime - days * 86400
        os.utime(cache.path(key), (then, then))
    cli("cache", "prune")
    assert [cache.path(key).exists() for key in keys] == [True, True, False]
    cli("cache", "prune", "--max-mb", 1)
    assert [cache.path(key).exists() for key in keys] == [True, False, False]


def test_a_failed_write_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GradeError, match="--cache"):
        Cache(tmp_path / "file").put(KEY, {"a": np.ones(1)})


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    def write_half():
        with replacing(tmp_path / "kept") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "kept").write_text("whole")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
