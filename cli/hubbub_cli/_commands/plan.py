"""`hubbub plan`."""

import re
from pathlib import Path

import click

from hubbub import Plan, PlanError
from hubbub.core.plan import MAX_LABEL
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.planner import lock_text, make_plan
from hubbub_analysis.schema import Schema
from hubbub_cli._columns import paragraph
from hubbub_cli._detection_report import detection_lines
from hubbub_cli._forecast_report import Outlook, accuracy_lines
from hubbub_cli._plan_report import following_lines, odd_space_lines, privacy_lines, upload_lines
from hubbub_cli._secure_plan_report import secure_privacy_lines, split_lines
from hubbub_lab.schemas import load_schema

_DEVICES = 10_000


def _label(ctx: click.Context, param: click.Parameter, label: str | None) -> str | None:
    if label is not None and not (0 < len(label) <= MAX_LABEL and label.isprintable()):
        raise click.BadParameter(f"use 1 to {MAX_LABEL} printable characters, like 3.2.")
    return label


def _share(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    """Read a percentage. The sign is required, since 0.5 alone could mean a half or 0.5%."""
    if text is None:
        return None
    number = re.fullmatch(r"\s*([0-9]*\.?[0-9]+)\s*%\s*", text)
    if not number or not 0 < float(number[1]) < 100:
        raise click.BadParameter("use a percentage above 0 and below 100, with its sign: 0.5%.")
    return float(number[1]) / 100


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
@click.option(
    "--label",
    metavar="L",
    callback=_label,
    help="Name the plan after its release.  [default: the label of the lock that is replaced]",
)
@click.option("--no-label", is_flag=True, help="Drop the label of the lock that is replaced.")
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
    help="...added up over this many periods.  [default: a month, a quarter and a year]",
)
@click.option(
    "--new",
    "new_share",
    metavar="PERCENT",
    callback=_share,
    help="...of which this share are new in each period.  [default: 60% of a month's]",
)
@click.option(
    "--detect",
    metavar="PERCENT",
    callback=_share,
    help="Show how long it takes to tell this share, like 0.5%, from none.",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the lock is missing or stale.")
def command(
    schema_path: Path,
    lock: Path | None,
    label: str | None,
    no_label: bool,
    devices: int | None,
    periods: int | None,
    new_share: float | None,
    detect: float | None,
    check: bool,
) -> None:
    """Turn a schema into the lock that the app ships."""
    if label and no_label:
        raise click.UsageError("Give --label or --no-label, not both.")
    schema = load_schema(schema_path)
    lock = lock or schema_path.with_name("hubbub.lock")
    if lock.resolve() == schema_path.resolve():
        raise click.ClickException(f"{lock} is the schema itself. Give the lock another name.")
    if check:
        plan = _checked(schema, lock, label, no_label)
        _echo([f"{lock} is up to date with {schema_path}."])
        if schema.parser:
            _echo([f"To look for new commands, run `hubbub sync {schema_path} --check`."])
    else:
        plan, note = (
            (make_plan(schema, label), "") if label or no_label else _with_old_label(schema, lock)
        )
        _write(plan, lock)
        _echo([f"Wrote {lock}.", *paragraph(note), *odd_space_lines(schema)])
        _echo(["", *_summary(schema, plan)])
    outlook = Outlook(devices or _DEVICES, new_share, periods)
    if periods or ((devices or new_share) and not detect):
        _echo(["", *accuracy_lines(schema, plan, outlook)])
    if detect:
        _echo(["", *detection_lines(schema, plan, Fleet(outlook.devices, 1, new_share), detect)])
    if not (check or devices or periods or new_share or detect):
        _echo(["", f"Add --devices {_DEVICES} to see how exact the answers will be."])


def _echo(lines: list[str]) -> None:
    click.echo("\n".join(lines))


def _summary(schema: Schema, plan: Plan) -> list[str]:
    privacy = secure_privacy_lines(plan, plan.secure) if plan.secure else privacy_lines(plan)
    return [*privacy, "", *upload_lines(plan), *following_lines(schema, plan), *split_lines(schema)]


def _with_old_label(schema: Schema, lock: Path) -> tuple[Plan, str]:
    """Plan `schema` with the label of the lock that it replaces, and say what became of that."""
    try:
        old = Plan.load(lock) if lock.is_file() else None
    except PlanError:
        return make_plan(schema), "The old lock could not be read. If it had a label, give --label."
    if not (old and old.label):
        return make_plan(schema), ""
    if old.app not in (schema.app, *schema.formerly):
        return make_plan(schema), f"Dropped the label {old.label!r}, which was the app {old.app}'s."
    plan = make_plan(schema, old.label)
    changed = "" if plan == old else " The plan has changed, and still counts as that release."
    return plan, f"Kept the label {old.label!r}.{changed} For a new release, give --label."


def _checked(schema: Schema, lock: Path, label: str | None, no_label: bool) -> Plan:
    written = Plan.load(lock)
    if make_plan(schema, None if no_label else label or written.label) != written:
        labelled = f" and with a --label (this one has {written.label!r})" if written.label else ""
        raise PlanError(
            f"{lock} is stale: {schema.source} now gives another plan. Run `hubbub plan` without "
            f"--check{labelled}, and publish the new lock."
        )
    return written


def _write(plan: Plan, lock: Path) -> None:
    try:
        lock.write_bytes(lock_text(plan).encode())
    except OSError as error:
        raise click.ClickException(
            f"{lock}: {error.strerror}. Give another path with -o."
        ) from None
