"""`hubbub audit`."""

from pathlib import Path

import click

from hubbub import Plan
from hubbub_cli._audit_report import all_clear, audit_lines, proofs
from hubbub_cli._progress import progress_bar
from hubbub_lab.audit import MAX_UPLOADS, audit, enough_uploads


@click.command("audit")
@click.argument("lock", metavar="LOCK", type=click.Path(path_type=Path))
@click.option(
    "--uploads",
    metavar="N",
    type=click.IntRange(1000, MAX_UPLOADS),
    help="How many uploads to seal. More give closer bounds.  [default: by the lock's epsilon]",
)
@click.option(
    "--seconds",
    metavar="N",
    type=click.IntRange(1, 600),
    default=30,
    show_default=True,
    help="Seal fewer uploads where sealing would take longer than about this.",
)
def command(lock: Path, uploads: int | None, seconds: int) -> None:
    """Measure a lock's privacy loss, and compare it with the claim.

    Seals the inputs that differ most with the installed SDK, and tries to tell them apart by their
    bytes. Fails if that works better than the lock allows. For a secure lock it also runs a partner
    of its own, and measures the noise that this releases.
    """
    plan = Plan.load(lock)
    uploads = uploads or enough_uploads(plan)
    with progress_bar("Sealing", uploads) as advance:
        result = audit(plan, uploads, seconds, advance)
    click.echo("\n".join(audit_lines(plan, result)))
    if result.broken:
        raise click.ClickException(
            "\n  ".join(
                ["The claim is broken. Don't ship this SDK with this lock.", *proofs(result)]
            )
        )
    click.echo("\n".join(all_clear(result, uploads)))
