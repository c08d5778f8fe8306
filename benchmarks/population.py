"""Tallies of simulated devices, drawn in bulk with the distribution that real reports give.

A million devices cost no more than a hundred, since devices with the same value are drawn
together. tests/aggregator/test_population.py checks this against the SDK's own sampler.
"""

from collections import Counter
from fractions import Fraction
from math import comb

import numpy as np

from hubbub.core.laplace import Laplace
from hubbub_analysis.kinds.base import Part
from hubbub_analysis.planner import make_plan
from hubbub_analysis.schema import parse_schema


def lone_metric(epsilon, table):
    """The metric that the planner makes of this TOML table, given all of epsilon."""
    schema = parse_schema(f'app = "a"\nepsilon = {epsilon}\n[metrics.m]\n{table}', "benchmark")
    return make_plan(schema).metrics["m"]


def items_line(count):
    return f"items = {[str(item) for item in range(count)]}"


def draw_parts(metric, devices, runs, rng, chance=1.0):
    """A `Part` for each run. `devices` pairs a recorded value (or None) with how many hold it,
    and each device's upload carries the metric with that chance.
    """
    inputs = Counter()
    reports = np.zeros(runs, dtype=np.int64)
    for value, count in devices:
        reporting = rng.binomial(count, chance, runs)
        reports += reporting
        options, chances = zip(*_inputs(metric, value), strict=True)
        for symbols, drawn in zip(options, rng.multinomial(reporting, chances).T, strict=True):
            inputs[symbols] += drawn
    counts = sum(_randomize(metric.mechanism, held, n, rng) for held, n in inputs.items())
    uploads = sum(count for _, count in devices)
    return [Part(metric, uploads, int(n), row) for n, row in zip(reports, counts, strict=True)]


def _inputs(metric, value):
    """The mechanism's possible inputs for a value, with their chances. Sets are within the cap."""
    held = None if value is None else metric.hold(value)
    if metric.type == "set":
        symbols = [metric.symbol_of[item] for item in held or ()]
        dummies = range(len(metric.items), len(metric.items) + metric.max_items - len(symbols))
        return [((*symbols, *dummies), 1.0)]
    if metric.type == "choice":
        return [((len(metric.items) if held is None else metric.symbol_of[held],), 1.0)]
    if metric.type == "flag":
        return [((0 if held else 1,), 1.0)]
    if metric.type == "histogram":
        return [((metric.symbol(held),), 1.0)]
    number = metric.number(held)
    if number is None:
        return [((metric.levels,), 1.0)]
    position = (number - metric.min) / (metric.max - metric.min) * (metric.levels - 1)
    under = min(int(position), metric.levels - 2)
    return [((under,), under + 1 - position), ((under + 1,), position - under)]


def _randomize(mechanism, held, devices, rng):
    """[run, symbol]: the tally of devices[run] reports of the same input."""
    if isinstance(mechanism, Laplace):
        return rng.multinomial(devices, _normalized(mechanism.weights(held[0])))
    others = [symbol for symbol in range(mechanism.symbols) if symbol not in held]
    odds = Fraction(*mechanism.odds)
    weights = [
        comb(len(held), shared)
        * comb(len(others), mechanism.size - shared)
        * (odds if shared >= mechanism.threshold else 1)
        for shared in range(mechanism.size + 1)
    ]
    by_overlap = rng.multinomial(devices, _normalized(weights))
    counts = np.zeros((len(devices), mechanism.symbols), dtype=np.int64)
    counts[:, list(held)] = _spread(by_overlap, len(held), rng)
    counts[:, others] = _spread(by_overlap[:, ::-1], len(others), rng)
    return counts


def _normalized(weights):
    total = sum(weights)
    return [float(weight / total) for weight in weights]


def _spread(by_size, symbols, rng):
    """[run, symbol]: the tally of uniform subsets, by_size[run, size] of each size."""
    wanting = by_size.copy()
    places = np.arange(wanting.shape[1])
    counts = np.zeros((len(wanting), symbols), dtype=np.int64)
    for symbol in range(symbols):
        taking = rng.binomial(wanting, np.minimum(places / (symbols - symbol), 1))
        counts[:, symbol] = taking.sum(axis=1)
        wanting -= taking
        wanting[:, :-1] += taking[:, 1:]
    return counts
