"""Populations and ways of hearing them, on which intervals are measured."""

import itertools
from typing import NamedTuple

import numpy as np

from benchmarks.population import draw_sums, items_line, lone_plan, selected_runs
from hubbub_analysis import estimates
from hubbub_analysis._statistics.quantiles import QUANTILES
from hubbub_analysis.counting import sources
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.tallies import Options

EPSILONS = (0.5, 2, 4, 8)
DEVICES = (100, 2100, 10_000, 1_000_000)
SHARES = (0, 0.001, 0.5, 1)


class Stratum(NamedTuple):
    """The uploads of one plan and one set of due periods."""

    share: float  # of the devices
    epsilon: float = 1  # a factor on the case's
    chance: float = 1  # of carrying the metric
    unlike: bool = False  # half of its devices have the population's contrasting value
    batches: int = 0  # in secure mode


SETTINGS = {
    "plain": [Stratum(1)],
    "sampled": [Stratum(1, chance=1 / 6)],
    "merged": [Stratum(0.7), Stratum(0.3, 0.5, 1 / 3)],
    "a small plan unlike the rest": [Stratum(20 / 21), Stratum(1 / 21, chance=0.05, unlike=True)],
    "a small plan beside an unlike one": [
        Stratum(20 / 21, unlike=True),
        Stratum(1 / 21, chance=0.05),
    ],
    "first uploads unlike the rest": [Stratum(0.8), Stratum(0.2, 0.5, 1 / 3, unlike=True)],
    "secure": [Stratum(1, batches=1)],
    "secure in 18 batches": [Stratum(1, batches=18)],
    "secure beside an unlike local plan": [
        Stratum(0.7, 0.25, batches=3),
        Stratum(0.3, chance=1 / 3, unlike=True),
    ],
}
_NUMBER = 'type = "number"\nmin = -1\nmax = 1\n'
_HISTOGRAM = 'type = "histogram"\nbuckets = [10, 20, 30, 40, 50, 60, 70, 80]'
JOINT = 'type = "joint"\nof = ["a", "b"]\n[metrics.a]\ntype = "flag"\nweight = 0\n'
JOINT += f'[metrics.b]\ntype = "choice"\nweight = 0\n{items_line(5)}'
_PART = f'type = "choice"\n{items_line(3)}\nweight = 0\n[metrics.a]\ntype = "flag"\nweight = 0\n'
_PART += f'[metrics.b]\ntype = "choice"\n{items_line(5)}\nweight = 0\n'
_PART += (
    '[metrics.ma]\ntype = "joint"\nof = ["m", "a"]\n[metrics.bm]\ntype = "joint"\nof = ["b", "m"]'
)


class Population(NamedTuple):
    kind: str
    name: str
    table: str
    mix: list  # (value, share of devices); the first is rounded up, and the last takes the rest
    contrast: object
    figure: tuple  # whose interval is checked


def _numbers():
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
        halved = [(value, share / 2) for value, share in mix[:-1]]
        halved.append((mix[-1][0], 0.5 - sum(share for _, share in halved)))
        for kind, keys, values in (
            ("mean", "default = -1", mix),
            ("mean, half the values missing", "", [*halved, (None, 1)]),
            ("mean, with laplace", 'default = -1\nmechanism = "laplace"', mix),
        ):
            yield Population(kind, name, _NUMBER + keys, values, 1.0, ("mean", "mean"))


def _shares():
    tables = {
        "flag": ('type = "flag"', True, False, "true"),
        "choice": (f'type = "choice"\n{items_line(12)}', "0", "1", "0"),
        "set": (f'type = "set"\n{items_line(30)}\nmax_items = 4', {"0", "1"}, {"2"}, "0"),
        "histogram bucket": (_HISTOGRAM, 5, 45, "up to 10"),
        "joint": (JOINT, {"a": True, "b": "0"}, {"b": "0"}, "true & 0"),
        "part of two joints": (_PART, {"m": "0", "a": True}, {"m": "1", "b": "2"}, "0"),
    }
    for share, (kind, (table, value, other, item)) in itertools.product(SHARES, tables.items()):
        mix = [(value, share), (other, (1 - share) / 2), (None, 1)]
        yield Population(kind, f"share {share}", table, mix, value, ("item", item))


def _conditionals():
    both, given = {"a": True, "b": "0"}, {"b": "0"}
    for condition, share in itertools.product((0.002, 0.02, 0.5), (0, 0.3, 1)):
        mix = [(both, condition * share), (given, condition * (1 - share)), ({"a": True}, 0.2)]
        name, figure = f"{share} of {condition}", ("conditional", "a=true given b=0")
        yield Population("conditional share", name, JOINT, [*mix, (None, 1)], both, figure)


def _quantiles():
    """Most sit just inside a bucket, so that the interval must not stop one bucket short."""
    for name, quantile, mix in (
        ("at an edge", "median", [(5, 0.25), (75, 0.25), (None, 1)]),
        ("just past an edge", "median", [(75, 0.2501), (5, 0.2499), (None, 1)]),
        ("at an edge", "p90", [(25, 0.9), (95, 1)]),
        ("at an edge", "p99", [(35, 0.99), (55, 1)]),
        ("just past an edge", "p99", [(95, 0.0101), (35, 1)]),
        ("of even values", "p90", [(value, 1 / 9) for value in range(5, 90, 10)]),
    ):
        yield Population(
            "quantile", f"{quantile} {name}", _HISTOGRAM, mix, 45, ("quantile", quantile)
        )


