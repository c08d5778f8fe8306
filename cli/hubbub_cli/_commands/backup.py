"""`hubbub backup`"""

import asyncio
from pathlib import Path

import click

from hubbub_aggregator.backup import COUNTING, summary
from hubbub_cli._options import store_option
from hubbub_store import opened, tokens
from hubbub_store.backup import BackupError, Contents, back_up, check_header


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@store_option
@click.option("--overwrite", is_flag=True, help="Replace FILE if it is an earlier backup.")
def command(file: Path, store_url: str, overwrite: bool) -> None:
    """Copy a store to FILE, while its servers keep running.

    The copy has the plans, the tallies, the uploads that wait to be tallied and the ids that keep
    an upload from counting twice. `hubbub restore` loads it into SQLite, Redis or Redis Cluster.
    """

    async def run() -> tuple[Contents, list[tokens.NamedToken]]:
        async with opened(store_url, create=False) as store:
            return await back_up(store, file, COUNTING), await tokens.all_tokens(store)

    try:
        if file.exists():
            if not overwrite:
                raise BackupError(f"{file} exists. Choose another name, or add --overwrite.")
            check_header(file)
        contents, left_out = asyncio.run(run())
    except BackupError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Backed up {summary(contents)} to {file}.")
    if left_out:
        click.echo(
            "Named tokens are left out, so that a restore can't bring back a revoked one. After a "
            f"restore, create these again: {', '.join(token.name for token in left_out)}."
        )
