"""Every file that a command writes is claimed here first, so that no work of the user's is lost."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from grade_cli.commands.streams import outlast_reader
from grade_cli.errors import GradeError, UsageError
from grade_cli.inputs.manifest import Manifest, Row, manifest_of, read_manifest, require_table
from grade_cli.inputs.paths import WORKBOOK_SUFFIXES
from grade_cli.inputs.tables.cells import trim
from grade_cli.inputs.tables.own_columns import Columns, Layout
from grade_cli.inputs.tables.table import read_file
from grade_cli.storage.atomic import replacing
from grade_cli.storage.cache import Cache, file_digest, key_of
from grade_cli.storage.overwriting import SUMMARY, Kind, holds_something, refusal, require_replaceable


@dataclass(frozen=True)
class Destination:
    """A file that has been claimed, or standard output."""

    path: Path | None = None
    check: Callable[[Path | None], None] = lambda _: None  # given the new file, once there is one
    written: Callable[[], None] = lambda: None

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        with replacing(self.path) as file:
            yield file
            file.flush()
            self.check(Path(file.name))  # again, since the user may have saved it while we worked
        self.written()


@dataclass(frozen=True)
class Guard:
    cache: Cache
    force: bool = False
    claimed: set[Path] = field(default_factory=set)

    def file(self, path: Path | None, kind: Kind) -> Destination:
        """It may replace an earlier output of its own kind."""
        if path is None or (str(path) == "-" and kind is SUMMARY):
            return Destination()
        if str(path) == "-":
            raise UsageError(f"{kind.name} cannot go to standard output. Name a file.")
        return self._claim(path, lambda _: require_replaceable(path, kind))

    def folder(self, path: Path | None) -> None:
        """For files that are named by a digest of what they show, and so can replace only themselves."""
        if path:
            outlast_reader("stdout")

    def table(
        self, path: Path | None, own: Sequence[Columns], source: Manifest, *, every_row: bool = True
    ) -> Destination:
        """It may replace a table whose cells it keeps, or an earlier one of its kind that nobody typed in.

        `every_row` says that the output carries each of the rows of `source`.
        """
        if path is None or str(path) == "-":
            return Destination()
        is_source = bool(source.file and path.exists() and path.samefile(source.file))
        receipt = key_of("written", path.resolve(), own[-1].always)

        def is_as_we_left_it() -> bool:
            if not holds_something(path):
                return True
            return not is_source and self.cache.get_note(receipt) == file_digest(path)

        def check(new: Path | None) -> None:
            if not is_as_we_left_it():
                _require_nothing_lost(path, new, own, source, every_row=every_row, is_source=is_source)

        def keep_receipt() -> None:
            # A table that was ever the user's own gets none, however often we have added to it.
            if was_ours and path.is_file():
                with suppress(GradeError):  # a read-only cache may hold all that is needed
                    self.cache.put_note(receipt, file_digest(path))

        was_ours = is_as_we_left_it()
        return Destination(path, self._claim(path, check).check, keep_receipt)

    def _claim(self, path: Path, check: Callable[[Path | None], None]) -> Destination:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            raise UsageError(f"grade-cli writes no workbooks such as {path}. Choose another name.")
        if path.resolve() in self.claimed:
            raise UsageError(f"two results would be written to {path}. Give each its own name.")
        self.claimed.add(path.resolve())
        outlast_reader("stdout")  # `| head` must not cost the file
        destination = Destination(path) if self.force else Destination(path, check)
        destination.check(None)
        return destination


def _require_nothing_lost(
    path: Path,
    new: Path | None,
    own: Sequence[Columns],
    source: Manifest,
    *,
    every_row: bool,
    is_source: bool,
) -> None:
    try:
        found = require_table(read_file(path), str(path))
    except UsageError:
        raise refusal(path, "it is not a table of images") from None
    if found.dialect is None or found.header_row > 1:
        raise refusal(path, "it holds a title or sheets that would be lost")
    if not found.records:
        return
    old = manifest_of(found, str(path), path.absolute())
    of_our_kind = all(columns.are_in(old) for columns in own)
    if not every_row and (is_source or not of_our_kind):
        raise refusal(path, "the new table would not keep all its rows")
    old_layout, new_layout = Layout(old, own), Layout(source, own)
    rows: Iterable[Row] = source.rows if isinstance(source.rows, list) else ()  # a stream is read only once
    rows_with: dict[tuple[str, str], set[int]] = defaultdict(set)
    for index, row in enumerate(rows):
        for cell in new_layout.users_cells(row.cells).items():
            rows_with[cell].add(index)
    fills_spacing = "pixel_mm" in new_layout.written
    written = read_manifest(str(new)).rows if new and fills_spacing else None
    spacings = None if written is None else {(row.path, row.pixel_mm) for row in written}
    for row in old.rows:
        cells = {name: text for name, text in old_layout.users_cells(row.cells).items() if trim(text)}
        # `check` fills in this column from the files, so only its new table shows whether a cell is kept.
        if fills_spacing and (spacings is None or (row.path, row.pixel_mm) in spacings):
            cells.pop("pixel_mm", None)
        if of_our_kind and not is_source and cells.keys() <= {"path"}:
            continue
        holders = sorted((rows_with[cell] for cell in cells.items()), key=len)
        if holders and not set.intersection(*holders):
            raise refusal(path, f"cells of its {row.where} would be lost")
