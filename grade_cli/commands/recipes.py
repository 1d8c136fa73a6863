import click


@click.command("recipes")
@click.argument("name", required=False)
@click.option("--settings", is_flag=True, help="List every part and its settings, as Markdown.")
def command(name: str | None, settings: bool) -> None:
    """List the recipes, or print one as TOML to edit.

    \b
    Example:
      grade-cli recipes lei2014 > mine.toml
      grade-cli eval --recipe mine.toml
    """
    from grade_cli.recipes.recipe import build
    from grade_cli.recipes.syntax import read_spec, shipped, shipped_names
    from grade_cli.reports.text import aligned, recipe_toml, settings_markdown

    if settings:
        click.echo(settings_markdown())
    elif name:
        click.echo(recipe_toml(build(read_spec(name))))
    else:
        click.echo(aligned([[each, shipped(each).summary] for each in shipped_names()], left=2))
