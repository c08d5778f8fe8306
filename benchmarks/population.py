"""Tallies of simulated devices, drawn in bulk with the distribution that real reports give.

A million devices cost no more than a hundred, since devices with the same value are drawn
together. tests/analysis/test_population.py checks this against the SDK's own sampler.
"""

from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb

import numpy as np

from hubbub.core.laplace import Laplace
from hubbub.core.subset import Subset
from hubbub_analysis.tallies import Selected, Tally
from tests.support.plans import SECURE, plan_of


@cache
def lone_plan(epsilon, table, secure=False):
    """The plan that gives all of epsilon to the metric "m", which has this TOML table."""
    top = f'app = "a"\nepsilon = {epsilon}\nmin_crowd = 0\n'
    return plan_of(f"{top}[metrics.m]\n{table}\n{SECURE * secure}")


def lone_metric(epsilon, table):
    return lone_plan(epsilon, table).metrics["m"]


def items_line(count):
    return f"items = {[str(item) for item in range(count)]}"


def draw_sums(metric, devices, runs, rng, chance=1.0, batches=1):
    """[run, entry]: the reports, then the counts. `devices` pairs a held value (or None) with how
    many hold it, in all runs or in each. An upload carries the metric with that chance.
    """
    reports, counts, inputs = np.zeros(runs, dtype=np.int64), 0, Counter()
    mechanism, is_secure = metric.mechanism, metric.mechanism.trust == "secure"
    for held, count in devices:
        reporting = rng.binomial(count, chance, runs)
        reports += reporting
        if metric.type == "vector":  # each coordinate is rounded apart
            levels = (np.array(metric.clipped(held)) / metric.clip + 1) * metric.half_range
            under, each = np.floor(levels).astype(int), reporting[:, None]
            counts += each * under + rng.binomial(each, levels - under)
            continue
        options, chances = zip(*_inputs(metric, held), strict=True)
        for symbols, drawn in zip(options, rng.multinomial(reporting, chances).T, strict=True):
            inputs[symbols] += drawn
    for symbols, drawn in inputs.items():
        if is_secure:
            counts += np.outer(drawn, mechanism.summand(symbols))
        else:
            counts += _TALLY_OF[type(mechanism)](mechanism, symbols, drawn, rng)
    if is_secure:
        noise = rng.normal(0, mechanism.sigma * (2 * batches) ** 0.5, counts.shape)
        counts += np.rint(noise).astype(np.int64)
    return np.column_stack([reports, counts])


def selected_runs(strata, metric="m"):
    """Each run as a group. A stratum is its plan, its uploads, its batches and its sums."""
    width = max(sums.shape[1] for *_, sums in strata)
    tallies = []
    for at, (_, uploads, batches, sums) in enumerate(strata):
        padded = np.pad(sums, ((0, 0), (0, width - sums.shape[1])))
        group = np.arange(len(sums))
        tallies.append(Tally.of(padded, group=group, plan=at, uploads=uploads, batches=batches))
    tally = Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    turnout = tally.uploads[tally.group == 0].sum(keepdims=True)
    return Selected([plan for plan, *_ in strata], metric, tally, turnout)


def _inputs(metric, held):
    """The mechanism's possible inputs for a value, with their chances. Sets are within the cap."""
    number = metric.number(held) if metric.alphabet.ordered else None
    if number is None:
        return [(tuple(metric.symbols(held, None)), 1.0)]
    position = (number - metric.min) / (metric.max - metric.min) * (metric.levels - 1)
    under = min(int(position), metric.levels - 2)
    return [((under,), under + 1 - position), ((under + 1,), position - under)]


def _laplace_tally(mechanism, held, devices, rng):
    """Return [run, symbol]: the tally of devices[run] reports of the same input."""
    return rng.multinomial(devices, _normalized(mechanism.weights(held[0])))


def _subset_tally(mechanism, held, devices, rng):
    """Return [run, symbol]: the tally of devices[run] reports of the same input."""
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


_TALLY_OF = {Laplace: _laplace_tally, Subset: _subset_tally}
