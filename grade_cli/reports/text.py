"""Results as plain text, for a terminal."""

import inspect
import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from grade_cli.pipeline.model import TrainedModel
from grade_cli.recipes.recipe import Recipe
from grade_cli.recipes.registry import PARTS, part_class
from grade_cli.reports import tables
from grade_cli.settings import allowed, spell


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Columns two spaces apart; the first `left` are flush left and the rest flush right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell!s:{'<' if index < left else '>'}{width}}"
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def summary_text(summary: tables.Summary) -> str:
    shown = [
        *tables.measure_tables(summary),
        tables.confusion_table(summary),
        *tables.trust_tables(summary),
        *tables.context_tables(summary),
    ]
    return _study_text(summary, shown)


def comparison_text(comparison: tables.Summary) -> str:
    first, *others = comparison["recipes"]
    # The shortcuts and the readers' own agreement are the same for every recipe, so they are shown once.
    recipes = [first, *({key: each[key] for key in ("name", "by", "learning_curve")} for each in others)]
    context = [
        replace(table, title=f"{table.title}: {each['name']}")
        for each in recipes
        for table in tables.context_tables(each)
    ]
    return _study_text(first, [tables.comparison_table(comparison), *context])


def _study_text(summary: tables.Summary, shown: Sequence[tables.TitledTable]) -> str:
    def printable(cell: object) -> str:
        """A line break or an escape code in a cell must not act on the terminal."""
        return "".join(each if each.isprintable() else " " for each in str(cell))

    def text(table: tables.TitledTable) -> str:
        rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
        return "\n".join([printable(table.title), aligned(rows), *textwrap.wrap(table.note, 100)])

    warning = [tables.SYNTHETIC] if summary.get("synthetic") else []
    return "\n\n".join([printable(tables.headline(summary)), *map(text, shown), *warning])


def model_text(model: TrainedModel) -> str:
    counts = ", ".join(f"{count} of {name}" for name, count in zip(model.classes, model.images, strict=True))
    masks = "needed: it was trained on masked regions" if model.masked else "not used"
    facts = [
        ["recipe", model.recipe.line],
        ["classes", ", ".join(model.classes)],
        ["trained on", f"{sum(model.images)} images ({counts}) of {model.patients} patients"],
        ["pixel spacing", "needed: images are resampled" if model.resampled else "not used"],
        ["masks", "optional: it finds the placenta itself" if model.finder else masks],
        ["written by", f"grade-cli {model.written_by}, format {model.summary()['format']}"],
    ]
    return f"{aligned(facts, left=2)}\n\n{recipe_toml(model.recipe)}"


def recipe_toml(recipe: Recipe) -> str:
    def lines(table: Mapping[str, Any]) -> str:
        return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())

    shared = recipe.table()
    channels = [f"[[channel]]\n{lines(channel)}" for channel in shared.pop("channel")]
    return "\n\n".join([lines(shared), *channels])


def settings_markdown() -> str:
    sections = []
    for role, names in PARTS.items():
        for name in names:
            kind = part_class(role, name)
            rows = [
                f"| `{each.name}` | {spell(getattr(kind, each.name))} | {allowed(each)} "
                f"| {each.metadata['meaning']} |"
                for each in fields(kind)
            ]
            table = (
                ["", "| Setting | Default | Values | Meaning |", "|---|---|---|---|", *rows] if rows else []
            )
            summary = (inspect.getdoc(kind) or "").partition("\n")[0]
            sections.append("\n".join([f"## {role}={name}", "", summary, *table]))
    return "\n\n".join(["# Settings", "Printed by `grade-cli recipes --settings`.", *sections])
