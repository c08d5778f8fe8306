"""`hubbub simulate`."""

import json
from pathlib import Path

import click
import msgspec

from hubbub_analysis.planner import make_plan
from hubbub_cli._events_input import events_argument, load_events, reading_options
from hubbub_cli._progress import progress_bar
from hubbub_cli._simulation_report import simulation_lines
from hubbub_lab.schemas import load_schema
from hubbub_lab.simulation import simulate


@click.command("simulate")
@click.argument("schema_path", metavar="SCHEMA", type=click.Path(path_type=Path))
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(1, 10_000),
    default=10,
    show_default=True,
    help="How often to randomize the whole file.",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same result.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every figure, as JSON.")
@events_argument
@reading_options
def command(
    schema_path: Path,
    events_path: Path,
    runs: int,
    seed: int,
    as_json: bool,
    **reading: object,
) -> None:
    """Show estimates beside the truth, from your own events.

    Needs no server and no partner. Also gives the error, how often the intervals held, what early
    sending leaves out, and each set's best max_items.
    """
    plan = make_plan(load_schema(schema_path))
    events = load_events(events_path, plan, **reading)
    with progress_bar("Simulating", runs) as advance:
        result = simulate(plan, events.histories, runs, seed, lambda: advance(1))
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(result), indent=2))
    else:
        click.echo("\n".join(simulation_lines(result)))
