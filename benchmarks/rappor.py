"""How many devices Hubbub and RAPPOR need for a margin of one point, at 95%.

The baseline is RAPPOR at its most accurate: a bit for each item, with no Bloom filter and no second
round of noise. Two devices differ in up to twice as many bits as they hold items, so each bit gets
that fraction of epsilon. `--plot FILE` draws the result; it needs the `bench` extra.
"""

import argparse
import math

import numpy as np

from benchmarks.population import draw_sums, items_line, lone_metric
from benchmarks.table import Table
from hubbub_analysis._statistics.subsets import rates

QUESTIONS = {
    "Choice of 8": (f'type = "choice"\n{items_line(8)}', 1),
    "Choice of 64": (f'type = "choice"\n{items_line(64)}', 1),
    "Set of up to 8 of 294": (f'type = "set"\n{items_line(294)}\nmax_items = 8', 8),
}
EPSILONS = (1, 2, 4, 8)
DEVICES, HOLDERS, RUNS = 100_000, 10_000, 10_000


def devices_needed(estimates):
    return float(np.var(estimates) * DEVICES * (1.96 / 0.01) ** 2)


def hubbub(table, epsilon, rng):
    metric = lone_metric(epsilon, table)
    held, other = rates(metric.mechanism)
    devices = [(metric.hold("0"), HOLDERS), (metric.hold("1"), DEVICES - HOLDERS)]
    hits = draw_sums(metric, devices, RUNS, rng)[:, 1]
    return devices_needed((hits / DEVICES - other) / (held - other))


def rappor(items_held, epsilon, rng):
    flip = 1 / (1 + math.exp(epsilon / (2 * items_held)))
    ones = rng.binomial(HOLDERS, 1 - flip, RUNS) + rng.binomial(DEVICES - HOLDERS, flip, RUNS)
    return devices_needed((ones / DEVICES - flip) / (1 - 2 * flip))


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True)
    for panel, (question, pairs) in zip(panels, results.items(), strict=True):
        ours, theirs = zip(*pairs, strict=True)
        panel.plot(EPSILONS, theirs, "s--", color="#8a8f98", label="RAPPOR")
        panel.plot(EPSILONS, ours, "o-", color="#4f46e5", label="Hubbub")
        panel.set(title=question, xlabel="epsilon", xscale="log", yscale="log")
        panel.set_xticks(EPSILONS, map(str, EPSILONS))
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.minorticks_off()
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("devices for a one-point margin")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main(plot_path=None):
    table = Table(
        "Devices needed for a one-point margin on an item that 10% hold",
        ["Question", "Epsilon", "Hubbub", "RAPPOR", "Times fewer"],
    )
    rng, results = np.random.default_rng(1), {}
    for question, (toml, items_held) in QUESTIONS.items():
        for epsilon in EPSILONS:
            ours, theirs = hubbub(toml, epsilon, rng), rappor(items_held, epsilon, rng)
            results.setdefault(question, []).append((ours, theirs))
            counts = (f"{float(f'{each:.2g}'):,.0f}" for each in (ours, theirs))
            table.row(question, epsilon, *counts, f"{theirs / ours:.1f}")
    if plot_path:
        plot(results, plot_path)
    return table.met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE")
    raise SystemExit(not main(parser.parse_args().plot))
