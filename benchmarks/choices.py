"""The error of a choice's `share` on Zipf data, beside the best of the peers."""

import random

import numpy as np

from benchmarks.best_peer import best_peer, rmse
from benchmarks.population import draw_parts, items_line, lone_metric
from benchmarks.table import Table
from hubbub_analysis._statistics.simplex import project
from hubbub_analysis.kinds.base import Asked, Part
from hubbub_analysis.kinds.registry import KINDS

DEVICES = 10_000
RUNS = {8: (20, 2000), 64: (3, 150), 1024: (1, 20)}  # for screening the peers, and for measuring


def zipf_counts(items):
    weights = 1 / np.arange(1, items + 1)
    reached = np.round(np.cumsum(weights) / weights.sum() * DEVICES).astype(int)
    return np.diff(reached, prepend=0)


def draw(metric, counts, runs):
    if len(counts) <= 64:
        devices = [(str(item), count) for item, count in enumerate(counts)]
        return draw_parts(metric, devices, 3 * runs, np.random.default_rng(1))
    # With this many items, the SDK's own sampler is the quicker way.
    below, held = random.Random(1).randrange, np.repeat(metric.items, counts).tolist()
    parts = []
    for _ in range(runs):
        reports = np.frombuffer(b"".join(metric.report(item, below) for item in held), np.uint8)
        tally = KINDS["choice"].tally(metric, reports.reshape(DEVICES, -1))
        parts.append(Part(metric, DEVICES, DEVICES, tally))
    return parts


def hubbub_errors(counts, epsilon, runs):
    """The RMSE of `share`, of the nearest point that sums to 1, and of `unbiased`."""
    metric = lone_metric(epsilon, f'type = "choice"\n{items_line(len(counts))}')
    shown, unbiased = [], []
    for part in draw(metric, counts, runs):
        items = KINDS["choice"].estimate([part], Asked()).keys["items"]
        items.sort(key=lambda item: int(item["name"]))
        shown.append([item["share"] for item in items])
        unbiased.append([item["unbiased"] for item in items])
    with_dummy = [np.append(each, 1 - sum(each)) for each in unbiased]
    projected = [project(each, np.ones(len(each)))[:-1] for each in with_dummy]
    return [rmse(each, counts / DEVICES) for each in (shown, projected, unbiased)]


def main():
    table = Table(
        f"Choices: RMSE in points, {DEVICES:,} devices. Target: at most 1.05 of the best peer",
        ["Items", "Epsilon", "`share`", "Projection", "`unbiased`", "Best peer", "Ratio"],
    )
    for items, (screening_runs, runs) in RUNS.items():
        counts = zipf_counts(items)
        devices = np.repeat(np.arange(items), counts)[:, None].tolist()
        for epsilon in (1, 2, 4):
            errors = hubbub_errors(counts, epsilon, runs)
            peer = best_peer(devices, counts / DEVICES, epsilon, screening_runs, runs)
            ratio = errors[0] / peer.rmse
            cells = [f"{100 * error:.3f}" for error in errors]
            best = f"{100 * peer.rmse:.3f} ({peer})"
            table.row(items, epsilon, *cells, best, f"{ratio:.2f}", met=ratio <= 1.05)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
