"""Grades and class names that the layout of folders implies."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from grade_cli.errors import UsageError
from grade_cli.inputs.folders import entries
from grade_cli.inputs.tables.cells import fold
from grade_cli.inputs.tables.grades import TOP_GRANNUM, grade_number, strict_scale
from grade_cli.messages import some_of

_MOST_CLASSES = 20  # more folders than this are patients or visits
_SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})
_WORDED = re.compile(r"(?:grade|grannum|grado|grau|grad)[ _.-]*((?:\d|[iv]+(?![a-z])).*)")
_REMARK = re.compile(r"[ _-]*\(.*|[ _-]+(?!(?:or|to|[iv]+)(?![a-z]))[a-z].*")  # `2 (45 images)`, `II_final`
_LEVEL_REMEDY = "Say which folders hold the grade with --folder-level (1 is just inside the scanned folder)."


def folder_grades(chains: Sequence[tuple[Path, ...]], level: int | None = None) -> list[str]:
    """A grade, or "", for each image. Its chain is the folders from the scanned one down to its own."""
    distinct = list(dict.fromkeys(chains))
    names = _at_level(distinct, level) if level is not None else _graded(distinct) or _classes(distinct)
    if not names:
        raise UsageError(
            "no folder is named after a grade or class. Name them like `Grade 2`, or else: " + _LEVEL_REMEDY
        )
    classes = strict_scale([(str(chain[-1]), name) for chain, name in names.items()]).classes
    return [classes.get(names.get(chain, ""), "") for chain in chains]


Names = dict[tuple[Path, ...], str]


def _at_level(chains: Sequence[tuple[Path, ...]], level: int) -> Names:
    return {chain: _worded(chain[level]) or chain[level].name for chain in chains if level < len(chain)}


def _graded(chains: Sequence[tuple[Path, ...]]) -> Names:
    """Folders that say `grade`; failing those, bare numbers that no larger one stands beside."""

    @cache
    def holds_grades(parent: Path) -> bool:
        numbers = (grade_number(entry.name) or 0 for entry in entries(parent) if entry.is_dir())
        return max(numbers, default=0) <= TOP_GRANNUM

    def bare(folder: Path) -> str:
        is_number = grade_number(folder.name) is not None and not folder.name.startswith("00")
        return folder.name if is_number and holds_grades(folder.parent) else ""

    for read in (_worded, bare):
        names: Names = {}
        for chain in chains:
            found = {grade_number(name): name for folder in chain if (name := read(folder))}
            if len(found) > 1:
                raise UsageError(f"more than one folder in {chain[-1]} looks like a grade. {_LEVEL_REMEDY}")
            names.update((chain, name) for name in found.values())
        # A `1` in every patient's folder is a series.
        if names and (read is _worded or len(chains) == 1 or len(set(names.values())) > 1):
            return names
    return {}


def _worded(folder: Path) -> str:
    match = _WORDED.search(fold(folder.name))
    return _REMARK.sub("", match[1]) if match else ""


def _classes(chains: Sequence[tuple[Path, ...]]) -> Names:
    """The one level whose folders could be classes: a few, and neither splits nor numbered patients."""
    levels = {}
    for level in range(max(map(len, chains))):
        names = _at_level(chains, level)
        words = {re.sub(r"[\d\W_]", "", fold(name)) for name in names.values()} - _SPLIT_NAMES - {""}
        if len(words) > 1 and len(set(map(fold, names.values()))) <= _MOST_CLASSES:
            levels[level] = names
    if len(levels) > 1:
        shown = (
            f"level {level} ({some_of(sorted(set(names.values())), 3)})" for level, names in levels.items()
        )
        raise UsageError(f"the classes could be the folders at {' or '.join(shown)}. {_LEVEL_REMEDY}")
    return next(iter(levels.values()), {})
