"""`hubbub publish`."""

import asyncio

import click

from hubbub import Plan
from hubbub_cli._publishing import describe, publish_all
from hubbub_cli._settings import store_flags
from hubbub_store._open import open_store


@click.command("publish")
@click.argument("locks", metavar="LOCK...", nargs=-1, required=True)
@store_flags
def command(locks: tuple[str, ...], store_url: str, wait_replicas: int) -> None:
    """Add plans to the store, so that their uploads are taken.

    Running collectors pick them up at once. Publishing a plan again changes nothing.
    """
    plans = [Plan.load(lock) for lock in locks]

    async def run() -> list[bool]:
        store = await open_store(store_url, wait_replicas=wait_replicas)
        try:
            return await publish_all(store, plans)
        finally:
            await store.close()

    for plan, new in zip(plans, asyncio.run(run()), strict=True):
        click.echo(f"{'Published' if new else 'Already published:'} {describe(plan)}.")
