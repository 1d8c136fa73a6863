"""Tables as people save them, and as we write them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from grade_cli.errors import UsageError
from grade_cli.inputs.tables.cells import trim
from grade_cli.inputs.tables.limits import check_cell_count, check_column_count, check_row_count, check_size

if TYPE_CHECKING:
    from _csv import Reader

HEADER_WITHIN = 50  # rows: titles and notes may stand above the header
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
PREAMBLE = re.compile(r'\A"?sep=.{1,40}?(?:\r\n|\r|\n)', re.IGNORECASE)  # Excel does not count it as a row

# A leading apostrophe keeps a formula as text. A value that already has one gets another, so that
# taking one away when reading is exact.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")
_NUMBER = re.compile(r"[-+](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'^ |[",;|\t\r\n]')
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # of a file name that is not UTF-8

IsHeader = Callable[[Sequence[str]], bool]
Records = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    spaced: bool = False  # typed with a space after each delimiter

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> "Reader":
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=strict)

    def join(self, cells: Iterable[str]) -> str:
        """Cells that hold any delimiter are quoted, since a spreadsheet may split on another than ours."""
        return self.delimiter.join(
            '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells
        )


@dataclass(frozen=True)
class Table:
    """The text of a header and of the rows below it, each with its number in a spreadsheet."""

    header: list[str]
    header_row: int
    records: Records  # no empty rows; each is as wide as the header
    sheet: str = ""  # in a workbook
    dialect: Dialect | None = None  # of a text file
    code_page: str = ""  # as guessed, for a text file that is not Unicode


class TableWriter:
    """Writes UTF-8 CSV a row at a time. No cell becomes a formula, and `read_tables` reads each back."""

    def __init__(self, stream: BinaryIO, columns: Sequence[str]) -> None:
        self._stream = stream
        self._columns = list(columns)
        self._write_line(self._columns)

    def write(self, cells: Mapping[str, str]) -> None:
        """Columns that `cells` lacks are left empty."""
        self._write_line([cells.get(column, "") for column in self._columns])

    def _write_line(self, values: Sequence[str]) -> None:
        self._stream.write(f"{Dialect().join(map(protect, values))}\n".encode())
        self._stream.flush()


def protect(value: str) -> str:
    """The value as it is written: never a formula, and always valid Unicode."""
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        value = "'" + value
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


def _restore(value: str) -> str:
    if value.startswith("'") and _FORMULA.match(value):
        value = value[1:]
    return _ESCAPED_BYTE.sub(lambda match: chr(int(match[1], 16)), value) if "\\udc" in value else value


def read_file(path: Path) -> bytes:
    """The bytes of a table, if it is within the limit."""
    try:
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            return join_chunks(iter(lambda: file.read(1 << 20), b""), str(path))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Check the name of the table.") from error


def join_chunks(chunks: Iterable[bytes], name: str) -> bytes:
    data = io.BytesIO()
    for chunk in chunks:
        data.write(chunk)
        check_size(data.tell(), name)
    return data.getvalue()


def encoding_of(data: bytes, name: str) -> str:
    if data.isascii():  # nothing to detect, and importing the detector takes longer than reading the table
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=True)["encoding"]
    if encoding is None:
        raise UsageError(f"{name} is neither text nor a workbook. Save the table as CSV UTF-8 or xlsx.")
    return encoding


def encoding_doubt(code_page: str, texts: Iterable[str]) -> str:
    """A sentence to add to a complaint about `texts`, if a wrongly guessed code page would explain it."""
    if not code_page or all(map(str.isascii, texts)):
        return ""
    return (
        f" The likely cause is the table's encoding, which had to be guessed ({code_page}). "
        "Save it as CSV UTF-8."
    )


def decode(data: bytes, name: str) -> str:
    return data.decode(encoding_of(data, name), errors="replace")


def read_tables(data: bytes, name: str, is_header: IsHeader) -> list[Table]:
    """The table in a text file, or in each sheet of a workbook, under the first row that `is_header`."""
    if data.startswith(WORKBOOK_MAGIC):
        from grade_cli.inputs.tables.workbooks import read_sheets

        found = [
            _below_header(enumerate(rows, 1), f"{name}, sheet {sheet!r}", is_header, sheet=sheet)
            for sheet, rows in read_sheets(data, name)
        ]
    else:
        encoding = encoding_of(data, name)
        table = _text_table(data.decode(encoding, errors="replace"), name, is_header)
        found = [table and replace(table, code_page="" if encoding.lower().startswith("utf") else encoding)]
    return [table for table in found if table]


def _text_table(text: str, name: str, is_header: IsHeader) -> Table | None:
    check_row_count(text.count("\n") - HEADER_WITHIN, name)
    text = PREAMBLE.sub("", text, count=1)
    # The header's words are known, so the delimiter is the one that brings them out.
    for line in islice(io.StringIO(text[:100_000], newline=""), HEADER_WITHIN):
        dialects = [Dialect(delimiter, spaced=delimiter + " " in line) for delimiter in ",;\t|"]
        headers = {dialect: next(dialect.reader([line], strict=False), []) for dialect in dialects}
        if fitting := [dialect for dialect, cells in headers.items() if is_header(cells)]:
            dialect = max(fitting, key=lambda dialect: len(headers[dialect]))
            return _below_header(_split(text, name, dialect), name, is_header, dialect=dialect)
    return None


def _split(text: str, name: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    protected = "'" in text or "\\udc" in text
    number = 0
    try:
        for number, cells in enumerate(dialect.reader(io.StringIO(text, newline="")), 1):
            yield number, [_restore(cell) for cell in cells] if protected else cells
    except csv.Error as error:
        raise UsageError(
            f"{name}, row {number + 1}: a quotation mark is unmatched or a cell is too long ({error}). "
            "Correct it, or save the table again from a spreadsheet."
        ) from error


def _below_header(
    rows: Iterator[tuple[int, list[str]]],
    name: str,
    is_header: IsHeader,
    sheet: str = "",
    dialect: Dialect | None = None,
) -> Table | None:
    found = next((row for row in islice(rows, HEADER_WITHIN) if is_header(row[1])), None)
    if found is None:
        return None
    header_row, header = found
    width = len(header)
    check_column_count(width, name)
    records: Records = []
    for number, cells in rows:
        if cells == header or not trim("".join(cells)):  # a header is repeated where tables were joined
            continue
        if len(cells) != width:
            if trim("".join(cells[width:])):
                raise UsageError(
                    f"{name}, row {number} has {len(cells)} cells, but the header has {width}. Put quotation "
                    "marks around a value that holds the separator, or give the extra column a header."
                )
            cells = (cells + [""] * width)[:width]
        records.append((number, cells))
        check_row_count(len(records), name)
        check_cell_count(len(records) * width, name)
    return Table(header, header_row, records, sheet, dialect)
