"""`hubbub restore`"""

import asyncio
from pathlib import Path

import click

from hubbub_aggregator.backup import COUNTING, summary
from hubbub_cli._options import store_option
from hubbub_store import opened
from hubbub_store.backup import BackupError, Contents, examine, restore


@click.command("restore")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@store_option
def command(file: Path, store_url: str) -> None:
    """Load a backup into a store that has no plans yet.

    The whole file is checked before the store is touched. If a restore is cut short, run it again.
    """

    async def run(contents: Contents) -> None:
        async with opened(store_url) as store:
            await restore(store, file, contents, COUNTING)

    try:
        contents = examine(file, COUNTING)
        asyncio.run(run(contents))
    except BackupError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Restored {summary(contents)}.")
