"""What the commands that ask a store have in common: filters, and printing the answer."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Any, TypeVar

import click
import msgspec

from hubbub.core.terminal import printable
from hubbub_analysis.changes import Comparison
from hubbub_analysis.devices import Devices
from hubbub_analysis.query import SEGMENT, BadQuery, NotFound
from hubbub_analysis.shapes import AnyAnswer
from hubbub_cli._answer_report import lines
from hubbub_dashboards.csv_export import csv_lines
from hubbub_store import Store, opened

T = TypeVar("T")
Pairs = list[tuple[str, str]]
Command = Callable[..., None]


def read_pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Pairs:
    """Split each NAME=VALUE of a repeated option. This is a Click callback."""
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"write {param.metavar}, not {text!r}.")
    return [(name, value) for name, _, value in (text.partition("=") for text in given)]


def given(named: Iterable[tuple[str, str | None]]) -> Pairs:
    """Return the pairs whose value is not None."""
    return [(name, value) for name, value in named if value is not None]


def filter_options(command: Command) -> Command:
    """Add --from, --to, --segment and --plan to a command. It gets them as `filters`, which are
    parameters of the query API.
    """

    @click.option("--from", "first", metavar="DATE", help="The first day, like 2026-12-01.")
    @click.option("--to", "last", metavar="DATE", help="The last day.")
    @click.option(
        "--segment",
        "segments",
        metavar="NAME=VALUE",
        multiple=True,
        callback=read_pairs,
        help="Only this segment, like os=linux.",
    )
    @click.option("--plan", metavar="LABEL", help="Only this release.")
    @wraps(command)
    def filtered(
        first: str | None, last: str | None, segments: Pairs, plan: str | None, **others: Any
    ) -> None:
        filters = given([("from", first), ("to", last), ("plan", plan)])
        command(filters=filters + [(SEGMENT + name, value) for name, value in segments], **others)

    return filtered


devices_option = click.option(
    "--devices",
    metavar="new|returning",
    help="Only devices' first uploads, or only their later ones.",
)


def format_options(command: Command) -> Command:
    """Add --json and --csv to a command. It gets `show`, which prints an answer in that form."""

    @click.option("--json", "as_json", is_flag=True, help="Print the query API's object.")
    @click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
    @wraps(command)
    def formatted(as_json: bool, as_csv: bool, **others: Any) -> None:
        if as_json and as_csv:
            raise click.UsageError("Give --json or --csv, not both.")
        command(show=_as_json if as_json else _as_csv if as_csv else _as_text, **others)

    return formatted


def ask(store_url: str, question: Callable[[Store], Awaitable[T]]) -> T:
    """Open an existing store, and return the result of `question` on it. A bad query becomes an
    error message.
    """

    async def run() -> T:
        async with opened(store_url, create=False) as store:
            return await question(store)

    try:
        return asyncio.run(run())
    except (BadQuery, NotFound) as error:
        raise click.ClickException(printable(str(error))) from None


def _as_json(found: AnyAnswer | Comparison | Devices) -> None:
    # Not msgspec's encoder, which would send a device's control characters to the terminal.
    click.echo(json.dumps(msgspec.to_builtins(found), indent=2))


def _as_csv(found: AnyAnswer | Comparison | Devices) -> None:
    for line in csv_lines(found):
        click.echo(line.encode(), nl=False)


def _as_text(found: AnyAnswer | Comparison | Devices) -> None:
    click.echo("\n".join(lines(found)))
