"""The recipes of a comparison: a shipped preset's, and those that the user names."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from grade_cli.errors import UsageError
from grade_cli.recipes.recipe import Recipe, build
from grade_cli.recipes.syntax import Settings, read_spec

_SHIPPED = Path(__file__).with_name("presets")


def read_preset(name: str) -> dict[str, str]:
    """Each recipe's line, under the name that the comparison shows."""
    files = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
    if name.lower() not in files:
        raise UsageError(f"there is no preset called {name!r}; choose from {', '.join(files)}.")
    return dict(tomllib.loads(files[name.lower()].read_text(encoding="utf-8"))["recipes"])


def choose_recipes(preset: str | None, named: Sequence[str], flags: Settings) -> dict[str, Recipe]:
    """Each of `named` is a recipe, or several with commas between. `flags` apply to all."""
    lines = read_preset(preset) if preset else {}
    for text in named:
        for line in filter(None, map(str.strip, [text] if _is_one_file(text) else text.split(","))):
            if line in lines:
                raise UsageError(f"the recipe {line} is named twice. Leave one out.")
            lines[line] = line
    if len(lines) < 2:
        raise UsageError(
            "name at least two recipes, as in --recipe lei2014,default, or give --preset table2."
        )
    recipes = {}
    for name, line in lines.items():
        try:
            recipe = build(read_spec(line).overridden(flags)).ready()
        except UsageError as error:
            raise UsageError(f"in {name}: {error}") from error
        # Reports show the name, and a backbone as typed may be a folder's path.
        shown = recipe.line if "backbone=" in name.lower() else name
        if shown in recipes:
            raise UsageError(f"the recipe {shown} is named twice. Leave one out.")
        recipes[shown] = recipe
    return recipes


def _is_one_file(text: str) -> bool:
    return text.lower().endswith(".toml") and Path(text).is_file()
