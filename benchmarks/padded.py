"""The best method known for sets, which the peers' libraries don't ship.

A device pads its set to m members with dummies, draws one, and sends it by k-ary randomized
response. A given member is drawn with a chance of at most 1/m, so odds of m(e^epsilon - 1) + 1
meet epsilon. The padding and the post-processing are picked in hindsight.
"""

import math

import numpy as np

from benchmarks.best_peer import Entry, rmse
from hubbub_analysis._statistics.simplex import project

PADDINGS = range(1, 17)
STEPS = {
    "unbiased": lambda shares: shares,
    "clipped": lambda shares: shares.clip(0, 1),
    "simplex": lambda shares: project(shares, np.ones_like(shares)),
}


def estimates(devices, items, epsilon, padding, runs, rng):
    """[run, symbol]: the chance that each item, and then each dummy, is the member drawn."""
    sizes, members = np.array([len(held) for held in devices]), np.concatenate(devices)
    starts, symbols = np.cumsum(sizes) - sizes, items + padding
    odds = padding * math.expm1(epsilon) + 1
    other = 1 / (odds + symbols - 1)
    gap = (odds - 1) * other
    found = []
    for _ in range(runs):
        at = rng.integers(np.maximum(sizes, padding))
        drawn = np.where(at < sizes, members.take(starts + at, mode="clip"), items + at)
        sent = np.where(rng.random(len(at)) < gap, drawn, rng.integers(symbols, size=len(at)))
        observed = np.bincount(sent, minlength=symbols) / len(at)
        found.append((observed - other) / gap)
    return np.array(found)


def best(devices, truth, epsilon, screening_runs=30, runs=200):
    rng = np.random.default_rng(1)

    def measure(padding, runs, steps):
        drawn = estimates(devices, len(truth), epsilon, padding, runs, rng)
        shares = {step: padding * STEPS[step](drawn)[:, : len(truth)] for step in steps}
        return [Entry(rmse(each, truth), "k-ary", step, padding) for step, each in shares.items()]

    winner = min(each for padding in PADDINGS for each in measure(padding, screening_runs, STEPS))
    return measure(winner.padding, runs, [winner.step])[0]
