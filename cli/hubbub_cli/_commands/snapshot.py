"""`hubbub snapshot`."""

import time
from collections.abc import Iterator
from pathlib import Path

import click

from hubbub.core.terminal import printable
from hubbub_analysis.words import counted, listed
from hubbub_cli._asking import ask
from hubbub_cli._options import store_option
from hubbub_dashboards import wording
from hubbub_dashboards.snapshot import (
    Choices,
    Outcome,
    Snapshot,
    SnapshotError,
    check_folder,
    freeze,
    snapshot_of,
    write_site,
)
from hubbub_store import Store
from hubbub_store.clock import watch_of


def _read_badges(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    for text in given:
        if ":" not in text:
            raise click.BadParameter(f"write METRIC:ITEM, not {text!r}.")
    return tuple((metric, item) for metric, _, item in (text.partition(":") for text in given))


@click.command("snapshot")
@click.argument("app")
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write index.html, data.json and the badges.",
)
@store_option
@click.option(
    "--badge",
    "badges",
    metavar="METRIC:ITEM",
    multiple=True,
    callback=_read_badges,
    help="Also a badge with this item's share, like features:export.",
)
@click.option("--without", metavar="METRIC", multiple=True, help="Leave out this metric's figures.")
@click.option("--strings", is_flag=True, help="Publish text metrics: strings that devices sent.")
@click.option(
    "--by",
    type=click.Choice(["day", "week", "month"]),
    help="The length of new cells.  [default: as before; at first, the shortest with a crowd]",
)
@click.option(
    "--wait",
    metavar="DAYS",
    type=click.IntRange(0, 365),
    default=Choices.wait,
    show_default=True,
    help="How long after its end a period is frozen. Later uploads never count here.",
)
@click.option(
    "--describe",
    "release",
    metavar="LABEL",
    help="The release under “What is collected”.  [default: the latest]",
)
def command(
    app: str,
    folder: Path,
    store_url: str,
    badges: tuple[tuple[str, str], ...],
    without: tuple[str, ...],
    strings: bool,
    by: str | None,
    wait: int,
    release: str | None,
) -> None:
    """Write a static site that is safe to make public.

    Counts are jittered and small ones left out. What is published is frozen in the store, so a
    later snapshot only adds periods.
    """
    choices = Choices(by, wait, strings, without, badges, release)

    async def take(store: Store) -> tuple[Outcome, Snapshot]:
        now = await watch_of(store, "machine", time.time).require()
        outcome = await freeze(store, app, choices, now)
        return outcome, await snapshot_of(store, app, choices)

    try:
        check_folder(folder)
        outcome, snapshot = ask(store_url, take)
        files = write_site(folder, snapshot, choices)
    except SnapshotError as error:
        raise click.ClickException(printable(str(error))) from None
    except OSError as error:
        raise click.ClickException(f"Can't write to {folder}: {error.strerror}.") from None
    click.echo(f"Wrote index.html, data.json and {counted(len(files) - 2, 'badge')} to {folder}.")
    click.echo("\n".join(_report(outcome, snapshot, choices)))


def _report(outcome: Outcome, snapshot: Snapshot, choices: Choices) -> Iterator[str]:
    if last := snapshot.last_day:
        yield f"It has figures up to {wording.day(last)}."
    else:
        yield "It has no figures yet."
    if new := outcome.published + outcome.left_out:
        small = f"{outcome.left_out:,} under the crowd of {snapshot.min_crowd:,} and left out"
        yield f"Froze {counted(new, 'new cell')}{f', {small}' if outcome.left_out else ''}."
    if outcome.unverified:
        yield "Some cells wait until the partner has verified their uploads."
    if outcome.pending:
        names = listed(sorted(outcome.pending))
        yield f"Some cells wait for `hubbub reveal`, as over a tenth is pending: {names}."
    if last and (empty := [each.name for each in snapshot.metrics if not each.latest]):
        yield f"No finished period has enough reports of {listed(empty)}."
    if outcome.next_day:
        why = f", {counted(choices.wait, 'day')} after their period ends" if choices.wait else ""
        yield f"The next cells are ready on {wording.day(outcome.next_day)}{why}."
    else:
        yield f"{snapshot.app} has no uploads."
    if choices.strings:
        yield "It may hold strings that devices sent. Read them before you publish it."
