"""`hubbub collector`."""

from typing import Any

import click

from hubbub_cli import _settings
from hubbub_cli._serving import serve_until_stopped


@click.command("collector")
@_settings.store_flags
@_settings.wait_flag
@_settings.collector_flags
@_settings.proxies_flag
@_settings.metrics_flags
def command(**flags: Any) -> None:
    """Take uploads from devices, check them and store them."""
    serve_until_stopped(_settings.Settings(**flags), roles=["collector"])
