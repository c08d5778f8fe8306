"""The variance of a mean on [-1, 1], at the worst number that every device could hold."""

import numpy as np

from benchmarks.population import draw_sums, lone_metric
from benchmarks.table import Table
from hubbub_analysis._statistics.means import worst_variance
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.noise import outcome_scores

TARGETS = {1: 4.7, 2: 1.05, 4: 0.19, 8: 0.013}
NUMBER = 'type = "number"\nmin = -1\nmax = 1\ndefault = 0\n'
SQUARED_RANGE = 4
DEVICES = 10**8  # so many that one run's reports give a report's variance to three digits


def simulated(metric, rng):
    scores = outcome_scores(noise_of(metric.mechanism)) @ np.linspace(0, 1, metric.levels)
    worst = 0
    for number in np.linspace(-1, 1, 401):
        counts = draw_sums(metric, [(metric.hold(number), DEVICES)], 1, rng)[0, 1:]
        worst = max(worst, counts @ (scores - (number + 1) / 2) ** 2 / DEVICES)
    return SQUARED_RANGE * worst


def main():
    table = Table(
        "Means: worst-case n times variance",
        ["Epsilon", "Target", "Levels", "Exact", "Simulated", '`"laplace"`', "Textbook Laplace"],
    )
    rng = np.random.default_rng(1)
    for epsilon, target in TARGETS.items():
        metric = lone_metric(epsilon, NUMBER)
        exact = SQUARED_RANGE * worst_variance(metric)
        jittered = simulated(lone_metric(epsilon, NUMBER + 'mechanism = "laplace"'), rng)
        figures = (exact, simulated(metric, rng), jittered, 8 / epsilon**2)
        cells = (f"{figure:.3g}" for figure in figures)
        table.row(epsilon, target, metric.levels, *cells, met=exact <= target)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
