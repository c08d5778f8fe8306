"""A quick seeded part of `python -m benchmarks.coverage`."""

import random

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import coverage_cases as cases
from benchmarks.population import draw_parts, items_line, lone_metric
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Asked, Part
from hubbub_analysis.kinds.registry import KINDS


@pytest.mark.parametrize(
    ("table", "epsilon", "devices"),
    [
        ('type = "flag"', 6, 100),
        ('type = "flag"', 8, 180),
        ('type = "flag"', 0.5, 100),
        ('type = "flag"', 20, 100),
        (f'type = "set"\n{items_line(294)}\nmax_items = 12', 4, 129),
        (f'type = "choice"\n{items_line(50)}', 8, 300),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.9999])
def test_exact_coverage_at_small_counts_for_every_true_share(table, epsilon, devices, confidence):
    metric = lone_metric(epsilon, table)
    kind, (held, other) = KINDS[metric.type], rates(metric.mechanism)
    bounds = []
    for hits in range(devices + 1):
        part = Part(metric, devices, devices, np.full(metric.mechanism.symbols, hits))
        bounds.append(kind.listing([part]).shares.take([0]).bounds(critical_score(confidence)))
    low, high = np.array(bounds)[:, :, 0].T
    for holders in range(devices + 1):
        chances = np.convolve(
            binom.pmf(np.arange(holders + 1), holders, held),
            binom.pmf(np.arange(devices - holders + 1), devices - holders, other),
        )
        missed = chances[(low > holders / devices) | (high < holders / devices)].sum()
        assert missed <= 1.2 * (1 - confidence), holders


@pytest.mark.parametrize("kind", sorted({case.population.kind for case in cases.CASES}))
def test_intervals_cover_and_are_not_too_wide(kind):
    rng, runs = np.random.default_rng(1), 150
    chosen = random.Random(1).sample([c for c in cases.CASES if c.population.kind == kind], 16)
    measured = [cases.measure(case, runs, rng) for case in chosen]
    assert sum(each.covered for each in measured) >= 0.94 * runs * len(chosen)
    assert min(each.covered for each in measured) >= binom.ppf(1e-4, runs, 0.95)
    widths = [m.width for m, case in zip(measured, chosen, strict=True) if case.reports >= 10_000]
    assert np.mean(widths) <= 1.15


def test_a_mean_covers_when_everyone_sits_between_two_levels():
    table = 'type = "number"\nmin = 0\nmax = 1\ndefault = 0'
    between = 0.5 / (lone_metric(8, table).levels - 1)
    population = cases.Population("number", table, [(between, 1)], "mean")
    case = cases.Case("between", population, 8, 10_000, "plain")
    assert cases.measure(case, 1000, np.random.default_rng(1)).covered >= 940


@pytest.mark.parametrize("mix", cases.QUANTILE_MIXES)
@pytest.mark.parametrize("setting", [(0.5, 100_000, "merged"), (8, 1000, "sampled")], ids=str)
def test_quantile_intervals_cover(mix, setting):
    rng = np.random.default_rng(1)
    assert cases.measure_quantiles(cases.QUANTILE_MIXES[mix], *setting, 200, rng) >= 188


def test_rank_ranges_hold_for_all_items_together_and_unused_items_stay_at_zero():
    metric = lone_metric(4, f'type = "choice"\n{items_line(30)}')
    counts = [3000, 1500, 1000, 980, 960, 500, 490, 200, 100, 50]
    devices = [(str(item), count) for item, count in enumerate(counts)]
    right = 0
    for part in draw_parts(metric, devices, 300, np.random.default_rng(1), chance=0.5):
        items = {
            int(row["name"]): row for row in KINDS["choice"].estimate([part], Asked()).keys["items"]
        }
        assert (items[0]["rank_low"], items[0]["rank_high"]) == (1, 1)
        ranked = all(items[at]["rank_low"] <= at + 1 <= items[at]["rank_high"] for at in range(10))
        right += ranked and not any(items[at]["above_zero"] for at in range(10, 30))
    assert right >= 0.95 * 300
