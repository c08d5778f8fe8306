"""`hubbub dashboard`."""

from typing import Any

import click

from hubbub_cli import _settings
from hubbub_cli._serving import serve_until_stopped


@click.command("dashboard")
@_settings.store_flags
@_settings.wait_flag
@_settings.dashboard_flags
@_settings.proxies_flag
@_settings.metrics_flags
def command(**flags: Any) -> None:
    """Serve the dashboard and the query API."""
    serve_until_stopped(_settings.Settings(**flags), roles=["dashboard"])
