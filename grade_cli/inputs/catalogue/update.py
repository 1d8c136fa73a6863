"""One run of `scan`: find the images, read their headers, join their grades and write the manifest."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from grade_cli.errors import GradeError, UsageError
from grade_cli.inputs.catalogue.inventory import Entry, Inventory, find_images, new_rows, read_headers
from grade_cli.inputs.catalogue.label_sheet import read_labels
from grade_cli.inputs.catalogue.labelling import fill_cells, folder_offers, sheet_offers
from grade_cli.inputs.catalogue.outline_folder import find_outlines
from grade_cli.inputs.catalogue.pairing import fill_masks
from grade_cli.inputs.catalogue.sheet_columns import parse_declared
from grade_cli.inputs.folders import describe_skipped
from grade_cli.inputs.manifest import is_reader_column
from grade_cli.inputs.tables.cells import fold
from grade_cli.inputs.tables.grades import GRADE_COLUMNS, grade_column, typed_cells
from grade_cli.inputs.tables.manifest_file import COLUMNS, ManifestFile
from grade_cli.inputs.tables.table import TableWriter, encoding_doubt
from grade_cli.messages import plural, some_of


@dataclass(frozen=True)
class ScanNotes:
    notes: list[str]  # for the user; they name rows and paths, never patients
    unreadable: int  # files that were left out


def scan_folders(
    sources: Sequence[Path],
    output: Path | BinaryIO,
    *,
    labels: Sequence[Path] = (),
    columns: Sequence[str] = (),
    from_folders: bool = False,
    level: int | None = None,
    masks: Path | None = None,
) -> ScanNotes:
    """Nothing is written unless every step succeeds. The quick checks come before the long walk."""
    if columns and not labels:
        raise UsageError("--column describes a sheet of grades. Name that sheet with --labels.")
    target = ManifestFile(output) if isinstance(output, Path) else output
    rows = target.rows if isinstance(target, ManifestFile) else []
    truth = grade_column(rows)
    sheet, order, notes = read_labels(labels, parse_declared(columns), typed_cells(rows, truth))
    outlines = find_outlines(masks, sources) if masks else {}
    inventory = find_images(sources, rows, outlines)
    if inventory.new and any(fold(row.get("synthetic")) == "yes" for row in rows):
        raise UsageError(
            f"{output} lists the demo's synthetic images, and real exports are never mixed with them. "
            "Choose another -o, such as -o my_study.csv."
        )
    read_headers(inventory, listed_too=bool(sheet))
    entries = inventory.entries
    if not any(entry.folders for entry in entries):
        raise GradeError(f"no image could be read. The first was {inventory.unreadable[0]}")
    offers = folder_offers(entries, level) if from_folders else []
    if sheet:
        from_sheet, unmatched = sheet_offers(sheet, entries)
        offers += from_sheet
        notes += unmatched
    if sheet or from_folders:
        notes += fill_cells(entries, offers, truth)
    if outlines:
        notes += fill_masks(
            entries, outlines, target.path.parent if isinstance(target, ManifestFile) else None
        )
    used = dict.fromkeys(column for entry in entries for column in entry.filled)
    filled = [column for column in dict.fromkeys([*order, *used]) if column in used]
    summary = (
        _save(inventory, target, filled)
        if isinstance(target, ManifestFile)
        else _print(inventory, target, filled)
    )
    advice = [*_faults([entry for entry in entries if not entry.is_excluded]), *_gaps(inventory.new)]
    return ScanNotes([*_left_out(inventory), *notes, summary, *advice], len(inventory.unreadable))


def _save(inventory: Inventory, manifest: ManifestFile, columns: Sequence[str]) -> str:
    added = new_rows(inventory, manifest.path.parent)
    filled = {at: entry.filled for at, entry in enumerate(inventory.entries) if entry.row and entry.filled}
    if not added and not filled:
        return f"No new images: {manifest.name} is unchanged."
    manifest.save(filled, added, _new_header(columns) if manifest.is_new else columns)
    if manifest.is_new:
        return f"Wrote {plural(len(added), 'row')} to {manifest.name}."
    return f"Added {plural(len(added), 'row')} to the {len(manifest.rows):,} in {manifest.name}."


def _print(inventory: Inventory, stream: BinaryIO, columns: Sequence[str]) -> str:
    rows = new_rows(inventory, None)
    writer = TableWriter(stream, _new_header(columns))
    for cells in rows:
        writer.write(cells)
    return f"Listed {plural(len(rows), 'image')}."


def _new_header(columns: Sequence[str]) -> list[str]:
    return [*COLUMNS, *(column for column in columns if column not in (*COLUMNS, "exclude")), "exclude"]


def _left_out(inventory: Inventory) -> list[str]:
    notes = [f"Skipped: {describe_skipped(inventory.skipped)}."] if inventory.skipped else []
    return notes + [f"Left out {problem}" for problem in inventory.unreadable]


def _faults(entries: Sequence[Entry]) -> list[str]:
    """Of the rows that the manifest had already."""
    notes = []
    if gone := [entry.row for entry in entries if entry.row and not os.path.lexists(entry.path)]:
        remedy = encoding_doubt(gone[0].code_page, [row.get("path") for row in gone])
        notes.append(
            f"No file at the path in {some_of([row.where for row in gone])}."
            + (remedy or " If it moved, correct the path or delete the row.")
        )
    if rounded := [entry.row.where for entry in entries if entry.row and entry.has_rounded("patient")]:
        notes.append(
            f"A spreadsheet has rounded the patient id in {some_of(rounded)}, as it does long numbers, so "
            "the id in the image's header is used. Import that column as text before saving the manifest."
        )
    return notes


def _gaps(new: Sequence[Entry]) -> list[str]:
    notes = []
    known = [entry.facts | entry.filled for entry in new]
    if nameless := sum(not cells["patient"] and not cells["study"] for cells in known):
        notes.append(f"No patient id or study in {plural(nameless, 'new row')}: fill in `patient`.")
    if ungraded := [cells for cells in known if not cells.keys() & GRADE_COLUMNS]:
        has_readers = any(map(is_reader_column, set[str]().union(*ungraded)))
        remedy = "from readers with `grade-cli agree`" if has_readers else "where it is known"
        notes.append(f"No grade in {plural(len(ungraded), 'new row')}: fill in `grade` {remedy}.")
    return notes
