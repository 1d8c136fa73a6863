"""Which recipe is in force: flags over --recipe, over the table's own column, over the default."""

import shlex
import time
from dataclasses import dataclass

from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import Manifest, Row
from grade_cli.recipes.recipe import Recipe, build
from grade_cli.recipes.syntax import Settings, Spec, parse_line, read_spec
from grade_cli.storage.cache import Cache, key_of


@dataclass(frozen=True)
class Choice:
    """What the user asked for on the command line."""

    recipe: str | None
    flags: Settings

    def alone(self) -> Recipe:
        """Where there is no table to have a say."""
        return build((read_spec(self.recipe) if self.recipe else Spec()).overridden(self.flags)).ready()

    def for_table(self, manifest: Manifest) -> Recipe:
        stated = read_spec(self.recipe) if self.recipe else _travelling(manifest)
        return build((stated or Spec()).overridden(self.flags))

    def resolve(self, manifest: Manifest, stage: str, cache: Cache, command: str) -> Recipe:
        """`command` is the command line as typed, for the message that shows how to go on."""
        recipe = self.for_table(manifest)
        if not self.recipe and stage not in ("check", "extract") and (last := _last_choice(manifest, cache)):
            self._refuse_quiet_default(last, stage, recipe, command)
        return recipe if stage == "check" else recipe.ready()

    def _refuse_quiet_default(self, last: dict[str, str], stage: str, recipe: Recipe, command: str) -> None:
        try:
            chosen = build(parse_line(last["recipe"]).overridden(self.flags))
        except UsageError:  # today's flags do not go with it, so they are a fresh choice
            return
        # Running a stage again may change that stage's own settings, but not those before it.
        if chosen == recipe or (last["stage"] == stage and chosen.describing() == recipe.describing()):
            return
        raise UsageError(
            f"the last `{last['stage']}` of this manifest used the recipe `{last['recipe']}`, "
            f"but this would use `{recipe.line}`. Say which you mean:\n"
            f"  {command} --recipe {shlex.quote(chosen.line)}\n"
            f"  {command} --recipe {shlex.quote(recipe.line)}"
        )


def remember(manifest: Manifest, stage: str, recipe: Recipe, cache: Cache) -> None:
    choice = {"stage": stage, "recipe": recipe.line, "column": sorted(_lines(manifest)), "at": time.time()}
    for key in _keys(manifest):
        cache.put_note(key, choice)


def _last_choice(manifest: Manifest, cache: Cache) -> dict[str, str] | None:
    """A table with a recipe column of its own is bound only by what was run on that very column."""
    column = sorted(_lines(manifest))
    notes = filter(None, map(cache.get_note, _keys(manifest)))
    binding = [note for note in notes if not column or note["column"] == column]
    return max(binding, key=lambda note: note["at"], default=None)


def _keys(manifest: Manifest) -> list[str]:
    """A study is known by its images, which survive a pipe, and by its file, which survives new rows."""
    images = key_of("last recipe", sorted({str(row.path) for row in manifest.rows}))
    return [images, key_of("last recipe", manifest.file.resolve())] if manifest.file else [images]


def _lines(manifest: Manifest) -> dict[str, Row]:
    """Each recipe in the table's own column, and a row that has it."""
    if "recipe" not in manifest.columns:
        return {}
    return {row.get("recipe"): row for row in manifest.rows if row.get("recipe")}


def _travelling(manifest: Manifest) -> Spec | None:
    rows = _lines(manifest)
    if len(rows) > 1:
        first, second, *_ = (f"{row.where} has `{line}`" for line, row in rows.items())
        raise UsageError(f"{manifest.name} mixes recipes: {first} and {second}. Choose one with --recipe.")
    return parse_line(next(iter(rows))) if rows else None
