import io
import os
import subprocess
import sys

import pytest

from grade_cli.errors import UsageError
from grade_cli.inputs.arguments import open_sources
from tests.inputs.exports import export, workbook


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("new/b/IM2", "new/a.dcm", "new/b/IM1", "new/._a.dcm", "new/thumbs/a.dcm"):
        export(tmp_path / name)
    (tmp_path / "new/readme.txt").write_text("hello")
    return tmp_path


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def names(*sources, null=False):
    return [os.path.relpath(row.path) for row in open_sources(sources, null=null).rows]


def test_a_mix_keeps_its_order_and_folders_are_sorted(folder):
    (folder / "list").write_text("new/b/IM2\r\n\r\n")
    assert names("gone.png", "list", "new", "new/b/IM1") == [
        *("gone.png", "new/b/IM2"),
        *("new/a.dcm", "new/b/IM1", "new/b/IM2"),
        "new/b/IM1",
    ]
    assert [row.where for row in open_sources(["new/b"]).rows] == ["item 1", "item 2"]


def test_a_circle_of_links_ends(folder):
    (folder / "new/b/again").symlink_to(folder / "new")
    assert len(names("new")) == 3


@pytest.mark.parametrize(
    ("data", "null"),
    [
        (b"new/a.dcm\ngone, too.png", False),
        (b"new/a.dcm\0gone, too.png\0", True),
        (b"new/a.dcm\0gone, too.png\0", False),
        ("new\\a.dcm\r\ngone, too.png\r\n".encode("utf-16"), False),
        (b'Title\nPath;x\nnew/a.dcm;1\n"gone, too.png";2\n', False),
    ],
)
def test_files_and_pipes_read_alike(folder, pipe, data, null):
    (folder / "input.txt").write_bytes(data)
    pipe(data)
    assert names("-", null=null) == names("input.txt", null=null) == ["new/a.dcm", "gone, too.png"]


def test_nul_allows_a_newline_in_a_name(pipe):
    pipe(b"two\nlines.png\0b.png\0")
    assert names("-", null=True) == ["two\nlines.png", "b.png"]


def test_a_piped_table_counts_from_the_working_folder(folder, pipe):
    pipe(workbook(folder / "new/m.xlsx", data=[["path", "grade"], ["a.dcm", 1]]).read_bytes())
    piped = open_sources(["-"])
    assert (piped.file, piped.columns, piped.rows[0].path) == (None, ["path", "grade"], folder / "a.dcm")
    assert names("new/m.xlsx") == ["new/a.dcm"]


def test_a_list_may_count_from_its_own_folder(folder):
    (folder / "new/list.txt").write_text("a.dcm\n")
    assert names("new/list.txt") == ["new/a.dcm"]


def test_a_folder_in_a_list_is_a_row_that_says_so(pipe):
    pipe(b"new\nnew/a.dcm\n")
    assert [bool(row.problem) for row in open_sources(["-"]).rows] == [True, False]


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        (["-"], "standard input is empty"),
        (["gone.csv"], "gone.csv not found"),
        (["empty"], "holds no images"),
        (["m.csv", "new"], "must be the only input"),
        (["sheet.csv"], "no `path` header"),
    ],
)
def test_unusable_sources(folder, pipe, sources, cause):
    pipe(b"\n")
    (folder / "empty").mkdir()
    (folder / "m.csv").write_text("path\na.png\n")
    (folder / "sheet.csv").write_text("file,grade\na.png,1\n")
    with pytest.raises(UsageError, match=cause):
        open_sources(sources)


def test_paths_stream_and_a_waiting_reader_does_not_hold_up_the_exit():
    script = (
        "import threading, time; from grade_cli.inputs.arguments import open_sources;"
        "rows = iter(open_sources(['-']).rows); print(next(rows).path.name);"
        "threading.Thread(target=lambda: next(rows), daemon=True).start(); time.sleep(0.1)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdin.write(b"new/a.dcm\n")
        run.stdin.flush()
        assert run.wait(timeout=20) == 0
        assert run.stdout.read() == b"a.dcm\n"
