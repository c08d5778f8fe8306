"""`hubbub query`."""

import time
from collections.abc import Callable

import click

from hubbub_aggregator import answer, compare
from hubbub_analysis.query import BASELINE
from hubbub_cli._asking import (
    Pairs,
    ask,
    devices_option,
    filter_options,
    format_options,
    given,
    read_pairs,
)
from hubbub_cli._options import store_option


@click.command("query")
@click.argument("app")
@click.argument("metric")
@store_option
@filter_options
@devices_option
@click.option(
    "--by", metavar="GROUPS", help="Also group by period, day, week, month, plan or segment.NAME."
)
@click.option(
    "--item",
    "items",
    metavar="ITEM",
    multiple=True,
    help="Only this item. For a text metric, any candidate string.",
)
@click.option("--confidence", metavar="LEVEL", help="Of the intervals.  [default: 0.95]")
@click.option(
    "--baseline",
    metavar="FILTER=VALUE",
    multiple=True,
    callback=read_pairs,
    help="Compare with another selection, like plan=3.1, to=2026-11-30 or segment.os=macos.",
)
@format_options
def command(
    app: str,
    metric: str,
    store_url: str,
    filters: Pairs,
    devices: str | None,
    by: str | None,
    items: tuple[str, ...],
    confidence: str | None,
    baseline: Pairs,
    show: Callable[[object], None],
) -> None:
    """Print a metric's estimates, with their intervals."""
    parameters = [
        *filters,
        *given([("devices", devices), ("by", by), ("confidence", confidence)]),
        *(("item", item) for item in items),
        *((BASELINE + name, value) for name, value in baseline),
    ]
    answering = compare if baseline else answer
    show(ask(store_url, lambda store: answering(store, app, metric, parameters, time.time())))
