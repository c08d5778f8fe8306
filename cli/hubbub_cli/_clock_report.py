"""What `hubbub clock` and `hubbub partner clock` have in common."""

import time

import click

from hubbub_store.clock import Watch

confirm_option = click.option(
    "--confirm",
    is_flag=True,
    allow_from_autoenv=False,
    help="Say that this machine's clock is right. Old data is then deleted by it, for good.",
)


async def report_clock(watch: Watch, confirm: bool) -> None:
    """Print the time if the store believes the clock, and fail with the doubt if it does not."""
    if confirm:
        await watch.confirm()
    reading = await watch.compare()
    if reading.in_doubt:
        raise click.ClickException(watch.describe(reading))
    now = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(reading.now))
    click.echo(f"The clock says {now}, and the store believes it.")
