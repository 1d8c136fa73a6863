"""What `check`, `predict` and `explain` take: one table, or any mix of images, folders and lists of paths."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from grade_cli.errors import UsageError
from grade_cli.inputs.folders import describe_skipped, walk
from grade_cli.inputs.manifest import (
    Manifest,
    Row,
    find_table,
    manifest_of,
    no_header,
    read_manifest,
    regular_file,
)
from grade_cli.inputs.paths import IMAGE_SUFFIXES, TABLE_SUFFIXES, absolute, locate
from grade_cli.inputs.tables import stdin
from grade_cli.inputs.tables.limits import check_row_count
from grade_cli.inputs.tables.table import WORKBOOK_MAGIC, decode, join_chunks, read_file

_LIST_SUFFIXES = (".txt", ".lst", ".list")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LONGEST_PATH = 1 << 15  # bytes, on any system
_ONE_PATH = re.compile(r"[^\s,;|]*/[^\s,;|]*")


def open_sources(sources: Sequence[str], *, null: bool = False) -> Manifest:
    """`-` is standard input. With `null`, the paths in a list end at a NUL and not at a newline."""
    if not sources:
        raise UsageError("nothing to read. Name a manifest, image files or folders, or - for standard input.")
    if sources.count("-") > 1:
        raise UsageError("standard input can be read only once. Give - once.")
    parts: list[Iterable[Path]] = []
    for source in sources:
        opened = _open_stdin(null) if source == "-" else _open(source, null)
        if not isinstance(opened, Manifest):
            parts.append(opened)
        elif len(sources) == 1:
            return opened
        else:
            raise UsageError(f"{opened.name} is a table, so it must be the only input. Run it on its own.")
    first = stdin.NAME if sources[0] == "-" else sources[0]
    name = first if len(sources) == 1 else f"{first} and {len(sources) - 1:,} more"
    rows = (_row(number, path) for number, path in enumerate(chain.from_iterable(parts), 1))
    return Manifest(name, None, ["path"], rows if "-" in sources else list(rows))


def _row(number: int, path: Path) -> Row:
    is_folder = os.path.isdir(path)  # noqa: PTH112 - unlike Path.is_dir, it never raises
    problem = "this is a folder. List only files, as `find -type f` does." if is_folder else ""
    return Row(f"item {number}", path, {"path": str(path)}, problem=problem, index=number - 1)


def _open(source: str, null: bool) -> Manifest | list[Path]:
    path = absolute(source, Path.cwd())
    suffix = path.suffix.lower()
    if not source:
        raise UsageError("one of the inputs is an empty name. Check the variables in the command.")
    if not os.path.lexists(path):
        if suffix in _LIST_SUFFIXES:
            raise UsageError(f"{source} not found (looked in {path.parent}). Check the name of the list.")
        return read_manifest(source) if suffix in TABLE_SUFFIXES else [path]
    if os.path.isdir(path):  # noqa: PTH112
        return _images_in(path)
    if suffix in TABLE_SUFFIXES + _LIST_SUFFIXES or (suffix not in IMAGE_SUFFIXES and _holds_paths(path)):
        return _table_or_list(read_file(Path(source)), source, regular_file(source), null)
    return [path]


def _images_in(folder: Path) -> list[Path]:
    skipped: Counter[str] = Counter()
    images = list(walk(folder, skipped))
    if not images:
        others = f", only {describe_skipped(skipped)}" if skipped else ""
        raise UsageError(f"{folder} holds no images{others}. Name a folder of DICOM, PNG or JPEG files.")
    return images


def _holds_paths(path: Path) -> bool:
    """Tells a table or list from an image where the name does not: scanners often give no extension."""
    try:
        if path.is_fifo() or path == Path("/dev/stdin"):
            return True
        with path.open("rb") as file:
            start = file.read(_LONGEST_PATH)
    except OSError:
        return False  # reading it as an image reports the cause
    first_line = re.split(rb"[\0\r\n]", start)[0]
    return _is_path(first_line) or bool(re.search(rb'(?i)(^|[^\w/])path"?\s*([,;\t]|$)', first_line))


def _is_path(line: bytes) -> bool:
    """Whether a first line is a path, rather than a header or a title."""
    text = os.fsdecode(line.removeprefix(codecs.BOM_UTF8))
    if not text or text.lower() == "path":
        return False
    if os.path.lexists(text):
        return True
    is_one_cell = text.isprintable() and not re.search("[,;|]", text)
    return is_one_cell and (text.lower().endswith(IMAGE_SUFFIXES) or bool(_ONE_PATH.fullmatch(text)))


def _open_stdin(null: bool) -> Manifest | Iterable[Path]:
    chunks = stdin.chunks()
    start = b""
    for chunk in chunks:  # only until the first line is whole
        start += chunk
        if re.search(rb"[\0\n]", chunk) or len(start) > _LONGEST_PATH:
            break
    everything = chain([start], chunks)
    if _is_path(re.split(rb"[\0\r\n]", start)[0]) or (null and b"\0" in start.lstrip(b"\0")):
        return _listed(everything, stdin.NAME, None, null or b"\0" in start)
    return _table_or_list(join_chunks(everything, stdin.NAME), stdin.NAME, None, null)


def _table_or_list(data: bytes, name: str, file: Path | None, null: bool) -> Manifest | list[Path]:
    first_line = re.split(rb"[\0\r\n]", data[:_LONGEST_PATH].lstrip())[0]
    # A table's title may happen to be the name of a folder.
    if name.lower().endswith(TABLE_SUFFIXES) or not _is_path(first_line):
        if table := find_table(data, name):
            return manifest_of(table, name, file)
        if data.startswith(WORKBOOK_MAGIC) or re.search(rb"[,;\t]", first_line):
            raise no_header(name)
    if data.startswith(_UTF16_MARKS):  # as PowerShell's `>` writes it
        data = os.fsencode(decode(data, name))
    null = null or b"\0" in data
    check_row_count(data.count(b"\0" if null else b"\n"), name)
    paths = list(_listed([data], name, file, null))
    if not paths:
        raise UsageError(f"{name} is empty. List the images in it, one path a line.")
    return paths


def _listed(chunks: Iterable[bytes], name: str, file: Path | None, null: bool) -> Iterator[Path]:
    """Paths count from the working folder, as `find` prints them, or failing that from the list's."""
    folder = Path.cwd()
    for entry in _entries(chunks, name, rb"\0" if null else rb"[\r\n]"):
        typed = os.fsdecode(entry.removeprefix(codecs.BOM_UTF8))
        if typed.strip():
            path = locate(typed, folder)
            if file and not os.path.lexists(path) and os.path.lexists(beside := locate(typed, file.parent)):
                path = beside
            yield path


def _entries(chunks: Iterable[bytes], name: str, separator: bytes) -> Iterator[bytes]:
    unfinished = b""
    for chunk in chunks:
        *entries, unfinished = re.split(separator, unfinished + chunk)
        yield from entries
        if len(unfinished) > _LONGEST_PATH:
            raise UsageError(
                f"{name} is no list of paths. Give one a line, or end each with a NUL and use -0."
            )
    yield unfinished
