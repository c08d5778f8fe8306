"""`hubbub describe`: a lock in plain words."""

import click

from hubbub import Plan


@click.command()
@click.argument("lock", default="hubbub.lock")
@click.option("--short", is_flag=True, help="At most six lines, for a consent prompt.")
@click.option("--digest", is_flag=True, help="Print only the digest, by which uploads name it.")
def command(lock: str, short: bool, digest: bool) -> None:
    """Say what a lock collects and promises, in plain words.

    The text is meant for a privacy page. LOCK defaults to hubbub.lock.
    """
    plan = Plan.load(lock)
    click.echo(plan.digest.hex() if digest else plan.describe(short))
