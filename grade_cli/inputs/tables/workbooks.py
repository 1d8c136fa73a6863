"""The sheets of an xlsx, xls or ods workbook, as text."""

import datetime
import io
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from grade_cli.errors import UsageError
from grade_cli.inputs.tables.limits import check_cell_count


def read_sheets(data: bytes, name: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name and rows, from row 1. A merged value stands in every row that it spans."""
    tells_merges = b"opendocument" not in data[:100]  # calamine cannot find them in an ods file
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=tells_merges)
            last_row, last_column = sheet.end or (0, 0)
            check_cell_count((last_row + 1) * (last_column + 1), name)
            values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[_text(value) for value in row] for row in values]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if tells_merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield about.name, rows
    except CalamineError as error:
        raise UsageError(
            f"{name} cannot be read as a workbook ({error}). Save it again as xlsx or CSV, with no password."
        ) from error


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"  # the digits that Excel keeps
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.value if isinstance(value, CellError) else str(value)  # `#REF!` is not an empty cell
