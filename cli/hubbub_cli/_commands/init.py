"""`hubbub init`."""

import json
import re
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from hubbub_analysis.schema import parse_schema
from hubbub_analysis.words import counted
from hubbub_cli._parsers import items_by_set

_SCHEMA = Path("hubbub.toml")
_FEATURES = """\
# Which of these did the device use?    telemetry.record("features", "export")
[metrics.features]
type = "set"
description = "Features used"
period = "month"          # so a share is of the month's devices, however often each runs
items = ["export", "search", "sync"]
# other = true            # count an unlisted value as the item "other"
# max_items = 2           # less noise, but a larger set is cut to a random 2"""
_USED = """\
# Which {name} did the device use? Never their values.
[metrics.{name}]
type = "set"
description = "{title} used"
period = "month"          # so a share is of the month's devices, however often each runs
other = true              # stands for those that you add to the parser later
max_items = {cap:<14}# a larger set is cut to this many; a higher cap means more noise
items = [
{items}]"""
_CAP = 4


@click.command("init")
@click.option(
    "--from",
    "parser",
    metavar="MODULE:NAME",
    help="List the commands and flags of this argparse parser or Click command, or of the one that "
    "this function returns. The module is imported.",
)
def command(parser: str | None) -> None:
    """Write a commented hubbub.toml in this folder."""
    if _SCHEMA.exists():  # before any of the app's code runs
        raise click.ClickException(f"{_SCHEMA} already exists. Edit it, or move it away.")
    sets = {} if parser is None else items_by_set(parser)
    template = files("hubbub_cli").joinpath("_starter.toml").read_text(encoding="utf-8")
    text = Template(template).substitute(
        app=re.sub(r"[^a-z0-9_]+", "-", Path.cwd().name.lower()).strip("-")[:64] or "my-app",
        sets="\n\n".join(_set_table(*each) for each in sets.items()) or _FEATURES,
    )
    parse_schema(text, f"the schema for {parser}")
    try:
        with _SCHEMA.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise click.ClickException(f"{_SCHEMA}: {error.strerror}. Try another folder.") from None
    if sets:
        found = " and ".join(counted(len(items), name[:-1]) for name, items in sets.items())
        click.echo(f"Wrote {_SCHEMA}, with {found}. Remove those you don't need, then run:")
    else:
        click.echo(f"Wrote {_SCHEMA}. List your features in it, then run:")
    click.echo(f"  hubbub plan {_SCHEMA} --devices 10000")


def _set_table(name: str, items: list[str]) -> str:
    lines = "".join(f"  {json.dumps(item, ensure_ascii=False)},\n" for item in items)
    return _USED.format(name=name, title=name.title(), cap=min(len(items), _CAP), items=lines)
