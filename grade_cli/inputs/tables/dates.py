"""Dates as people type them. Whether the day or the month comes first is settled only by evidence."""

import datetime
import re
from collections.abc import Mapping, Set

from grade_cli.errors import UsageError
from grade_cli.inputs.tables.cells import fold

_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = (  # how they start in English, German, French, Spanish, Portuguese, Italian and Dutch
    "jan|jän|ene|gen", "feb|f[eé]v", "mar|mär|mrz|maa|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eé][cz]|dic",
)  # fmt: skip
_TIME = re.compile(r"[t ,]+\d{1,2}:\d\d.*")
_EXCEL_DAY_ZERO = datetime.date(1899, 12, 30)
_REMEDY = "Write the dates year first, as 2024-03-15."


def readings(text: str) -> dict[str, str]:
    """The date, as YYYY-MM-DD, under each order of day, month and year that makes sense of the text."""
    text = _TIME.sub("", fold(text)).lstrip("'")
    if serial := re.fullmatch(r"([3-6]\d{4})(?:[.,]\d+)?", text):  # a date cell shown as a number
        return dict.fromkeys(_ORDERS, str(_EXCEL_DAY_ZERO + datetime.timedelta(int(serial[1]))))
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0)?", text)
    numbers = list(compact.groups()) if compact else re.findall(r"\d+", text)
    months = [month for month, start in enumerate(_MONTHS, 1) if re.search(f"(?<![a-z])(?:{start})", text)]
    if len(numbers) == 2 and len(months) == 1:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        certain = _date(y=year, m=str(months[0]), d=day)
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        certain = _date(y=numbers[0], m=numbers[1], d=numbers[2])
    elif len(numbers) == 3 and not months:
        dates = {order: _date(**dict(zip(order, numbers, strict=True))) for order in _ORDERS}
        return {order: date for order, date in dates.items() if date}
    else:
        return {}
    return dict.fromkeys(_ORDERS, certain) if certain else {}


def _date(y: str, m: str, d: str) -> str:
    if len(y) not in (2, 4) or len(m) > 2 or len(d) > 2:
        return ""
    try:
        return str(datetime.datetime.strptime(f"{y} {m} {d}", f"%{'y' if len(y) == 2 else 'Y'} %m %d").date())
    except ValueError:
        return ""


class DateColumn:
    """One column's dates, which are taken to share one order.

    `typed` gives each cell's text, and `visits` the dates on which that cell's patient was scanned.
    """

    def __init__(self, typed: Mapping[str, str], visits: Mapping[str, Set[str]]) -> None:
        self._readings = {cell: readings(text) for cell, text in typed.items()}
        readable = {cell: dates for cell, dates in self._readings.items() if dates}
        orders = [order for order in _ORDERS if all(order in dates for dates in readable.values())]
        # An order stays if no other explains a visit that it does not.
        explained = {
            order: {cell for cell, dates in readable.items() if dates[order] in visits[cell]}
            for order in orders
        }
        everything = set[str]().union(*explained.values())
        self._orders = [order for order in orders if explained[order] == everything] or orders or _ORDERS

    def possible(self, cell: str) -> set[str]:
        """Every date that the cell could mean; none if it is not a date."""
        return {date for order, date in self._readings[cell].items() if order in self._orders}

    def date(self, cell: str) -> str:
        """Only a date that is asked for has to be clear. The messages do not quote it: it is patient data."""
        dates = self.possible(cell)
        if not dates:
            raise UsageError(f"{cell} is not a date. {_REMEDY}")
        if len(dates) > 1:
            raise UsageError(
                f"{cell} could have the day or the month first, and neither the other dates "
                f"nor the images settle it. {_REMEDY}"
            )
        return dates.pop()
