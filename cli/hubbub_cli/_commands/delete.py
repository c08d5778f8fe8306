"""`hubbub delete`"""

import asyncio
import time

import click

from hubbub.core.periods import DAY
from hubbub_aggregator import count_uploads, delete_app, delete_periods
from hubbub_analysis.query import NotFound, plans_of
from hubbub_analysis.words import counted
from hubbub_cli._options import store_option
from hubbub_store import opened
from hubbub_store.clock import watch_of


@click.command("delete")
@click.option("--app", metavar="APP", help="Only this app. On its own: all of it, plans included.")
@click.option(
    "--older-than",
    "days",
    metavar="DAYS",
    type=click.IntRange(0, 10_000),
    help="The periods that ended at least this many days ago.",
)
@click.option("--yes", is_flag=True, help="Don't ask first.")
@store_option
def command(app: str | None, days: int | None, yes: bool, store_url: str) -> None:
    """Delete old periods, or an app, for good. Servers may keep running."""
    if app is None and days is None:
        raise click.UsageError("Say what to delete: --older-than DAYS, --app APP, or both.")
    ended_by = None if days is None else time.time() - days * DAY

    async def survey() -> tuple[list[str], int]:
        async with opened(store_url, create=False) as store:
            if ended_by is not None:
                await watch_of(store, "machine", time.time).require()
            published = await store.plans()
            plans = published if app is None else plans_of(published, app)
            return sorted({plan.app for plan in plans}), await count_uploads(store, plans, ended_by)

    async def delete(apps: list[str]) -> None:
        async with opened(store_url, create=False) as store:
            if ended_by is None:
                await delete_app(store, apps[0])
            else:
                plans = [plan for plan in await store.plans() if plan.app in apps]
                await delete_periods(store, plans, ended_by)

    try:
        apps, uploads = asyncio.run(survey())
    except NotFound as error:
        raise click.ClickException(str(error)) from None
    amount = counted(uploads, "upload")
    if ended_by is None:
        what = f"the app {app}, with its plans and {amount}"
    else:
        moment = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(ended_by))
        if not uploads:
            click.echo(f"Nothing to delete: no period with uploads ended by {moment}.")
            return
        what = f"{amount} of {', '.join(apps)}, from the periods that ended by {moment}"
    if not yes:
        click.confirm(f"Delete {what}? This can't be undone", abort=True)
    asyncio.run(delete(apps))
    click.echo(f"Deleted {what}.")
