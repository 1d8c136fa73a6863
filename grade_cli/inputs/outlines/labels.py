"""Chooses the placenta among a file's values, segments or categories."""

from collections.abc import Sequence
from typing import NamedTuple

from grade_cli.inputs.outlines.errors import choose_label
from grade_cli.inputs.tables.cells import id_key

PLACENTA = "placenta"


class Label(NamedTuple):
    number: int | None = None
    name: str = ""

    def __str__(self) -> str:
        name = repr(self.name[:40])
        return name if self.number is None else f"{self.number} {name}" if self.name else str(self.number)


def choose(wanted: str, labels: Sequence[Label]) -> list[Label]:
    """Those named `wanted`, or else numbered so. Without it, those named placenta, or else the only one."""
    if named := [label for label in labels if id_key(label.name) == (wanted or PLACENTA)]:
        return named
    listed = [str(label) for label in dict.fromkeys(labels)]
    chosen = [label for label in labels if not wanted or str(label.number) == wanted]
    if labels and not chosen:
        raise choose_label(f"nothing in it has the label {wanted[:40]!r}", listed)
    if len({id_key(label.name) or label.number for label in chosen}) > 1:
        cause = f"several segments have the number {wanted}" if wanted else "it has several labels"
        raise choose_label(cause, listed)
    return chosen
