from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from grade_cli.commands import options

if TYPE_CHECKING:
    from grade_cli.commands.guard import Guard
    from grade_cli.pipeline.choice import Choice
    from grade_cli.pipeline.run import Run


@click.command("encode")
@options.manifest_argument
@options.output_option
@click.option("--matrix", type=options.FILE, metavar="FILE.npz", help="Also save all vectors together.")
@options.recipe_options
@options.run_options
@options.guard_option
def command(
    manifest: str, output: Path | None, matrix: Path | None, choice: Choice, run: Run, guard: Guard
) -> None:
    """Fit a codebook, and turn each image into one vector.

    Adds the column vector (a file for numpy.load). The codebook sees every row not marked
    split=test, so do not cross-validate on these vectors: `eval` fits its own in each fold.

    \b
    Example:
      grade-cli encode --method vlad --matrix vectors.npz > encoded.csv
    """
    from grade_cli.commands.output import finish, suggest_next, write_rows
    from grade_cli.inputs.manifest import read_manifest
    from grade_cli.inputs.tables.own_columns import ENCODED, STATUS
    from grade_cli.pipeline.vectors import encode_rows, save_matrix
    from grade_cli.storage.overwriting import MATRIX

    table = read_manifest(manifest)
    own = [STATUS, ENCODED]
    destination = guard.table(output, own, table)
    guard.file(matrix, MATRIX)
    recipe = options.recipe_in_force(choice, table, "encode", run)
    encoded = list(encode_rows(list(table.rows), recipe, run))
    if matrix and (usable := [each for each in encoded if each.key]):
        save_matrix(usable, run.cache, matrix)
    results = (
        (each.image, {"recipe": recipe.line, "vector": each.key and str(run.cache.path(each.key))})
        for each in encoded
    )
    with options.remembering(table, "encode", recipe, run):
        statuses = write_rows(destination, table, own, results)
    suggest_next("train", table, recipe)
    finish(statuses)