def _vectors():
    table = 'type = "vector"\nlength = 4\nclip = 1'
    for name, mix in {
        "nothing": [(None, 1)],
        "at the clip": [([9, 0, 0, 0], 1)],
        "opposed": [([0.7, 0.7, 0, 0], 0.6), ([-1, 0, 0, 0], 1)],
    }.items():
        yield Population("vector", name, table, mix, [-1, 0, 0, 0], ("vector", "0"))


class Case(NamedTuple):
    population: Population
    epsilon: float
    devices: int
    setting: str

    @property
    def strata(self):
        return SETTINGS[self.setting]

    @property
    def is_secure(self):
        return any(each.batches for each in self.strata)

    @property
    def is_possible(self):
        if self.population.kind == "vector":
            return all(each.batches for each in self.strata)
        return not (self.is_secure and "laplace" in self.population.kind)

    @property
    def is_large(self):
        """Whether each stratum has so many reports that an interval could be of the ideal width."""
        return all(self.devices * each.share * each.chance >= 10_000 for each in self.strata)

    def __str__(self):
        sizes = f"epsilon {self.epsilon}, {self.devices:,} devices"
        return f"{self.population.name}, {sizes}, {self.setting}"


POPULATIONS = [*_shares(), *_conditionals(), *_quantiles(), *_numbers(), *_vectors()]
CASES = [
    case
    for each in itertools.product(POPULATIONS, EPSILONS, DEVICES, SETTINGS)
    if (case := Case(*each)).is_possible
]


class Measured(NamedTuple):
    runs: int  # that gave an interval
    too_low: int
    too_high: int
    # Each over the ideal width, which is 2 x 1.96 times the estimate's real standard deviation:
    width: float  # the mean
    narrowest: float
    widest: float

    @property
    def coverage(self):
        return 1 - (self.too_low + self.too_high) / max(self.runs, 1)


def measure(case, runs, rng):
    drawn, everyone = [], []
    for stratum in case.strata:
        epsilon = round(case.epsilon * stratum.epsilon, 3)
        plan = lone_plan(epsilon, case.population.table, bool(stratum.batches))
        devices = round(case.devices * stratum.share)
        contrasting = devices // 2 * stratum.unlike
        counted = _counted(case.population.mix, devices - contrasting)
        counted += [(case.population.contrast, contrasting)] * stratum.unlike
        held = [(_held(plan, value), count) for value, count in counted]
        everyone += held
        sums = [
            draw_sums(
                metric,
                [(metric.value_in(values), count) for values, count in held],
                runs,
                rng,
                stratum.chance,
                stratum.batches,
            )
            for metric in map(plan.metrics.get, sources(plan, "m"))
        ]
        drawn.append((plan, devices, stratum.batches, np.hstack(sums)))
    key = case.population.figure
    options = Options(items=(key[1],) if key[0] in ("item", "conditional") else ())
    answers = estimates.estimate_groups(selected_runs(drawn), options, 0, [None] * runs)
    figures = [f for answer in answers for f in answer.figures() if f[:2] == key]
    truth = _true_figure(plan.metrics["m"], everyone, key)
    if truth is None or not figures:
        return Measured(0, 0, 0, 0, 0, 0)
    values = np.array([f.item.unbiased if f.item else f.value for f in figures], float)
    low, high = np.array([f[3:5] for f in figures], float).T
    ideal = max(2 * 1.96 * np.sqrt(np.mean((values - truth) ** 2)), 1e-12)
    missed = int((high < truth - 1e-12).sum()), int((low > truth + 1e-12).sum())
    widths = (high - low) / ideal
    return Measured(len(figures), *missed, widths.mean(), widths.min(), widths.max())


def _counted(mix, devices):
    counted, left = [], devices
    for at, (value, share) in enumerate(mix):
        count = min(left, int(np.ceil(share * devices)) if at == 0 else round(share * devices))
        counted.append((value, left if at == len(mix) - 1 else count))
        left -= counted[-1][1]
    return [(value, count) for value, count in counted if count]


def _held(plan, value):
    recorded = value if isinstance(value, dict) else {} if value is None else {"m": value}
    return {name: plan.metrics[name].hold(each) for name, each in recorded.items()}


def _true_figure(metric, everyone, key):
    """The mean of the devices' own figures, among those that have one; or their quantile."""
    truths = [(kind_of(metric).true_figures(metric, [metric.value_in(v)]), n) for v, n in everyone]
    known = [(truth[key], count) for truth, count in truths if key in truth]
    if not known:
        return None
    values, counts = np.array(sorted(known)).T
    if key[0] == "quantile":
        wanted = QUANTILES[key[1]] * counts.sum() - 1e-9
        return values[np.searchsorted(np.cumsum(counts), wanted)]
    return values @ counts / counts.sum()
