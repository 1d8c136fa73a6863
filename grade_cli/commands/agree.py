"""`grade-cli agree`: from several readers' grades to one."""

import sys
from pathlib import Path

import click

from grade_cli.commands import options


@click.command("agree")
@options.manifest_argument
@click.option(
    "--readers",
    multiple=True,
    metavar="A,B,C",
    help="The readers, each named by her column or by what follows grade_ in it.",
)
@click.option(
    "--fill",
    type=click.Choice(["majority"]),
    help="Fill each empty grade on which more than half of its readers agree.",
)
@click.option("--grade-column", metavar="NAME", help="The column to fill.  [default: grade]")
def command(manifest: str, readers: tuple[str, ...], fill: str | None, grade_column: str | None) -> None:
    """Count how often the readers agree, and fill empty grades from their majority.

    Only --fill changes MANIFEST. It keeps every typed grade, leaves ties empty, and records in the column
    grade_basis how each grade was reached. With - it reads standard input and prints the filled table.

    \b
    Examples:
      grade-cli agree --readers anna,ben,carla
      grade-cli agree data_manifest.csv --readers anna,ben,carla --fill majority
    """
    from grade_cli.inputs.manifest import Manifest, read_manifest
    from grade_cli.inputs.tables.majority import BASIS, Readers
    from grade_cli.inputs.tables.manifest_file import ManifestFile
    from grade_cli.inputs.tables.table import TableWriter
    from grade_cli.messages import plural

    table = read_manifest(manifest)
    file = ManifestFile(Path(manifest)) if fill and table.file else None
    if file:  # the rows that are voted on must be the very ones that are rewritten
        table = Manifest(file.name, file.path, list(file.columns), file.rows)
    panel = Readers(table, readers, grade_column, fill=bool(fill))
    lines = panel.counts()
    if fill:
        filled, columns = panel.filling(), [panel.column, BASIS]
        if file is None:
            writer = TableWriter(sys.stdout.buffer, list(dict.fromkeys([*table.columns, *columns])))
            for at, row in enumerate(table.rows):
                writer.write(row.cells | filled.get(at, {}))
        elif filled:
            file.save(filled, columns=columns)
        count = sum(panel.column in cells for cells in filled.values())
        lines.append(f"Filled in {plural(count, 'grade')} of {table.name}.")
    click.echo("\n".join(lines), err=bool(fill))
