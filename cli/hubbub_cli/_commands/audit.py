"""`hubbub audit`."""

import math
from pathlib import Path

import click

from hubbub import Plan
from hubbub_cli._columns import columns
from hubbub_cli._progress import progress_bar
from hubbub_lab.audit import CONFIDENCE, MAX_UPLOADS, Audit, Finding, audit, enough_uploads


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
    bytes. Fails if that works better than the lock allows.
    """
    plan = Plan.load(lock)
    uploads = uploads or enough_uploads(plan)
    with progress_bar("Sealing", uploads) as advance:
        result = audit(plan, uploads, seconds, advance)
    findings = {
        **result.metrics,
        "(shape of an upload)": result.shape,
        "(whole upload)": result.whole,
    }
    rows = [["Privacy loss of", "Claimed", "At least", ""]]
    for name, finding in findings.items():
        bound = math.floor(100 * finding.bound) / 100
        rows.append([name, f"{finding.claim:.2f}", f"{bound:.2f}", _verdict(finding)])
    click.echo(f"Sealed {result.uploads:,} uploads of {plan.app}.\n")
    click.echo("\n".join(columns(rows)))
    click.echo(f"\nThe bounds hold together with {CONFIDENCE:.1%} confidence.")
    if result.broken:
        raise click.ClickException(
            "The claim is broken. Don't ship this SDK with this lock.\n"
            + "\n".join(_proof(name, each) for name, each in findings.items() if each.broken)
        )
    click.echo("No leak was found. An audit can show a leak, but not that there is none.")
    if not all(finding.refutable for finding in findings.values()):
        click.echo(_advice(result, uploads))


def _verdict(finding: Finding) -> str:
    return "BROKEN" if finding.broken else "ok" if finding.refutable else "too few uploads"


def _advice(result: Audit, uploads: int) -> str:
    if result.cut_short:
        fix = "Raise --seconds."
    elif uploads < MAX_UPLOADS:
        fix = "Raise --uploads."
    else:
        fix = "Audit the schema at a lower epsilon, which runs the same code."
    return f"Where uploads were too few, no result could have broken the claim. {fix}"


def _proof(name: str, finding: Finding) -> str:
    assert finding.observation is not None
    view, one, likelier, other, rarer = finding.observation
    return (
        f"  {name}: a pattern in {view} showed in {likelier.times:,} of {likelier.among:,} uploads "
        f"with {one}, and in {rarer.times:,} of {rarer.among:,} with {other}."
    )
