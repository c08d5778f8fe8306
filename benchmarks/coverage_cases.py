"""The populations on which intervals are checked, and how often the intervals cover the truth."""

import itertools
from typing import NamedTuple

import numpy as np

from benchmarks.population import draw_parts, items_line, lone_metric
from hubbub_analysis._statistics.quantiles import QUANTILES
from hubbub_analysis.kinds.base import Asked
from hubbub_analysis.kinds.registry import KINDS

EPSILONS = (0.5, 2, 4, 8)
DEVICES = (100, 1000, 10_000, 1_000_000)
SHARES = (0, 0.001, 0.5, 1)
# Each plan as (its share of the devices, a factor on epsilon, the chance of carrying the metric).
SETTINGS = {
    "plain": [(1, 1, 1)],
    "sampled": [(1, 1, 1 / 6)],
    "merged": [(0.7, 1, 1), (0.3, 0.5, 1 / 3)],
}
_NUMBER = 'type = "number"\nmin = -1\nmax = 1\n'
_BUCKETS = (10, 20, 30, 40, 50, 60, 70, 80)


class Population(NamedTuple):
    kind: str
    table: str
    mix: list  # (value, share of devices); the first is rounded up, and the last takes the rest
    figure: str  # the item whose interval is checked, or "mean"


def _populations():
    even = [(float(value), 1 / 41) for value in np.linspace(-1, 1, 41)]
    numbers = {
        "at one end": [(-1.0, 1)],
        "in the middle": [(0.0, 1)],
        "between levels": [(0.93, 1)],
        "just past a level": [(-0.997, 1)],
        "rare extreme": [(1.0, 0.001), (-1.0, 1)],
        "both ends": [(1.0, 0.5), (-1.0, 1)],
        "even": even,
    }
    for name, mix in numbers.items():
        yield name, Population("number", _NUMBER + "default = -1", mix, "mean")
        laplace = _NUMBER + 'default = -1\nmechanism = "laplace"'
        yield name, Population("laplace", laplace, mix, "mean")
        halved = [(value, share / 2) for value, share in mix[:-1]]
        halved.append((mix[-1][0], 0.5 - sum(share for _, share in halved)))
        yield name, Population("number, half missing", _NUMBER, [*halved, (None, 1)], "mean")
    for share in SHARES:
        rest = (1 - share) / 2
        tables = {
            "flag": ('type = "flag"', True, False, "true"),
            "choice": (f'type = "choice"\n{items_line(12)}', "0", "1", "0"),
            "set": (f'type = "set"\n{items_line(30)}\nmax_items = 4', {"0", "1"}, {"2"}, "0"),
            "histogram": (f'type = "histogram"\nbuckets = {list(_BUCKETS)}', 5, 45, "up to 10"),
        }
        for kind, (table, value, other, figure) in tables.items():
            mix = [(value, share), (other, rest), (None, 1)]
            yield f"share {share}", Population(kind, table, mix, figure)


POPULATIONS = list(_populations())


class Case(NamedTuple):
    name: str
    population: Population
    epsilon: float
    devices: int
    setting: str

    @property
    def reports(self):
        return self.devices * sum(share * chance for share, _, chance in SETTINGS[self.setting])

    def __str__(self):
        return f"{self.name}, epsilon {self.epsilon}, {self.devices:,} devices, {self.setting}"


CASES = [
    Case(name, population, *rest)
    for (name, population), *rest in itertools.product(POPULATIONS, EPSILONS, DEVICES, SETTINGS)
]


class Measured(NamedTuple):
    covered: int
    width: float  # mean width over the ideal: 2 x 1.96 x the estimate's real standard deviation


def _counted(mix, devices):
    counted, left = [], devices
    for at, (value, share) in enumerate(mix):
        count = min(left, int(np.ceil(share * devices)) if at == 0 else round(share * devices))
        counted.append((value, left if at == len(mix) - 1 else count))
        left -= counted[-1][1]
    return [(value, count) for value, count in counted if count]


def draw_runs(table, mix, epsilon, devices, setting, runs, rng):
    """Each run's parts, and the population as (value, count)."""
    by_plan, everyone = [], []
    for share, factor, chance in SETTINGS[setting]:
        counted = _counted(mix, round(devices * share))
        everyone += counted
        by_plan.append(draw_parts(lone_metric(epsilon * factor, table), counted, runs, rng, chance))
    return list(zip(*by_plan, strict=True)), everyone


def true_figure(metric, everyone, figure):
    kind = KINDS[metric.type]
    truths = [
        (kind.truth(metric, [None if value is None else metric.hold(value)]), count)
        for value, count in everyone
    ]
    known = [(truth[figure], count) for truth, count in truths if figure in truth]
    return sum(value * count for value, count in known) / sum(count for _, count in known)


def measure(case, runs, rng):
    population = case.population
    drawn, everyone = draw_runs(population.table, population.mix, *case[2:], runs, rng)
    metric = drawn[0][0].metric
    kind, truth = KINDS[metric.type], true_figure(metric, everyone, population.figure)
    asked = Asked(items=(population.figure,))
    value, low, high = np.array([kind.figures(parts, asked)[1:] for parts in drawn])[:, :, 0].T
    ends = (metric.min, metric.max) if metric.type == "number" else (0, 1)
    low, high = np.clip([low, high], *ends)
    covered = int(((low <= truth + 1e-12) & (truth - 1e-12 <= high)).sum())
    ideal = 2 * 1.96 * np.sqrt(np.mean((value - truth) ** 2))
    return Measured(covered, float(np.mean(high - low) / max(ideal, 1e-12)))


# The quantile sits just inside a bucket, so that the interval must not stop one bucket short.
QUANTILE_MIXES = {
    "median at an edge": [(5, 0.25), (75, 0.25), (None, 1)],
    "p90 at an edge": [(25, 0.9), (95, 1)],
    "p99 at an edge": [(35, 0.99), (55, 1)],
    "one past p99": [(95, 0.0101), (35, 1)],
    "even": [(value, 1 / 9) for value in range(5, 90, 10)],
}


def measure_quantiles(mix, epsilon, devices, setting, runs, rng):
    """The runs in which each quantile's interval covered, for the worst of them."""
    table = f'type = "histogram"\nbuckets = {list(_BUCKETS)}'
    drawn, everyone = draw_runs(table, mix, epsilon, devices, setting, runs, rng)
    values, counts = np.array(sorted(each for each in everyone if each[0] is not None)).T
    answers = [KINDS["histogram"].estimate(parts, Asked(items=())).keys for parts in drawn]
    covered = []
    for name, quantile in QUANTILES.items():
        truth = values[np.searchsorted(np.cumsum(counts), quantile * counts.sum() - 1e-9)]
        bounds = [answer["quantiles"][name] for answer in answers]
        covered.append(sum((b["low"] or -np.inf) <= truth <= (b["high"] or np.inf) for b in bounds))
    return min(covered)
