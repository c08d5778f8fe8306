"""The error of a choice's `share` on Zipf data, beside the best of the peers."""

import random

import numpy as np

from benchmarks.best_peer import best_peer, rmse
from benchmarks.population import draw_sums, items_line, lone_plan, selected_runs
from benchmarks.table import Table, at_most
from hubbub_analysis._statistics.simplex import project
from hubbub_analysis.counting import count_reports
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.tallies import Options

DEVICES = 10_000
RUNS = {8: (20, 2000), 64: (3, 150), 1024: (1, 20)}  # for screening the peers, and for measuring


def zipf_counts(items):
    weights = 1 / np.arange(1, items + 1)
    reached = np.round(np.cumsum(weights) / weights.sum() * DEVICES).astype(int)
    return np.diff(reached, prepend=0)


def draw(metric, counts, runs):
    if len(counts) <= 64:
        devices = [(str(item), count) for item, count in enumerate(counts)]
        return draw_sums(metric, devices, 3 * runs, np.random.default_rng(1))
    # With this many items, the SDK's own sampler is the quicker way.
    below, held = random.Random(1).randrange, np.repeat(metric.items, counts).tolist()
    sums = []
    for _ in range(runs):
        reports = np.frombuffer(b"".join(metric.report(item, below) for item in held), np.uint8)
        sums.append([DEVICES, *count_reports(metric, reports.reshape(DEVICES, -1))])
    return np.array(sums)


def hubbub_errors(counts, epsilon, runs):
    """The RMSE of `share`, of the nearest point that sums to 1, and of `unbiased`."""
    plan = lone_plan(epsilon, f'type = "choice"\n{items_line(len(counts))}')
    sums = draw(plan.metrics["m"], counts, runs)
    answers = estimate_groups(
        selected_runs([(plan, DEVICES, 0, sums)]), Options(), 0, [""] * len(sums)
    )
    rows = [sorted(answer.items, key=lambda item: int(item.name)) for answer in answers]
    shown, unbiased = np.array([[(i.share, i.unbiased) for i in row] for row in rows]).transpose(
        2, 0, 1
    )
    with_blank = np.column_stack([unbiased, 1 - unbiased.sum(axis=1)])
    projected = project(with_blank, np.ones_like(with_blank))[:, :-1]
    return [rmse(each, counts / DEVICES) for each in (shown, projected, unbiased)]


def main():
    table = Table(
        f"Choices: RMSE in points, {DEVICES:,} devices",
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
            # With few items, the extra symbol for "nothing recorded" costs up to 6%.
            verdict = at_most(ratio, floor=1.1 if items == 8 else 1.05, goal=1.05)
            table.row(items, epsilon, *cells, best, f"{ratio:.2f}", verdicts=[verdict])
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
