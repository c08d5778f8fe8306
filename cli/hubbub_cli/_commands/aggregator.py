"""`hubbub aggregator`."""

from typing import Any

import click

from hubbub_cli import _settings
from hubbub_cli._serving import serve_until_stopped


@click.command("aggregator")
@_settings.store_flags
@_settings.wait_flag
@_settings.aggregator_flags
@_settings.metrics_flags
def command(**flags: Any) -> None:
    """Tally stored uploads. Any number may run at once."""
    serve_until_stopped(_settings.Settings(**flags), roles=["aggregator"])
