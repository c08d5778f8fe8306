"""What the commands that take an events file share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from hubbub import Plan
from hubbub.core.terminal import printable
from hubbub_analysis.words import listed
from hubbub_lab.events import Events, EventsError, read_events
from hubbub_lab.events.spellings import DATE_ORDERS, DECIMAL_MARKS

F = TypeVar("F", bound=Callable[..., None])


def events_parameters(command: F) -> F:
    """Adds `events_path`, `decimal` and `date_order`."""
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
        click.argument("events_path", metavar="EVENTS.csv", type=click.Path(path_type=Path)),
    ):
        command = add(command)
    return command


def load_events(path: Path, plan: Plan, decimal: str | None, date_order: str | None) -> Events:
    """Reads the file, and says on standard error what it set aside."""
    try:
        events = read_events(path, plan, decimal=decimal, date_order=date_order)
    except EventsError as error:
        raise click.ClickException(printable(str(error))) from None
    warnings = [str(unread) for unread in events.unread]
    if events.absent:
        warnings.append(f"no column for {listed(events.absent)}, so nothing is recorded there")
    for warning in warnings:
        click.echo(printable(f"Warning: {path}: {warning}"), err=True)
    return events
