"""The options that several commands share. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import functools
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grade_cli.errors import GradeError

if TYPE_CHECKING:
    from grade_cli.inputs.manifest import Manifest
    from grade_cli.pipeline.choice import Choice
    from grade_cli.pipeline.recipe import Recipe
    from grade_cli.pipeline.run import Run
    from grade_cli.pipeline.spec import Settings

Command = Callable[..., None]

MANIFEST = "data_manifest.csv"
MODEL = "placenta.model"
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

# Shorthands for --set. `grade-cli recipes --settings` lists their values.
FLAGS = {
    "modality": "The kind of image.",
    "detector": "Where descriptors are taken; selects a single channel.",
    "descriptor": "Such as liop or sift; selects a single channel.",
    "method": "The encoding: fv, vlad or bovw.",
    "components": "The size of the codebook.",
    "pca": "Dimensions kept by whitening.",
    "backbone": "The pretrained network of the deep recipe: a name or a folder.",
    "normal": "The healthy class, for recipes that look for what is unlike it.",
    "seed": "Seeds every random choice.",
}

manifest_argument = click.argument("manifest", default=MANIFEST)
output_option = click.option("-o", "--output", type=FILE, help="Write here, not to standard output.")
model_option = click.option("--model", type=FILE, default=MODEL, show_default=True, help="The model to use.")
grade_column_option = click.option("--grade-column", metavar="NAME", help="Take the grades from this column.")
shard_option = click.option(
    "--shard", default="1/1", metavar="I/N", help="Take only every Nth row, starting with the Ith (from 1)."
)
cache_option = click.option(
    "--cache",
    type=FOLDER,
    default=".grade-cache",
    envvar="GRADE_CLI_CACHE",
    show_default=True,
    show_envvar=True,
    help="Where finished work is kept.",
)


def sources_argument(command: Command) -> Command:
    """Gives `sources` and `null`, for `open_sources`."""
    null = click.option(
        "-0", "--null", is_flag=True, help="Paths in a list end with NUL, as from find -print0."
    )
    sources = click.argument("sources", nargs=-1, callback=lambda _, __, given: given or (MANIFEST,))
    return sources(null(command))


def setting_options(command: Command) -> Command:
    """Gives `settings`, from the shorthand flags and --set."""

    @functools.wraps(command)
    def with_settings(assignments: tuple[str, ...], **options: Any) -> None:
        from grade_cli.pipeline.spec import parse_assignment

        flags = {name: value for name in FLAGS if (value := options.pop(name)) is not None}
        command(settings=flags | dict(map(parse_assignment, assignments)), **options)

    decorators = [
        *(click.option(f"--{name}", metavar="VALUE", help=meaning) for name, meaning in FLAGS.items()),
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Any other setting."),
    ]
    return decorated(with_settings, decorators)


def recipe_options(command: Command) -> Command:
    """Gives `choice`."""

    @functools.wraps(command)
    def with_choice(recipe: str | None, settings: Settings, **options: Any) -> None:
        from grade_cli.pipeline.choice import Choice

        command(choice=Choice(recipe, settings), **options)

    named = click.option("--recipe", metavar="NAME|FILE.toml", help="See `grade-cli recipes`.")
    return decorated(with_choice, [named, setting_options])


def run_options(command: Command) -> Command:
    """Gives `run`."""

    @functools.wraps(command)
    def with_run(
        cache: Path, jobs: int | None, timeout: float, scheduler: str | None, **options: Any
    ) -> None:
        from grade_cli.commands.program import instruction_set
        from grade_cli.pipeline.run import Run
        from grade_cli.storage.cache import Cache

        instruction_set()  # refuses a bad override before any work
        command(run=Run(Cache(cache.absolute()), jobs, timeout, scheduler), **options)

    decorators = [
        cache_option,
        click.option(
            "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Cores to use.  [default: all]"
        ),
        click.option(
            "--timeout",
            type=click.FloatRange(0, min_open=True),
            default=60,
            show_default=True,
            metavar="SECONDS",
            help="Give up on an image after this long.",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run images and folds on this Dask cluster."),
    ]
    return decorated(with_run, decorators)


def recipe_in_force(choice: Choice, manifest: Manifest, stage: str, run: Run) -> Recipe:
    typed = shlex.join(["grade-cli", *sys.argv[1:]])
    return announced(choice.resolve(manifest, stage, run.cache, typed))


def remember_recipe(manifest: Manifest, stage: str, recipe: Recipe, run: Run) -> None:
    from grade_cli.pipeline.choice import remember

    with suppress(GradeError):  # a read-only cache may hold all that is needed
        remember(manifest, stage, recipe, run.cache)


def announced(recipe: Recipe) -> Recipe:
    click.echo(f"recipe: {recipe.line}", err=True)
    return recipe


def decorated(command: Command, decorators: list[Any]) -> Command:
    return functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)
