"""`hubbub init`."""

import re
from importlib.resources import files
from pathlib import Path

import click

_SCHEMA = Path("hubbub.toml")


@click.command("init")
def command() -> None:
    """Write a commented hubbub.toml in this folder."""
    app = re.sub(r"[^a-z0-9_]+", "-", Path.cwd().name.lower()).strip("-")[:64] or "my-app"
    template = files("hubbub_cli").joinpath("_starter.toml").read_text(encoding="utf-8")
    try:
        with _SCHEMA.open("x", encoding="utf-8") as file:
            file.write(template.replace('"my-app"', f'"{app}"'))
    except FileExistsError:
        raise click.ClickException(f"{_SCHEMA} already exists. Edit it, or move it away.") from None
    except OSError as error:
        raise click.ClickException(f"{_SCHEMA}: {error.strerror}. Try another folder.") from None
    click.echo(f"Wrote {_SCHEMA}. List your features in it, then run:")
    click.echo(f"  hubbub plan {_SCHEMA} --devices 10000")
