"""A plan as a table, so that another run or another program can use the same folds."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from grade_cli.arrays import Indices
from grade_cli.errors import UsageError
from grade_cli.evaluation.plans import NEVER_TESTED, Plan
from grade_cli.inputs.manifest import Row, name_rows, read_manifest
from grade_cli.inputs.tables.cells import header_key, id_key
from grade_cli.inputs.tables.table import TableWriter
from grade_cli.pipeline.cohort import Cohort

ALWAYS_TRAINED = "train"


def save_folds(stream: BinaryIO, cohort: Cohort, plan: Plan) -> None:
    repeats = ["fold", *(f"fold_{repeat + 1}" for repeat in range(1, len(plan.folds)))]
    facts = cohort.facts
    table = TableWriter(stream, ["path", "frame", "pixel_digest", *repeats, "test_only"])
    for index in cohort.manifest_order:
        row = cohort.images[index].row
        folds = (ALWAYS_TRAINED if fold == NEVER_TESTED else str(fold + 1) for fold in plan.folds[:, index])
        table.write(
            {
                "path": str(row.path),
                "frame": str(row.frame or ""),
                "pixel_digest": facts[index].pixel_digest,
                **dict(zip(repeats, folds, strict=True)),
                "test_only": "yes" if plan.test_only is not None and plan.test_only[index] else "",
            }
        )


class SavedFolds:
    """Read before any image is, so that a wrong file is refused at once."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise UsageError(f"there are no folds at {path}. Write them with --save-folds.")
        table = read_manifest(str(path))
        self.name, self.rows = table.name, list(table.rows)
        self.columns = [each for each in table.columns if re.fullmatch(r"fold(_?\d+)?", header_key(each))]
        if not self.columns:
            raise UsageError(f"{self.name} has no `fold` column. Write one with --save-folds.")
        if blank := [row for row in self.rows if not all(_is_fold(row.get(each)) for each in self.columns)]:
            raise UsageError(
                f"{self.name} gives no fold in {name_rows(blank)}. Write a number, or `{ALWAYS_TRAINED}`."
            )

    def plan(self, cohort: Cohort) -> Plan:
        rows = self._matched(cohort)
        folds = np.array([_numbered([id_key(row.get(column)) for row in rows]) for column in self.columns])
        tested = folds != NEVER_TESTED
        if (uneven := tested.any(axis=0) != tested.all(axis=0)).any():
            raise UsageError(
                f"{self.name} tests {name_rows([rows[index] for index in np.flatnonzero(uneven)])} in only "
                "some of its repeats. Give each a fold in all or in none."
            )
        if not tested.any():
            raise UsageError(f"{self.name} tests no image. Give some a fold number.")
        repeated = f", in {len(folds)} repeats" if len(folds) > 1 else ""
        test_only = np.array([row.get("test_only").lower() == "yes" for row in rows])
        return Plan(f"saved folds ({folds.max() + 1} in all){repeated}", folds, test_only)

    def _matched(self, cohort: Cohort) -> list[Row]:
        """Each image's row: by its path or, for a study that has moved, by its pixels."""
        by_path: dict[tuple[Path, int | None], list[Row]] = {}
        for row in self.rows:
            by_path.setdefault((row.path, row.frame), []).append(row)
        by_pixels = {row.get("pixel_digest"): row for row in self.rows}
        found, digests = [], [facts.pixel_digest for facts in cohort.facts]
        for image, digest in zip(cohort.images, digests, strict=True):
            listed = by_path.get((image.row.path, image.row.frame), [])
            if len({tuple(id_key(row.get(each)) for each in self.columns) for row in listed}) > 1:
                raise UsageError(
                    f"{self.name} puts one image in several folds, in {name_rows(listed)}. Keep one."
                )
            found.append(listed[0] if listed else by_pixels.get(digest))
        if (missing := np.array([row is None for row in found])).any():
            raise UsageError(
                f"{self.name} has no fold for {name_rows(cohort.rows(missing))} of the manifest. "
                "Add them, or deal new folds with --save-folds."
            )
        paths, pixels = (
            {(each.row.path, each.row.frame) for each in cohort.images + cohort.skipped + cohort.excluded},
            set(digests),
        )
        if extra := [
            row
            for row in self.rows
            if (row.path, row.frame) not in paths and row.get("pixel_digest") not in pixels
        ]:
            raise UsageError(
                f"the images in {name_rows(extra)} of {self.name} are not among the manifest's graded rows. "
                "Delete them there, or deal new folds with --save-folds."
            )
        return [row for row in found if row]


def _is_fold(cell: str) -> bool:
    return id_key(cell).isdecimal() or id_key(cell) == ALWAYS_TRAINED


def _numbered(folds: list[str]) -> Indices:
    names = sorted(set(folds) - {ALWAYS_TRAINED}, key=lambda name: (len(name), name))
    number = {name: index for index, name in enumerate(names)}
    return np.array([number.get(name, NEVER_TESTED) for name in folds])
