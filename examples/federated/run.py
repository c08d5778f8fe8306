"""Train the model on a fleet of real clients, through real servers, and plot how it improves."""

import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import click
import numpy as np
import servers
from app import FEATURES, suggestion, take_part
from plotly.subplots import make_subplots
from rich.progress import Progress
from rounds import Trainer
from users import history_of, score, steps_of

import hubbub

DAY = 86_400
TEST_USERS = range(10**9, 10**9 + 5_000)


def device_day(folder, urls, at, user):
    """One device runs the app once, on a day that is past, so that a month takes a minute."""
    telemetry = hubbub.Client(
        folder / "hubbub.lock",
        urls.collector,
        consent="opt-out",
        state_dir=folder / "devices" / str(user),
        clock=lambda: at,
        count_ci=True,
        strict=True,
    )
    sent = take_part(telemetry, urls.model, history_of(user))
    status = telemetry.status()
    telemetry.close()
    if not sent or status.off_because:
        raise click.ClickException(f"A device sent nothing.\n{status}")
    return status.epsilon_at_delta


def answer_for(folder, urls, at):
    """A server with --pairing reveals a day soon after it ends. This one is not made to wait."""
    servers.run(folder, "reveal", "suggest", "--pairing", "pairing.json", "--store", "hubbub.db")
    day = time.strftime("%Y-%m-%d", time.gmtime(at))
    with urlopen(f"{urls.dashboard}/v1/apps/suggest/metrics/update?from={day}&to={day}") as reply:
        return json.load(reply)


def train(folder, urls, devices, rounds):
    """After each round: the model, the updates in it, and the epsilon that a device has spent."""
    trainer = Trainer((len(FEATURES), len(FEATURES)), rate=1.0, momentum=0.5)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=spawn) as pool, Progress() as progress:
        bar = progress.add_task("Devices training", total=devices * rounds)
        for at in time.time() - DAY * np.arange(rounds, 0, -1):
            (folder / "site/model.json").write_text(json.dumps(trainer.model.tolist()))
            days = pool.map(partial(device_day, folder, urls, at), range(devices), chunksize=20)
            spent = max(progress.advance(bar) or each for each in days)
            answer = answer_for(folder, urls, at)
            trainer.move(answer)
            yield trainer.model, answer["uploads"], spent


def plot(results, baselines, path):
    scores, spent = zip(*results, strict=True)
    figure = make_subplots(1, 2, shared_yaxes=True)
    axes = {"Round": list(range(1, len(scores) + 1)), "Epsilon spent (delta 1e-6)": spent}
    for column, (title, along) in enumerate(axes.items(), 1):
        figure.add_scatter(x=along, y=scores, line_color="#2563eb", row=1, col=column)
        figure.update_xaxes(title=title, row=1, col=column)
    for name, level in baselines.items():
        figure.add_hline(level, line_dash="dot", annotation_text=name, annotation_xanchor="right")
    figure.update_yaxes(tickformat=".0%")
    figure.update_layout(
        title="How often the suggestion is what the user did next",
        showlegend=False,
        template="plotly_white",
    )
    figure.write_html(path)


@click.command(help=__doc__)
@click.option("--devices", type=click.IntRange(100), default=500, show_default=True)
@click.option("--rounds", type=click.IntRange(1, 30), default=8, show_default=True)
@click.option("-o", "--output", type=click.File("w", "utf-8", lazy=False), default="federated.html")
def main(devices, rounds, output):
    tests, pooled = steps_of(TEST_USERS), steps_of(range(devices))
    counts = np.array([[pooled[first, then] for then in FEATURES] for first in FEATURES])
    baselines = {
        "With all histories pooled": score(partial(suggestion, counts), tests),
        "Always the most used": score(lambda _: FEATURES[counts.sum(axis=0).argmax()], tests),
    }
    results = []
    with tempfile.TemporaryDirectory() as folder, servers.running(Path(folder)) as urls:
        for model, updates, spent in train(Path(folder), urls, devices, rounds):
            right = score(partial(suggestion, model), tests)
            results.append((right, spent))
            print(
                f"Round {len(results)}: {updates:,} updates, {right:.1%} right, epsilon {spent:.2f}"
            )
    for name, level in baselines.items():
        print(f"{name}: {level:.1%} right")
    print(", ".join(f"after {each}: {suggestion(model, each)}" for each in FEATURES))
    plot(results, baselines, output)
    print(f"Wrote {output.name}")


if __name__ == "__main__":
    main()
