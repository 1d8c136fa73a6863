"""One answer from the several views that share some values, such as a patient and a date."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from grade_cli.arrays import Floats
from grade_cli.errors import RowError
from grade_cli.inputs.manifest import Manifest
from grade_cli.inputs.tables.cells import fold, is_missing
from grade_cli.inputs.tables.dates import readings
from grade_cli.pipeline.describe import STATUSES, Described
from grade_cli.pipeline.patients import Identity, IdRules, identify, is_rounded, stated
from grade_cli.pipeline.predict import Prediction, pooled

IN_HEADERS = ("study", "patient", "site", "scanner", "date")  # known even where a table has no such column


@dataclass(frozen=True)
class Visit:
    values: dict[str, str]  # of the columns that make it one visit
    views: list[Prediction]

    @property
    def graded(self) -> int:
        return sum(view.verdict is not None for view in self.views)

    @property
    def best(self) -> Described:
        """The view whose status and reason stand for the visit."""
        return min((view.image for view in self.views), key=lambda image: STATUSES.index(image.status))

    @property
    def probabilities(self) -> Floats | None:
        return pooled([view.verdict for view in self.views if view.verdict]) if self.graded else None

    def shared_cells(self) -> dict[str, str]:
        first, *others = (view.image.row.cells for view in self.views)
        return {
            name: cell for name, cell in first.items() if all(other.get(name) == cell for other in others)
        }


def visit_columns(table: Manifest, names: Iterable[str]) -> list[str]:
    return list(
        dict.fromkeys(name.lower() if name.lower() in IN_HEADERS else table.column(name) for name in names)
    )


def gather_visits(predictions: Iterable[Prediction], columns: Sequence[str], rules: IdRules) -> list[Visit]:
    """In order of appearance. A row that lacks a value is an error, and stands alone."""
    views = [each for each in predictions if each.image.status != "excluded"]
    images = [view.image for view in views]
    if "patient" in columns:
        people = identify(images, rules, a_cohort=False)
    else:
        people = stated(images) if "study" in columns else [Identity("", "", "")] * len(images)
    visits: dict[Hashable, Visit] = {}
    for view, image, who in zip(views, images, people, strict=True):
        values = {column: _value(image, column) for column in columns}
        keys = {column: _key(image, who, column) for column in columns}
        if (unknown := [column for column, key in keys.items() if not key]) and image.status != "error":
            view = Prediction(image.failed(RowError(f"its {unknown[0]} is unknown; fill in that column")))
        key = image.row.index if unknown else tuple(keys.values())
        visits.setdefault(key, Visit(values, [])).views.append(view)
    return list(visits.values())


def _value(image: Described, column: str) -> str:
    typed = image.row.get(column)
    if column in IN_HEADERS and (is_missing(typed) or is_rounded(image, column)):
        return str(getattr(image.header, column))
    return "" if is_missing(typed) else typed


def _key(image: Described, who: Identity, column: str) -> Hashable:
    """Equal for two spellings of one value, and empty if it is unknown."""
    value = _value(image, column)
    if column == "patient":
        return who.patient and who.person
    if column == "study" and value != image.header.study:
        return value and (fold(who.patient), who.site, value)  # a typed "1" recurs from patient to patient
    if column == "date":  # a spreadsheet respells the dates that it saves, and `scan` then adds its own
        dates = set(readings(value).values())
        return image.header.date if image.header.date in dates else dates.pop() if len(dates) == 1 else value
    return fold(value)
