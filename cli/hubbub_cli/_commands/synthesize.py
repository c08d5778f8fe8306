"""`hubbub synthesize`."""

import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from hubbub.core.terminal import printable
from hubbub_cli._asking import Pairs, ask, devices_option, filter_options, given
from hubbub_cli._events_input import load_events, reading_options
from hubbub_cli._options import store_option
from hubbub_cli._synthesis_report import model_lines, score_lines
from hubbub_lab.events import EventsError
from hubbub_lab.synthesis import (
    Devices,
    Model,
    PredictionScorer,
    SynthesisError,
    encode,
    measure,
    read_estimates,
    write_devices,
)

_BATCH = 20_000
_MOST_TRAINED = 100_000


@click.command("synthesize")
@click.argument("app")
@click.option(
    "-o",
    "--output",
    metavar="FILE.csv",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The events file to write.",
)
@click.option(
    "--rows",
    metavar="N",
    type=click.IntRange(1, 10**7),
    default=10_000,
    show_default=True,
    help="How many devices to make up.",
)
@store_option
@filter_options
@devices_option
@click.option(
    "--without", metavar="NAME", multiple=True, help="Leave out this metric, joint or segment."
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed and estimates give the same file.",
)
@click.option(
    "--test",
    metavar="REAL.csv",
    type=click.Path(path_type=Path),
    help="Score the rows against this events file. The scores are not private.",
)
@click.option("--target", metavar="METRIC", help="What --test predicts: a metric, or set:item.")
@reading_options
def command(
    app: str,
    output: Path,
    rows: int,
    store_url: str,
    filters: Pairs,
    devices: str | None,
    without: tuple[str, ...],
    seed: int,
    test: Path | None,
    target: str | None,
    **reading: object,
) -> None:
    """Write made-up devices that follow an app's estimates.

    Only the relations that a joint or a segment measures are kept. It reads no upload, and spends
    no epsilon.
    """
    if (test is None) != (target is None):
        raise click.UsageError("Give --test and --target together.")
    for kept in (test, Path(store_url)):
        if kept and output.resolve() == kept.resolve():
            raise click.UsageError(f"{output} would be overwritten. Give -o another name.")
    filters, now = filters + given([("devices", devices)]), time.time()
    try:
        estimates = ask(store_url, lambda store: read_estimates(store, app, filters, now, without))
        plan, measured = estimates.plan, measure(estimates)
        scorer = None if target is None else PredictionScorer(measured.variables, target)
        real = list(load_events(test, plan, **reading).periods()) if test else []
        model = Model(measured.sizes, measured.measurements)
        write_devices(output, measured.variables, _batches(model, rows, seed))
        click.echo(f"Wrote {rows:,} synthetic devices to {output}.")
        click.echo("\n".join(model_lines(estimates, measured)))
        if scorer:
            first = list(_batches(model, min(rows, _MOST_TRAINED), seed))
            made_up = {name: np.concatenate([each[name] for each in first]) for name in first[0]}
            encoded = encode(plan, measured.variables, real)
            scores = scorer.compare(made_up, encoded, np.random.default_rng(seed))
            click.echo("\n".join(score_lines(scorer.target, scores)))
    except (SynthesisError, EventsError) as error:
        raise click.ClickException(printable(str(error))) from None


def _batches(model: Model, rows: int, seed: int) -> Iterator[Devices]:
    source = np.random.default_rng(seed)
    return (model.sample(min(_BATCH, rows - done), source) for done in range(0, rows, _BATCH))
