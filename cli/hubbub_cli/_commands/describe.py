"""`hubbub describe`: a lock in plain words."""

import click

from hubbub import Plan


@click.command()
@click.argument("lock", default="hubbub.lock")
def command(lock: str) -> None:
    """Say what a lock collects and promises, in plain words.

    The text is meant for a consent dialog or a privacy page. LOCK defaults to hubbub.lock.
    """
    click.echo(Plan.load(lock).describe())
