"""How the readers of a manifest voted, and the grades that a majority of them gives."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import Manifest, Row, is_reader_column, reader_name
from grade_cli.inputs.tables.cells import header_key, trim
from grade_cli.inputs.tables.grade_columns import agree_command, possible_grades, possible_readers
from grade_cli.inputs.tables.grades import grade_column, lenient_scale, typed_cells
from grade_cli.inputs.tables.table import encoding_doubt
from grade_cli.messages import plural, some_of

BASIS = "grade_basis"  # the column that records how a grade was reached
_OUR_BASIS = "majority of "
_ROWS_SHOWN = 30


@dataclass(frozen=True)
class Vote:
    """One row's readings. A remark such as `not visible` is a reading, and supports no grade."""

    grade: str  # that of more than half of the readings; empty if there is none
    support: int  # for the commonest grade
    readings: int

    @property
    def kind(self) -> str:
        if not self.support:
            return "graded by no reader"
        if self.readings == 1:
            return "read once"
        return "unanimous" if self.support == self.readings else "majority" if self.grade else "tied"


class Readers:
    """The declared readers of a manifest. Excluded rows count as unread."""

    def __init__(self, manifest: Manifest, names: Sequence[str], column: str | None, *, fill: bool) -> None:
        self._rows = list(manifest.rows)
        self._is_column_named = column is not None
        self.column = (
            column if column == "grade" else manifest.column(column) if column else grade_column(self._rows)
        )
        readers = _named_readers(manifest, names) or _recorded_readers(manifest, self._rows, fill=fill)
        if self.column in readers:
            raise UsageError(
                f"{self.column} is the grade, so it cannot be a reader. Leave it out of --readers."
            )
        self._typed = {reader: typed_cells(self._rows, reader) for reader in readers}
        self._grades = typed_cells(self._rows, self.column)
        scale = lenient_scale(text for texts in (self._grades, *self._typed.values()) for text in texts)
        self._classes = scale.classes
        self._votes = [self._vote(texts) for texts in zip(*self._typed.values(), strict=True)]

    def _vote(self, texts: Sequence[str]) -> Vote:
        readings = sum(map(bool, texts))
        counts = Counter(self._classes[text] for text in texts if text in self._classes)
        grade, support = counts.most_common(1)[0] if counts else ("", 0)
        return Vote(grade if 2 * support > readings else "", support, readings)

    def counts(self) -> list[str]:
        """Lines for the user."""
        lines = [
            f"{reader}: {plural(sum(map(bool, texts)), 'row')} read" for reader, texts in self._typed.items()
        ]
        kinds = Counter(
            "excluded" if row.exclusion else vote.kind
            for row, vote in zip(self._rows, self._votes, strict=True)
        )
        lines += [f"{kind}: {kinds.pop(kind, 0):,}" for kind in ("unanimous", "majority", "tied")]
        lines += [f"{kind}: {count:,}" for kind, count in sorted(kinds.items())]
        for reader, texts in self._typed.items():
            remarks = {
                row.where: text
                for row, text in zip(self._rows, texts, strict=True)
                if text and text not in self._classes
            }
            if remarks:
                places = some_of([f"{where} ({text[:20]!r})" for where, text in remarks.items()], _ROWS_SHOWN)
                doubt = encoding_doubt(self._rows[0].code_page, remarks.values())
                lines.append(f"No grade from {reader} in {places}.{doubt}")
        ungraded = zip(self._rows, self._votes, self._grades, strict=True)
        if tied := [row.where for row, vote, grade in ungraded if vote.kind == "tied" and not grade]:
            lines.append(f"Tied and without a grade: {', '.join(tied)}.")
        return lines

    def filling(self) -> dict[int, dict[str, str]]:
        """The cells to write, by the position of their row."""
        if not self._is_column_named:
            self._ask_about_verdicts()
        filled = {}
        for at, (row, vote, grade) in enumerate(zip(self._rows, self._votes, self._grades, strict=True)):
            is_ours = row.get(BASIS).startswith(_OUR_BASIS)
            # A grade that an earlier vote gave, and that nobody has changed since, follows the new readings.
            was_voted = is_ours and row.get(BASIS).endswith(f" gave {grade})")
            if row.exclusion or (grade and not was_voted) or (grade and grade == vote.grade):
                continue
            if vote.grade and row.get(BASIS) and not is_ours:
                raise UsageError(
                    f"{row.where} has text of your own in {BASIS}, where agree records how it reached a "
                    "grade. Rename that column."
                )
            if vote.grade:
                basis = f"{_basis(list(self._typed))}{vote.support} of {vote.readings} gave {vote.grade})"
                filled[at] = {self.column: vote.grade, BASIS: basis}
            elif is_ours:
                filled[at] = {BASIS: ""} | ({self.column: ""} if grade else {})
        return filled

    def _ask_about_verdicts(self) -> None:
        """The readers must not outvote a consensus that they have reached already."""
        rows, other_readers = self._rows, possible_readers(self._rows)
        ungraded = [row for row, grade in zip(rows, self._grades, strict=True) if not grade]
        verdicts = [
            column
            for column in possible_grades(rows, list(self._typed))
            if column not in other_readers and any(typed_cells(ungraded, column))
        ]
        if verdicts:
            raise UsageError(
                f"{verdicts[0]!r} may be the grade. If it is, add --grade-column {shlex.quote(verdicts[0])} "
                f"here and in later commands. If it is not, add --grade-column {self.column}"
            )


def _basis(readers: Sequence[str]) -> str:
    return f"{_OUR_BASIS}{' + '.join(readers)} ("


def _named_readers(manifest: Manifest, options: Sequence[str]) -> list[str]:
    """In the manifest's order, and each once, so that nobody votes twice."""
    names = [
        name for option in options for name in ([option] if option in manifest.columns else option.split(","))
    ]
    chosen = {_reader_column(manifest, trim(name)) for name in names if trim(name)}
    return [column for column in manifest.columns if column in chosen]


def _reader_column(manifest: Manifest, name: str) -> str:
    found = [
        column
        for column in manifest.columns
        if is_reader_column(column) and reader_name(column) == header_key(name)
    ]
    return found[0] if len(found) == 1 else manifest.column(name)


def _recorded_readers(manifest: Manifest, rows: Sequence[Row], *, fill: bool) -> list[str]:
    """Those of an earlier run, provided that no other column could be a reader's."""
    readers = [column for column in possible_readers(rows) if column != BASIS]
    if not readers:
        raise UsageError(
            f"name the columns of {manifest.name} that hold the readers' grades, as with --readers A,B,C. "
            f"Choose from: {some_of(manifest.columns, 40)}."
        )
    if not any(row.get(BASIS).startswith(_basis(readers)) for row in rows):
        raise UsageError(
            "say who the readers are with --readers. These columns could be theirs; delete any that is "
            "something else, such as a prediction or another visit:\n  "
            + agree_command(manifest, readers, fill=fill)
        )
    return readers
