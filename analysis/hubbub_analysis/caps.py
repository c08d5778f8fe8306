"""Choosing a set's `max_items` from real sets.

A lower cap means less noise, but cutting larger sets understates every share. Both parts of the
error follow exactly from the sets, so no cap has to be simulated.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.set import SetMetric
from hubbub.core.subset import Subset
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis.arrays import Floats
from hubbub_analysis.planner import chance_drawn, metric_with_odds
from hubbub_analysis.schema import MetricSchema

Sets = Sequence[frozenset[str] | None]  # each device-period's held value
_STEPS = 200  # enough to try every cap up to 40, and beyond that steps of a few percent


class HeldSets:
    """Who holds what, as one entry for each item of each set."""

    def __init__(self, metric: SetMetric, held: Sets) -> None:
        sizes = np.array([len(items or ()) for items in held])
        symbols = [metric.symbol_of[item] for items in held for item in items or ()]
        self._symbols = np.array(symbols, dtype=np.intp)
        self._set_sizes = np.repeat(sizes, sizes)
        self._items, self._devices = len(metric.items), len(held)
        self.largest = int(sizes.max())

    def kept(self, cap: int, power: int = 1) -> Floats:
        """For each item, the mean over devices of its chance of being in the cut set."""
        chances = np.minimum(cap / self._set_sizes, 1) ** power
        return np.bincount(self._symbols, chances, self._items) / self._devices


def cap_errors(plan: Plan, name: str, held: Sets) -> dict[int, float]:
    """By `max_items`, the expected RMSE of the unbiased shares against the uncut truth.

    The metric keeps its odds and its chance of being drawn. The plan's own cap is among those
    tried. A device that keeps an item with chance c adds the mechanism's noise, c (1 - c) for the
    cut, and, where it reports with chance s, (1 - s) (c - share) ** 2 for the sampling.
    """
    metric = plan.metrics[name]
    assert isinstance(metric, SetMetric)
    sets, drawn = HeldSets(metric, held), chance_drawn(plan, name)
    largest = max(sets.largest, 1)
    truth = sets.kept(largest)
    caps = {metric.max_items, *np.geomspace(1, largest, _STEPS).round().astype(int).tolist()}
    errors = {}
    for cap in sorted(caps):
        share, squares = sets.kept(cap), sets.kept(cap, power=2)
        own = rates(_mechanism(metric, cap))
        noise = own.variance(0) + share * (own.variance(1) - own.variance(0))
        variance = noise + share - squares + (1 - drawn) * (squares - share**2)
        errors[cap] = float(np.sqrt(np.mean(variance / (drawn * len(held)) + (truth - share) ** 2)))
    return errors


def best_cap(errors: dict[int, float]) -> int:
    """The `max_items` with the least of these `cap_errors`."""
    return min(errors, key=errors.__getitem__)


def _mechanism(metric: SetMetric, cap: int) -> Subset:
    if cap == metric.max_items:
        return metric.mechanism
    keys = {"items": list(metric.items), "max_items": cap}
    capped = MetricSchema(metric.name, metric.type, "", False, 1, keys)
    return cast(SetMetric, metric_with_odds(capped, metric.mechanism.odds)).mechanism
