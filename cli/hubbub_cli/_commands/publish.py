"""`hubbub publish`."""

import asyncio
from pathlib import Path

import click

from hubbub import Plan
from hubbub_cli._publishing import describe, publish_all
from hubbub_cli._settings import store_flags
from hubbub_store import is_url, opened


@click.command("publish")
@click.argument("locks", metavar="LOCK...", nargs=-1, required=True)
@store_flags
def command(locks: tuple[str, ...], store_url: str, wait_replicas: int) -> None:
    """Add plans to the store, so that their uploads are taken.

    Running collectors pick them up at once. Publishing a plan again changes nothing.
    """
    plans = [Plan.load(lock) for lock in locks]
    where = "This Redis" if is_url(store_url) else str(Path(store_url).resolve())

    async def run() -> list[bool]:
        async with opened(store_url, wait_replicas=wait_replicas) as store:
            first = not await store.plans()
            published = await publish_all(store, plans)
        if first:
            click.echo(
                f"Note: {where} had no plans before. If your servers use another store, name it "
                "with --store.",
                err=True,
            )
        return published

    for plan, new in zip(plans, asyncio.run(run()), strict=True):
        click.echo(f"{'Published' if new else 'Already published:'} {describe(plan)}.")
