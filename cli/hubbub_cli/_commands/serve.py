"""`hubbub serve`."""

from typing import Any

import click

from hubbub import Plan
from hubbub_cli import _settings
from hubbub_cli._serving import serve_until_stopped


@click.command("serve")
@click.argument("locks", metavar="[LOCK...]", nargs=-1)
@_settings.store_flags
@_settings.wait_flag
@_settings.aggregator_flags
@_settings.collector_flags
@_settings.proxies_flag
@_settings.dashboard_flags
@_settings.metrics_flags
def command(locks: tuple[str, ...], **flags: Any) -> None:
    """Run the collector, the aggregator and the dashboard together.

    The locks are published first.
    """
    serve_until_stopped(_settings.Settings(**flags), [Plan.load(lock) for lock in locks])
