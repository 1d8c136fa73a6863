"""From folders of exports to manifest rows."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tqdm import tqdm

from grade_cli.errors import GradeError, RowError, UsageError
from grade_cli.inputs.files import classify, read_header
from grade_cli.inputs.folders import describe_skipped, walk
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.paths import absolute
from grade_cli.inputs.tables.cells import is_missing, is_rounded_id
from grade_cli.inputs.tables.limits import check_row_count


@dataclass
class Entry:
    """An image that has a row, or is about to get one."""

    path: Path
    folders: tuple[Path, ...]  # from the scanned folder down to its own; none if it lies elsewhere
    row: Row | None = None  # if it has one already
    facts: dict[str, str] = field(default_factory=dict)  # from the file's header
    filled: dict[str, str] = field(default_factory=dict)  # cells to be filled in, by column

    @property
    def is_excluded(self) -> bool:
        return bool(self.row and self.row.exclusion)

    def typed(self, column: str) -> str:
        return self.row.get(column) if self.row else ""

    def has_rounded(self, column: str) -> bool:
        return is_rounded_id(self.typed(column), self.facts.get(column, ""))

    def known(self, column: str) -> str:
        """What the user typed counts before the file's header, unless a spreadsheet has spoilt it."""
        is_usable = not (is_missing(self.typed(column)) or self.has_rounded(column))
        return self.typed(column) if is_usable else self.facts.get(column, "")


@dataclass
class Inventory:
    entries: list[Entry]  # the manifest's rows in order, then the new images
    skipped: Counter[str]
    unreadable: list[str] = field(default_factory=list)  # each file's path, and the cause

    @property
    def new(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.row is None]


def find_images(sources: Sequence[Path], rows: Sequence[Row], outlines: Collection[str] = ()) -> Inventory:
    """The images in `sources`, beside the rows that a manifest has already. `outlines` are real paths."""

    def kind_of(path: Path) -> str:
        return "outlines" if outlines and os.path.realpath(path) in outlines else classify(path)

    skipped: Counter[str] = Counter()
    found: dict[str, Entry] = {}  # by real path, so that a link is not a second image
    for source in sources:
        root = absolute(str(source), Path.cwd())
        if not root.exists():
            raise UsageError(f"{source} not found (looked in {root.parent}). Name a folder of exports.")
        top = root if root.is_dir() else root.parent
        for path in walk(root, skipped, kind_of):
            depth = len(path.parts) - len(top.parts)
            found.setdefault(os.path.realpath(path), Entry(path, tuple(path.parents[:depth])[::-1]))
    if not found:
        others = f", only {describe_skipped(skipped)}" if skipped else ""
        raise GradeError(f"found no images{others}. Name a folder of DICOM, PNG or JPEG files.")
    real_paths = [os.path.realpath(row.path) for row in rows]
    entries = [
        Entry(row.path, found[real].folders if real in found else (), row)
        for row, real in zip(rows, real_paths, strict=True)
    ]
    listed = {*real_paths, *(os.path.realpath(row.mask) for row in rows if row.mask)}
    entries += [entry for real, entry in found.items() if real not in listed]
    check_row_count(len(entries), "the manifest")
    return Inventory(entries, skipped)


def read_headers(inventory: Inventory, *, listed_too: bool) -> None:
    """A new file that cannot be read gets no row: without its patient, it could leak across a split."""
    kept = []
    for entry in tqdm(inventory.entries, "Reading headers", unit=" files", disable=None, leave=False):
        try:
            if entry.row is None or listed_too:
                entry.facts = asdict(read_header(entry.path))
        except RowError as error:
            if entry.row is None:
                inventory.unreadable.append(f"{entry.path}: {error}")
                continue
        kept.append(entry)
    inventory.entries = kept


def path_cell(path: Path, folder: Path | None) -> str:
    """Paths below the manifest's `folder` are relative, so that it can move."""
    return path.relative_to(folder).as_posix() if folder and path.is_relative_to(folder) else str(path)


def new_rows(inventory: Inventory, folder: Path | None) -> list[dict[str, str]]:
    """The cells of each new row."""
    known = {entry.row.get("patient") for entry in inventory.entries if entry.row} - {""}
    rows = []
    for entry in inventory.new:
        cells = {"path": path_cell(entry.path, folder), **entry.facts, **entry.filled}
        # If a spreadsheet took the zeros off this patient's id, the new rows must still be that patient's.
        if cells["patient"] not in known and cells["patient"].lstrip("0") in known:
            cells["patient"] = cells["patient"].lstrip("0")
        rows.append(cells)
    return rows
