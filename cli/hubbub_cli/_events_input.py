"""What the commands that read an events file share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from hubbub import Plan
from hubbub.core.terminal import printable
from hubbub_lab.events import DATE_ORDERS, DECIMAL_MARKS, Events, EventsError, read_events

F = TypeVar("F", bound=Callable[..., None])
events_argument = click.argument("events_path", metavar="EVENTS", type=click.Path(path_type=Path))


def _pairs(
    ctx: click.Context, param: click.Parameter, given: Sequence[str]
) -> list[tuple[str, str]]:
    pairs = [(name.strip(), heading) for name, _, heading in (g.partition("=") for g in given)]
    if not all(name and heading.strip() for name, heading in pairs):
        raise click.BadParameter("give a name and the file's heading, like device=visitor_id.")
    return pairs


def reading_options(command: F) -> F:
    """Add the options that say how to read an events file. The command gets `columns`, `decimal`
    and `date_order`, to pass to `load_events`.
    """
    for add in (
        click.option(
            "--date-order",
            type=click.Choice(DATE_ORDERS),
            help="How to read a date like 01/02/2026, if the file does not show it.",
        ),
        click.option(
            "--decimal",
            type=click.Choice(DECIMAL_MARKS),
            help="How to read a number like 1.234, if the file does not show it.",
        ),
        click.option(
            "--column",
            "columns",
            metavar="NAME=HEADING",
            multiple=True,
            callback=_pairs,
            help="Read the device, time, run or release, a metric or a segment from the column "
            "with this heading, like device=visitor_id. May be repeated.",
        ),
    ):
        command = add(command)
    return command


def load_events(path: Path, plan: Plan, **options: Any) -> Events:
    """Read an events file, and print warnings of what was set aside on standard error."""
    try:
        events = read_events(path, plan, **options)
    except EventsError as error:
        raise click.ClickException(printable(str(error))) from None
    for warning in events.warnings:
        click.echo(printable(f"Warning: {path}: {warning}"), err=True)
    return events
