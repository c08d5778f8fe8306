"""`hubbub promote`"""

import asyncio

import click

from hubbub_aggregator.secure import is_on_standby, promote
from hubbub_cli._options import store_option
from hubbub_store import opened


@click.command("promote")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@store_option
def command(yes: bool, store_url: str) -> None:
    """Make a restored store the live one, so that it may contact its partners.

    A partner reveals each secure upload once, to the store that asks first. So stop the servers of
    the original store before this, and never promote a scratch copy.
    """

    async def needs_promoting() -> bool:
        async with opened(store_url, create=False) as store:
            return await is_on_standby(store)

    async def run() -> None:
        async with opened(store_url, create=False) as store:
            await promote(store)

    if not asyncio.run(needs_promoting()):
        click.echo("This store is already live.")
        return
    if not yes:
        click.confirm(
            "Any other copy of this store will lose the secure uploads that this one reveals. "
            "Is this the live store, and are the servers of the original stopped for good?",
            abort=True,
        )
    asyncio.run(run())
    click.echo("This store is live, and may contact its partners.")
