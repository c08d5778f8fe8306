"""`hubbub replay`."""

from collections.abc import Sequence
from pathlib import Path

import click

from hubbub import Plan
from hubbub.core.terminal import printable
from hubbub_cli._events_input import events_argument, load_events, reading_options
from hubbub_cli._progress import progress_bar
from hubbub_lab.sending import Delivery, Sender, reports_url

_FIXES = {
    "unknown_plan": "The plan is not published. Run `hubbub publish` on this lock, with the "
    "collector's --store.",
    "too_old": "Their periods ended longer ago than the collector allows. Start it with a larger "
    "--max-age.",
    "future_period": "Their periods have not begun. Check the file's times and both clocks.",
    "unknown_version": "The collector is older than this Hubbub. Upgrade it.",
    "rate_limited": "Start the collector with a larger --rate-limit, or 0 for none.",
    "busy": "The collector can't store uploads. Look at its log and its store.",
}
_OTHERWISE = "Check that the collector is this version of Hubbub, and that no proxy alters bodies."


def _url(ctx: click.Context, param: click.Parameter, url: str) -> str:
    try:
        return reports_url(url)
    except ValueError:
        raise click.BadParameter(
            "give the collector's address, like http://127.0.0.1:8470, with no password or query."
        ) from None


@click.command("replay")
@click.argument("lock", metavar="LOCK", type=click.Path(path_type=Path))
@click.option("--url", metavar="URL", required=True, callback=_url, help="The collector's address.")
@click.option(
    "--lock",
    "other_locks",
    metavar="LOCK",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The lock of another release, for the rows that have its label in their release column. "
    "May be repeated.",
)
@events_argument
@reading_options
def command(
    lock: Path, url: str, other_locks: Sequence[Path], events_path: Path, **reading: object
) -> None:
    """Send an events file's devices to a collector.

    Each device makes the uploads that the SDK would: one for each period in which it has a row, and
    its check-ins. Rows without a time count as now. A file that is replayed twice counts twice.
    """
    plan, others = Plan.load(lock), [Plan.load(path) for path in other_locks]
    events = load_events(events_path, plan, other_releases=others, **reading)
    with progress_bar("Sending", events.devices) as advance:
        uploads = events.uploads(lambda: advance(1))
        delivery = Sender(url).send(upload.seal() for upload in uploads)
    refused = delivery.rejected.total()
    if delivery.stopped:
        click.echo(f"Stored {delivery.stored:,} uploads, and stopped before the end of the file.")
    else:
        click.echo(
            f"Stored {delivery.stored:,} of {delivery.stored + refused:,} uploads, from "
            f"{events.devices:,} devices in {events.rows:,} rows."
        )
    if delivery.stopped or refused:
        raise click.ClickException("\n  ".join(map(printable, _shortfall(delivery))))


def _shortfall(delivery: Delivery) -> list[str]:
    refused = delivery.rejected.total()
    lines = [f"{refused:,} uploads were not stored."] if refused else []
    lines += [
        f"{count:,} {reason}: {_FIXES.get(reason, _OTHERWISE)}"
        for reason, count in delivery.rejected.most_common()
    ]
    if delivery.stopped:
        lines.append(delivery.stopped)
    if delivery.stored:
        lines.append("Replaying the whole file again would count the stored ones twice.")
    return lines
