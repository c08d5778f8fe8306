"""`hubbub query`."""

import asyncio
import json
import time

import click

from hubbub.core.terminal import printable
from hubbub_aggregator.answering import compare, query
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BASELINE, SEGMENT, BadQuery, NotFound
from hubbub_cli._answer_report import answer_lines, comparison_lines
from hubbub_cli._options import store_option
from hubbub_dashboards.csv_export import answer_csv
from hubbub_store import opened

Pairs = list[tuple[str, str]]


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Pairs:
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"write {param.metavar}, not {text!r}.")
    return [(name, value) for name, _, value in (text.partition("=") for text in given)]


@click.command("query")
@click.argument("app")
@click.argument("metric")
@store_option
@click.option("--from", "first", metavar="DATE", help="The first day, like 2026-12-01.")
@click.option("--to", "last", metavar="DATE", help="The last day.")
@click.option(
    "--segment",
    "segments",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_pairs,
    help="Only this segment, like os=linux.",
)
@click.option("--plan", metavar="LABEL", help="Only this release.")
@click.option("--by", metavar="GROUPS", help="Also group by period, plan or segment.NAME.")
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
    callback=_pairs,
    help="Compare with another selection, like plan=3.1, to=2026-11-30 or segment.os=macos.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the query API's object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    app: str,
    metric: str,
    store_url: str,
    first: str | None,
    last: str | None,
    segments: Pairs,
    plan: str | None,
    by: str | None,
    items: tuple[str, ...],
    confidence: str | None,
    baseline: Pairs,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print a metric's estimates, with their intervals."""
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    single = {"from": first, "to": last, "plan": plan, "by": by, "confidence": confidence}
    parameters = [
        *((name, value) for name, value in single.items() if value is not None),
        *((SEGMENT + name, value) for name, value in segments),
        *(("item", item) for item in items),
        *((BASELINE + name, value) for name, value in baseline),
    ]

    async def ask() -> Json:
        async with opened(store_url, create=False) as store:
            answering = compare if baseline else query
            return await answering(store, app, metric, parameters, time.time())

    try:
        answer = asyncio.run(ask())
    except (BadQuery, NotFound) as error:
        raise click.ClickException(printable(str(error))) from None
    if as_json:
        click.echo(json.dumps(answer, indent=2))
    elif as_csv:
        click.echo(answer_csv(answer).encode(), nl=False)
    else:
        click.echo("\n".join(comparison_lines(answer) if baseline else answer_lines(answer)))
