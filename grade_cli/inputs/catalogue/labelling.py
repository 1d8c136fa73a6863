"""Gives images the cells of a label sheet and the grades of their folders, but never over a typed cell."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from grade_cli.inputs.catalogue.folder_grades import folder_grades
from grade_cli.inputs.catalogue.inventory import Entry
from grade_cli.inputs.catalogue.label_sheet import ROWS_SHOWN, Label
from grade_cli.inputs.catalogue.matching import Candidate, match_labels
from grade_cli.inputs.manifest import is_reader_column
from grade_cli.inputs.tables.cells import fold, header_key, id_key
from grade_cli.inputs.tables.dates import readings
from grade_cli.inputs.tables.grades import class_key
from grade_cli.inputs.tables.table import encoding_doubt
from grade_cli.messages import plural, some_of

_JOINED_BY = ("patient", "study", "accession", "site", "date")


class Offer(NamedTuple):
    """A cell that some source gives an image."""

    position: int  # among the entries
    column: str
    text: str
    source: str  # for messages
    is_grade: bool = True  # only grades are quoted in messages: other cells are patient data


def sheet_offers(labels: Sequence[Label], entries: Sequence[Entry]) -> tuple[list[Offer], list[str]]:
    """Also gives a line for each kind of row that matched nothing."""
    offers = []
    images = [_image(entry) for entry in entries]
    failed: dict[tuple[str, str], list[str]] = defaultdict(list)
    unclaimed = set()
    for match in match_labels(labels, images):
        label = match.label
        if match.failure:
            doubt = encoding_doubt(label.code_page, [label.file, label.patient, label.site])
            failed[label.sheet, f"{match.failure}.{doubt}"].append(str(label.row))
        for at in sorted(match.images):
            offers += [Offer(at, column, grade, label.where) for column, grade in label.grades.items()]
            carried = _carried(label, entries[at])
            offers += [Offer(at, column, text, label.where, is_grade=False) for column, text in carried]
            if label.patient and not images[at].patient and "patient" not in label.carried:
                unclaimed.add(at)
    notes = [
        f"Not matched: {sheet}, {'rows' if rows[1:] else 'row'} {some_of(rows, ROWS_SHOWN)}: {failure}"
        for (sheet, failure), rows in failed.items()
    ]
    if unclaimed:
        notes.append(
            f"The sheet gives a patient for {plural(len(unclaimed), 'image')} with none. If those are ids "
            "and not names, copy them to the manifest with --column patient=HEADER."
        )
    return offers, notes


def _carried(label: Label, entry: Entry) -> list[tuple[str, str]]:
    """What the file's header gives, or the row was joined by, is not offered again."""
    known = entry.facts | {column: entry.known(column) for column in _JOINED_BY}
    return [(column, text) for column, text in label.carried.items() if not known.get(column)]


def _image(entry: Entry) -> Candidate:
    known = {column: entry.known(column) for column in _JOINED_BY}
    dates = set(readings(known["date"]).values())
    known["date"] = dates.pop() if len(dates) == 1 else entry.facts.get("date", "")
    return Candidate(entry.path, len(entry.folders), **known)


def folder_offers(entries: Sequence[Entry], level: int | None) -> list[Offer]:
    inside = {
        at: entry.folders for at, entry in enumerate(entries) if entry.folders and not entry.is_excluded
    }
    grades = zip(inside, folder_grades(list(inside.values()), level), strict=True)
    return [Offer(position, "grade", grade, "its folder") for position, grade in grades if grade]


def fill_cells(entries: Sequence[Entry], offers: Sequence[Offer], grade_column: str) -> list[str]:
    """Sets `filled` where the cell is empty and the sources agree. Gives lines that say what happened."""
    counts: Counter[str] = Counter()
    conflicts: dict[str, list[str]] = defaultdict(list)
    for (position, column), by_meaning in _by_cell(entries, offers, grade_column).items():
        entry, (first, *rivals) = entries[position], by_meaning.values()
        offered = [f"{offer.text} from {offer.source}" for offer in by_meaning.values()]
        given = " and ".join(offered) if first.is_grade else "what the sheet says"
        if entry.row and (typed := entry.row.get(column)):
            if by_meaning.keys() != {_meaning(first._replace(text=typed))}:
                conflicts[f"the typed {column} was kept, not {given}"].append(entry.row.where)
        elif rivals:
            cause = f"given {given}" if first.is_grade else "since the sheet's rows for it differ"
            conflicts[f"{column} left empty, {cause}"].append(str(entry.path))
        else:
            entry.filled[column] = first.text
            counts[first.text] += column == grade_column
    filled = some_of([f"{grade} ({count:,})" for grade, count in sorted((+counts).items())], ROWS_SHOWN)
    notes = [f"Grades filled in: {filled or 'none'}."]
    return notes + [f"Conflict at {some_of(places, 3)}: {what}." for what, places in conflicts.items()]


def _by_cell(
    entries: Sequence[Entry], offers: Sequence[Offer], grade_column: str
) -> dict[tuple[int, str], dict[str, Offer]]:
    """The distinct offers for each cell, under the manifest's own spelling of the column."""
    existing = entries[0].row.cells if entries[0].row else {}
    spelling = {_column_key(column): column for column in existing} | {"grade": grade_column}
    columns = {
        column: spelling.setdefault(_column_key(column), column)
        for column in dict.fromkeys(offer.column for offer in offers)
    }
    cells: dict[tuple[int, str], dict[str, Offer]] = defaultdict(dict)
    for offer in offers:
        if not entries[offer.position].is_excluded:
            cells[offer.position, columns[offer.column]].setdefault(_meaning(offer), offer)
    return cells


def _column_key(column: str) -> str:
    """`Grade Anna` is `grade_anna`, but `EFW %` is not `EFW`."""
    return header_key(column) if is_reader_column(column) else fold(column)


def _meaning(offer: Offer) -> str:
    return class_key(offer.text) if offer.is_grade else id_key(offer.text).replace(",", ".")
