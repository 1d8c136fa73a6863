"""How large a table may be. Each limit is well above what a study needs."""

from grade_cli.errors import UsageError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{name} is over {MAX_BYTES // 10**6:,} MB, the limit for a table. Split it.")


def check_row_count(count: int, name: str) -> None:
    if count > MAX_ROWS:
        raise UsageError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Split it.")


def check_cell_count(count: int, name: str) -> None:
    if count > MAX_CELLS:
        raise UsageError(
            f"{name} has more than {MAX_CELLS:,} cells, which is the limit. Delete some columns."
        )


def check_column_count(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise UsageError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit. Delete some.")
