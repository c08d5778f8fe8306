"""`hubbub init`."""

import re
from pathlib import Path

import click

from hubbub_analysis.schema import parse_schema
from hubbub_analysis.words import counted
from hubbub_cli._parsers import read_parser
from hubbub_cli._starter import starter_text
from hubbub_lab.schemas import files_beside

_SCHEMA = Path("hubbub.toml")


@click.command("init")
@click.option(
    "--from",
    "parser",
    metavar="MODULE:NAME",
    help="List the commands of this argparse parser, Click command or Typer app, or of the one "
    "that this function builds. The app is stopped before it parses anything.",
)
@click.option(
    "--partner",
    metavar="FILE",
    help="Use secure mode, with the partner.json that your partner gave you.",
)
def command(parser: str | None, partner: str | None) -> None:
    """Write a commented hubbub.toml in this folder."""
    if _SCHEMA.exists():  # before any of the app's code runs
        raise click.ClickException(f"{_SCHEMA} already exists. Edit it, or move it away.")
    found = None if parser is None else read_parser(parser, Path.cwd())
    app = re.sub(r"[^a-z0-9_]+", "-", Path.cwd().name.lower()).strip("-")[:64] or "my-app"
    text = starter_text(app, found, partner)
    parse_schema(text, f"the schema for {parser or app}", files_beside(_SCHEMA))
    try:
        with _SCHEMA.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise click.ClickException(f"{_SCHEMA}: {error.strerror}. Try another folder.") from None
    if found:
        commands = counted(len(found.commands), "command")
        click.echo(f"Wrote {_SCHEMA}, with {commands}. List any flags to watch in it, then run:")
    else:
        click.echo(f"Wrote {_SCHEMA}. List your features in it, then run:")
    click.echo(f"  hubbub plan {_SCHEMA} --devices 10000")
