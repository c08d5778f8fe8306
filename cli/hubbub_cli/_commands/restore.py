"""`hubbub restore`"""

import asyncio
import time
from pathlib import Path

import click

from hubbub_aggregator import tally_pending
from hubbub_aggregator.backup import COUNTING, summary
from hubbub_aggregator.secure import WHY_ON_STANDBY, is_on_standby, promote, waiting_of
from hubbub_analysis.words import counted
from hubbub_cli._options import store_option
from hubbub_store import Store, opened
from hubbub_store.backup import BackupError, Contents, examine, restore


@click.command("restore")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@store_option
@click.option(
    "--live",
    is_flag=True,
    help="This store replaces the original, whose servers are stopped, so it may contact secure "
    "mode's partners. Otherwise it waits for `hubbub promote`.",
)
def command(file: Path, store_url: str, live: bool) -> None:
    """Load a backup into a store that has no plans yet.

    The whole file is checked before the store is touched. If a restore is cut short, run it again.
    """

    async def run(contents: Contents) -> None:
        async with opened(store_url) as store:
            await restore(store, file, contents, COUNTING)
            click.echo(f"Restored {summary(contents)}.")
            if await is_on_standby(store):
                await _report_waiting(store)
                if live:
                    await promote(store)
                else:
                    click.echo(WHY_ON_STANDBY)

    try:
        asyncio.run(run(examine(file, COUNTING)))
    except BackupError as error:
        raise click.ClickException(str(error)) from None


async def _report_waiting(store: Store) -> None:
    """Say which secure uploads may be gone. Only the partner knows which of them it revealed."""
    await tally_pending(store)
    for each in await waiting_of(store, time.time()):
        if each.verified:
            click.echo(
                f"{counted(each.verified, 'verified upload')} of {each.app} waited for "
                f"{each.partner}. A batch that it has revealed since the backup is fetched again "
                "where possible. Otherwise its uploads are gone, and answers say how many."
            )
        if each.unverified:
            click.echo(
                f"{counted(each.unverified, 'unverified upload')} of {each.app} waited for "
                f"{each.partner}. Any that it has revealed since the backup may be gone, and "
                "answers say how many."
            )
