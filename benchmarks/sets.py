"""The error of a set's shares: beside the least variance known, and beside the peers on msweb."""

from dataclasses import replace

import numpy as np

from benchmarks import padded, real_files
from benchmarks.best_peer import best_peer
from benchmarks.population import draw_sums, items_line, lone_metric
from benchmarks.table import Table
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis.caps import HeldSets, best_cap, cap_errors
from hubbub_analysis.planner import make_plan

# n times variance at epsilon 1, 2, 4 and 8, by items, cap and true share; rounded as shown.
LEAST_VARIANCES = {
    (294, 8, 0.0103): (31.6, 5.53, 0.38, 0.08),
    (294, 35, 0.0103): (112, 14.4, 1.18, 0.23),
    (17, 17, 0.101): (24.6, 5.59, 1.08, 0.25),
}
GAINS = {2.0: 1.5, 4.0: 4}
DEVICES, RUNS = 10_000, 10_000


def variances():
    table = Table(
        "Sets: n times variance. Target: at most 3% above the least known",
        ["Items, cap, share", "Epsilon", "Least known", "Exact", "Simulated"],
    )
    rng = np.random.default_rng(1)
    for (items, cap, share), known in LEAST_VARIANCES.items():
        for epsilon, least in zip((1, 2, 4, 8), known, strict=True):
            metric = lone_metric(epsilon, f'type = "set"\n{items_line(items)}\nmax_items = {cap}')
            own, holders = rates(metric.mechanism), round(share * DEVICES)
            devices = [(metric.hold("0"), holders), (None, DEVICES - holders)]
            hits = draw_sums(metric, devices, RUNS, rng)[:, 1]
            simulated = np.var(hits) / (own.held - own.other) ** 2
            exact = own.variance(share)
            cells = f"{items}, {cap}, {share}", epsilon, least, f"{exact:.3g}"
            table.row(*cells, f"{simulated / DEVICES:.3g}", met=exact <= 1.03 * least)
    return table.met


def msweb():
    table = Table(
        "Sets on msweb: RMSE in points. Targets: 1.5 and 4 times less squared error than the "
        "libraries; an RMSE at most 1.05 of padded randomized response's",
        ["Epsilon", "Hubbub", "Padded randomized response", "Best library", "Times less than it"],
    )
    for epsilon, gain in GAINS.items():
        schema, uploads = real_files.load("msweb", epsilon=epsilon)
        (spec,), sets = schema.metrics, [held["area"] for held in uploads]
        metric = make_plan(schema).metrics["area"]
        cap = best_cap(cap_errors(HeldSets(metric, sets)))
        plan = make_plan(
            replace(schema, metrics=(replace(spec, keys=spec.keys | {"max_items": cap}),))
        )
        ours = real_files.mean_squared_error(real_files.judged(plan, uploads, 30)["area"]) ** 0.5
        devices = [[metric.symbol_of[item] for item in held] for held in sets]
        truth = np.bincount(np.concatenate(devices), minlength=len(metric.items)) / len(devices)
        known = padded.best(devices, truth, epsilon)
        peer = best_peer(devices, truth, epsilon, 1, 15, paddings=range(1, 9))
        times = (peer.rmse / ours) ** 2
        table.row(
            f"{epsilon:g}",
            f"{100 * ours:.3f} (cap {cap})",
            *(f"{100 * each.rmse:.3f} ({each})" for each in (known, peer)),
            f"{times:.1f}",
            met=times >= gain and ours <= 1.05 * known.rmse,
        )
    return table.met


def main():
    return all([variances(), msweb()])


if __name__ == "__main__":
    raise SystemExit(not main())
