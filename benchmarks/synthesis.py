"""`hubbub synthesize`: what its rows still predict, and its time and memory on a wide schema.

python -m benchmarks.synthesis [--runs 10] [--only scores|scale]
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.data import REAL_DATA
from benchmarks.events import measured
from benchmarks.table import Table
from hubbub_lab.events import read_events
from hubbub_lab.synthesis import AppEstimates, Model, PredictionScorer, encode, measure
from hubbub_lab.tallying import draw_selected
from hubbub_store import opened
from tests.support.filling import fill
from tests.support.plans import SECURE, plan_of
from tests.support.servers import HUBBUB
from tests.support.tallies import answer_of, together

DEVICES = 10_000
ROWS = 100_000
JOINED = ("weekend", "browser", "region", "product_seconds")
SEGMENT = "visitor"
METRICS = 30


def joint(first, second):
    return f'[metrics.{first}_{second}]\ntype = "joint"\nof = ["{first}", "{second}"]\n'


def estimates_of(plan, devices, source):
    """What `read_estimates` would find in a store, with the noise that `simulate` draws."""
    held = {}
    for device in devices:
        held.setdefault(device.segments.get(SEGMENT, "other"), []).append(device.held)
    drawn = {value: draw_selected(plan, own, source) for value, own in held.items()}
    return AppEstimates(
        plan,
        {name: answer_of(together(*(of[name] for of in drawn.values()))) for name in plan.metrics},
        {
            (SEGMENT, name): {value: answer_of(of[name]) for value, of in drawn.items()}
            for name in plan.metrics
        },
        {(SEGMENT,): {(v,): len(own) for v, own in held.items() if len(own) >= plan.min_crowd}},
    )


def aucs(plan, devices, seed):
    """Trained on synthetic rows, on their columns shuffled apart, and on the real rows."""
    source, generator = random.Random(seed), np.random.default_rng(seed)
    devices = source.sample(devices, len(devices))
    found = measure(estimates_of(plan, devices[:DEVICES], source))
    synthetic = Model(found.sizes, found.measurements).sample(DEVICES, generator)
    independent = {name: generator.permutation(column) for name, column in synthetic.items()}
    real, left = (
        encode(plan, found.variables, it) for it in (devices[:DEVICES], devices[DEVICES:])
    )
    scorer = PredictionScorer(found.variables, "purchased")
    return [scorer.auc(train, left) for train in (synthetic, independent, real)]


def scores(runs):
    table = Table(
        f"AUC for purchased on the shoppers left over, from {DEVICES:,} devices; {runs} runs",
        ["Mode", "Real rows", "Synthetic", "As a part", "Lowest part", "Independent", "As a part"],
    )
    schema = (REAL_DATA / "shoppers.toml").read_text()
    schema += "".join(joint("purchased", other) for other in JOINED)
    modes = [
        ("local, epsilon 4", schema, 0.90),
        ("secure, epsilon 1", schema.replace("epsilon = 4.0", "epsilon = 1.0") + SECURE, 0.95),
    ]
    for mode, text, target in modes:
        plan = plan_of(text)
        devices = list(read_events(REAL_DATA / "shoppers.csv", plan).periods())
        synthetic, independent, real = np.transpose([aucs(plan, devices, at) for at in range(runs)])
        parts = synthetic / real
        figures = (real, synthetic, parts, parts.min(), independent, independent / real)
        table.row(mode, *(f"{np.mean(each):.3f}" for each in figures), met=parts.mean() >= target)
    return table.met


def wide_schema():
    """Choices of 2 to 8 items, joined in a ring of 26 that four more pairs cross."""
    sizes = [2 + at % 7 for at in range(METRICS)]
    pairs = [(at, (at + 1) % 26) for at in range(26)] + [(0, 13), (4, 17), (8, 21), (10, 24)]
    schema = 'app = "wide"\nepsilon = 8\nsegments.os = ["linux", "macos", "windows"]\n'
    for at, size in enumerate(sizes):
        schema += f'[metrics.m{at}]\ntype = "choice"\nitems = {[f"v{n}" for n in range(size)]}\n'
    return schema + "".join(joint(f"m{a}", f"m{b}") for a, b in pairs), sizes


async def fill_wide(path, plan, sizes):
    source = random.Random(1)

    def visit():
        taste = source.random()
        values = {
            f"m{at}": f"v{int(size * (taste if source.random() < 0.7 else source.random()))}"
            for at, size in enumerate(sizes)
        }
        return plan, values, {"os": source.choice(plan.segments["os"])}, time.time()

    async with opened(str(path)) as store:
        await fill(store, (visit() for _ in range(40_000)))


def scale():
    table = Table(
        f"{ROWS:,} rows from {METRICS} metrics, {METRICS} pairs and a segment",
        ["synthesize, CPU s", "Reading them, CPU s", "Ratio", "Peak MB"],
    )
    schema, sizes = wide_schema()
    plan = plan_of(schema)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill_wide(Path(folder, "hubbub.db"), plan, sizes))
        command = [*HUBBUB, "synthesize", "wide", "-o", "rows.csv", "--rows", str(ROWS)]
        megabytes, seconds = measured(command, folder)
        began = time.process_time()
        read = sum(1 for _ in read_events(Path(folder, "rows.csv"), plan).uploads())
        reading = time.process_time() - began
    met = read == ROWS and seconds <= 10 * reading and megabytes <= 1000
    cells = (f"{each:.1f}" for each in (seconds, reading, seconds / reading))
    table.row(*cells, f"{megabytes:.0f}", met=met)
    return table.met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--only", choices=["scores", "scale"])
    given = parser.parse_args()
    met = [given.only == "scale" or scores(given.runs), given.only == "scores" or scale()]
    sys.exit(not all(met))
