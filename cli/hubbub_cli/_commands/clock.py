"""`hubbub clock`."""

import asyncio
import time

import click

from hubbub_cli._clock_report import confirm_option, report_clock
from hubbub_cli._options import store_option
from hubbub_store import opened
from hubbub_store.clock import watch_of


@click.command("clock")
@confirm_option
@store_option
def command(confirm: bool, store_url: str) -> None:
    """Check this machine's clock against the time that the store has seen.

    Nothing is deleted, revealed or frozen by a clock that has leapt. Servers may keep running.
    """

    async def run() -> None:
        async with opened(store_url, create=False) as store:
            await report_clock(watch_of(store, "machine", time.time), confirm)

    asyncio.run(run())
