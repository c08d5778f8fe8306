"""The subset mechanism as the server sees it: its rates and its best parameters."""

from fractions import Fraction
from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from hubbub.core.subset import Subset
from hubbub_analysis.arrays import Floats

# The best threshold is near log2(odds) at most, and the best subsets seldom share more than that.
_MAX_THRESHOLD = 40
_MAX_OVERLAP = 160


class Rates(NamedTuple):
    """The chance that a symbol is in a report, if the device holds it and if it does not."""

    held: float
    other: float

    def variance(self, share: float) -> float:
        """Return n times the variance of an estimated `share`, when all n devices report."""
        noise = share * self.held * (1 - self.held) + (1 - share) * self.other * (1 - self.other)
        return noise / (self.held - self.other) ** 2


def _mass(symbols: int, members: int, size: int, threshold: int, odds: Fraction) -> Fraction:
    """The total weight of all subsets: 1 each, and `odds` where `threshold` members are shared."""
    every = comb(symbols, size)
    below = sum(
        comb(members, shared) * comb(symbols - members, size - shared)
        for shared in range(min(threshold, size + 1))
    )
    return below + odds * (every - below)


def exact_rates(mechanism: Subset) -> tuple[Fraction, Fraction]:
    """Return a mechanism's `Rates` as exact fractions.

    Each is the total weight of the subsets that contain a given symbol, over that of all subsets.
    """
    sizes = mechanism.symbols, mechanism.members, mechanism.size, mechanism.threshold
    return _exact_rates(*sizes, mechanism.odds)


@lru_cache(maxsize=8192)  # by value, as the plans of many releases have the same
def _exact_rates(
    symbols: int, members: int, size: int, threshold: int, ratio: tuple[int, int]
) -> tuple[Fraction, Fraction]:
    """Fix one symbol as reported, and weigh the ways to fill the other places."""
    odds = Fraction(*ratio)
    total = _mass(symbols, members, size, threshold, odds)
    return (
        _mass(symbols - 1, members - 1, size - 1, threshold - 1, odds) / total,
        _mass(symbols - 1, members, size - 1, threshold, odds) / total,
    )


@lru_cache(maxsize=8192)
def rates(mechanism: Subset) -> Rates:
    """Return the probabilities that a report has a symbol that is held, and one that is not."""
    held, other = exact_rates(mechanism)
    return Rates(float(held), float(other))


def _at_least(symbols: int, members: int, sizes: Floats) -> Floats:
    """[i, t]: the chance that a uniform subset of sizes[i] symbols shares at least t members."""

    def log_comb(among: Floats | int, count: Floats) -> Floats:
        # gammaln is infinite at 0, -1, ..., which makes an impossible count's logarithm -inf.
        logs: Floats = gammaln(among + 1) - gammaln(count + 1) - gammaln(among - count + 1)
        return logs

    shared = np.arange(min(members, _MAX_OVERLAP) + 2.0)
    size = sizes[:, None]
    chances = np.exp(
        log_comb(members, shared)
        + log_comb(symbols - members, size - shared)
        - log_comb(symbols, size)
    )
    return np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]


@lru_cache(maxsize=256)
def _candidates(symbols: int, members: int) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Sizes and thresholds worth trying, with each pair's chance of meeting the threshold:
    outright, given that a held symbol is drawn, and given that another is.
    """
    largest = min(symbols - 1, _MAX_THRESHOLD * symbols // members)
    # Every small size, then steps of 2%, across which the variance is flat.
    sizes = np.unique(np.round(np.geomspace(1, largest, int(50 * np.log(largest)) + 2)))
    thresholds = np.arange(1, min(members, _MAX_THRESHOLD) + 1)
    size, threshold = np.meshgrid(sizes, thresholds.astype(float), indexing="ij")
    usable = (threshold <= size) & (threshold > size + members - symbols)
    return (
        size[usable],
        threshold[usable],
        _at_least(symbols, members, sizes)[:, thresholds][usable],
        _at_least(symbols - 1, members - 1, sizes - 1)[:, thresholds - 1][usable],
        _at_least(symbols - 1, members, sizes - 1)[:, thresholds][usable],
    )


def best_subset(
    symbols: int, members: int, odds: Fraction, share: float
) -> tuple[dict[str, object], float]:
    """Return the lock's `mechanism` with the least variance at `share`, and n times that variance.

    A device holds `members` of the `symbols`. Sizes and thresholds are searched, by the formula of
    `Rates.variance`. With one member this is the subset selection of Ye and Barg, "Optimal Schemes
    for Discrete Distribution Estimation under Locally Differential Privacy" (2018).
    """
    size, threshold, outright, if_held, if_other = _candidates(symbols, members)
    bonus = float(odds - 1)
    scale = size / symbols / (1 + bonus * outright)
    held, other = scale * (1 + bonus * if_held), scale * (1 + bonus * if_other)
    noise = share * held * (1 - held) + (1 - share) * other * (1 - other)
    variance = noise / np.maximum(held - other, 1e-100) ** 2
    # The first of any near ties, so that the last bits of a float never decide a lock.
    best = int(np.argmax(variance <= variance.min() * (1 + 1e-6)))
    return subset_table(int(size[best]), int(threshold[best]), odds), float(variance[best])


def subset_table(size: int, threshold: int, odds: Fraction) -> dict[str, object]:
    """Return the `mechanism` table of a lock for these parameters."""
    odds_text = f"{odds.numerator}/{odds.denominator}"
    return {"name": "subset", "size": size, "threshold": threshold, "odds": odds_text}


def summed_share_variance(mechanism: Subset, items: int, share: float) -> float:
    """Return the variance that a report adds to the total `share` of several `items`.

    The device holds one symbol. A report that lacks it has `size` of the others, and a report that
    has it one fewer, so the number among the items is hypergeometric. The law of total variance
    joins the two cases. Since the size is fixed, a sum that includes the held symbol varies as the
    sum of the remaining symbols does.
    """
    held_rate, other_rate = rates(mechanism)
    others = mechanism.symbols - 1

    def without_held(count: int) -> float:
        part = count / others
        pairs = sum(
            chance * drawn * (others - drawn) / (others - 1)
            for chance, drawn in ((held_rate, mechanism.size - 1), (1 - held_rate, mechanism.size))
        )
        return part * (1 - part) * pairs + part**2 * held_rate * (1 - held_rate)

    inside, outside = without_held(mechanism.symbols - items), without_held(items)
    variance = share * inside + (1 - share) * outside
    return variance / (held_rate - other_rate) ** 2
