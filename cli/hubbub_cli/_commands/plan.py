"""`hubbub plan`."""

from pathlib import Path

import click

from hubbub import Plan, PlanError
from hubbub.core.plan import MAX_LABEL
from hubbub_analysis.planner import lock_text, make_plan
from hubbub_analysis.schema import Schema
from hubbub_cli._forecast_report import accuracy_lines
from hubbub_cli._plan_report import budget_lines, privacy_lines
from hubbub_cli._secure_plan_report import secure_privacy_lines
from hubbub_lab.schemas import load_schema

_DEVICES = 10_000


def _label(ctx: click.Context, param: click.Parameter, label: str | None) -> str | None:
    if label is not None and not (0 < len(label) <= MAX_LABEL and label.isprintable()):
        raise click.BadParameter(f"use 1 to {MAX_LABEL} printable characters, like 3.2.")
    return label


@click.command("plan")
@click.argument("schema_path", metavar="SCHEMA", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    "lock",
    metavar="LOCK",
    type=click.Path(path_type=Path),
    help="Where to write the lock.  [default: hubbub.lock beside the schema]",
)
@click.option("--label", metavar="L", callback=_label, help="Name the plan after its release.")
@click.option(
    "--devices",
    metavar="N",
    type=click.IntRange(1, 10**10),
    help="Show how exact the answers will be with this many devices in a period.",
)
@click.option(
    "--periods",
    metavar="N",
    type=click.IntRange(1, 10**6),
    help="...added up over this many periods.  [default: 1]",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the lock is missing or stale.")
def command(
    schema_path: Path,
    lock: Path | None,
    label: str | None,
    devices: int | None,
    periods: int | None,
    check: bool,
) -> None:
    """Turn a schema into the lock that the app ships."""
    schema = load_schema(schema_path)
    lock = lock or schema_path.with_name("hubbub.lock")
    if check:
        plan = _checked(schema, lock, label)
        click.echo(f"{lock} is up to date.")
    else:
        plan = make_plan(schema, label)
        _write(plan, lock, schema_path)
        privacy = secure_privacy_lines(plan, plan.secure) if plan.secure else privacy_lines(plan)
        click.echo("\n".join([f"Wrote {lock}.", *budget_lines(plan), "", *privacy]))
    if devices or periods:
        devices, periods = devices or _DEVICES, periods or 1
        click.echo("\n".join(["", *accuracy_lines(schema, plan, devices, periods)]))
    elif not check:
        click.echo(f"\nAdd --devices {_DEVICES} to see how exact the answers will be.")


def _checked(schema: Schema, lock: Path, label: str | None) -> Plan:
    written = Plan.load(lock)
    if make_plan(schema, label or written.label) != written:
        labelled = f" and with a --label (this one has {written.label!r})" if written.label else ""
        raise PlanError(
            f"{lock} is stale: {schema.source} now gives another plan. Run `hubbub plan` without "
            f"--check{labelled}, and publish the new lock."
        )
    return written


def _write(plan: Plan, lock: Path, schema_path: Path) -> None:
    if lock.resolve() == schema_path.resolve():
        raise click.ClickException(f"{lock} is the schema itself. Give the lock another name.")
    try:
        lock.write_bytes(lock_text(plan).encode())
    except OSError as error:
        raise click.ClickException(
            f"{lock}: {error.strerror}. Give another path with -o."
        ) from None
