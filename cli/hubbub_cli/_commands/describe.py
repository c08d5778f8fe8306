"""`hubbub describe`: a lock in plain words."""

import click

from hubbub import Plan


@click.command()
@click.argument("lock", default="hubbub.lock")
@click.option("--short", is_flag=True, help="At most six lines, for a consent prompt.")
def command(lock: str, short: bool) -> None:
    """Say what a lock collects and promises, in plain words.

    The text is meant for a privacy page. LOCK defaults to hubbub.lock.
    """
    click.echo(Plan.load(lock).describe(short))
