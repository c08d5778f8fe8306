"""`hubbub sync`."""

import codecs
import shutil
from pathlib import Path

import click

from hubbub.core.metrics.base import OTHER
from hubbub.core.terminal import printable
from hubbub_analysis.schema import parse_schema
from hubbub_cli._parsers import read_parser
from hubbub_cli._schema_editing import CommandList
from hubbub_lab.schemas import files_beside, load_schema
from hubbub_store.files import replace_durably


@click.command("sync")
@click.argument("path", metavar="[SCHEMA]", default="hubbub.toml", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Write nothing; fail if the commands differ.")
def command(path: Path, check: bool) -> None:
    """Bring the schema's commands in line with the app's parser."""
    schema = load_schema(path)
    if not schema.parser:
        raise click.ClickException(
            f'{path} names no parser. Add a line like parser = "todo.cli:app" at its top.'
        )
    parser = read_parser(schema.parser, path.parent)
    sets = {each.name: each.keys["items"] for each in schema.metrics if each.type == "set"}
    for flag in sets.get("flags", ()):
        if flag not in (*parser.flags, OTHER):
            click.echo(f"Note: the parser has no flag {flag!r}, which is watched.", err=True)
    if parser.commands and "commands" not in sets:
        raise click.ClickException(
            f"{schema.parser} has commands, and {path} has no set for them. Add [metrics.commands] "
            f'with type = "set" and items = [{parser.commands[0]!r}], and run this again.'
        )
    if "commands" in sets and _sync(path, parser.commands, check):
        click.echo(f"Wrote {path}. Run `hubbub plan {path}`, and publish the new lock.")
    else:
        click.echo(f"{path} is in line with {schema.parser}.")


def _sync(path: Path, commands: list[str], check: bool) -> bool:
    """Print how the schema's commands differ, correct them, and return whether they did differ."""
    saved = path.read_bytes()
    listed = CommandList(saved.decode("utf-8-sig"))
    added, removed = listed.missing(commands), listed.gone(commands)
    if not (added or removed):
        return False
    for sign, names in (("+", added), ("-", removed)):
        for name in names:
            click.echo(f"{sign} {printable(name)}")
    if check:
        raise click.ClickException(
            f"the commands in {path} are not the parser's. Run `hubbub sync`."
        )
    encoding = "utf-8-sig" if saved.startswith(codecs.BOM_UTF8) else "utf-8"
    edited = listed.edited(added, removed).encode(encoding)
    parse_schema(edited, f"{path} with these commands", files_beside(path))
    _replace(path.resolve(), edited)
    return True


def _replace(path: Path, contents: bytes) -> None:
    """Write by way of a draft, so that a full disk can't leave half a schema."""
    draft = path.with_name(f"{path.name}.draft")
    try:
        draft.write_bytes(contents)
        shutil.copymode(path, draft)
        replace_durably(draft, path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise click.ClickException(f"{path}: {error.strerror}. It is unchanged.") from None
