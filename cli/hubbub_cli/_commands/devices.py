"""`hubbub devices`."""

import time
from collections.abc import Callable

import click

from hubbub_aggregator import count_devices
from hubbub_cli._asking import Pairs, ask, filter_options, format_options, given
from hubbub_cli._options import store_option


@click.command("devices")
@click.argument("app")
@store_option
@click.option(
    "--by", metavar="day|week|month", help="[default: day, or a longer period of the app's]"
)
@click.option(
    "--split", metavar="plan|segment.NAME", help="Divide the devices by release, or by a segment."
)
@filter_options
@format_options
def command(
    app: str,
    store_url: str,
    by: str | None,
    split: str | None,
    filters: Pairs,
    show: Callable[[object], None],
) -> None:
    """Print the exact numbers of active and new devices.

    It needs count_devices in the schema. A filter refers to a device's first upload in each group.
    """
    parameters = filters + given([("by", by), ("split", split)])
    show(ask(store_url, lambda store: count_devices(store, app, parameters, time.time())))
