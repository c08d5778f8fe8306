"""Choosing a set's `max_items` from real sets.

A lower cap means less noise, but cutting larger sets understates every share. Both parts of the
error follow exactly from the sets, so no cap has to be simulated.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import cast

import numpy as np

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis.arrays import Floats
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.noise import Noise
from hubbub_analysis.trust_modes import trust_mode_of

Sets = Iterable[Collection[str] | None]  # each upload's held value
USUAL_CAP = 8  # for a long list, until real sets show a better one
_STEPS = 200  # enough to try every cap up to 40, and beyond that steps of a few percent


class HeldSets:
    """How many sets of each size hold each item."""

    def __init__(self, metric: SetMetric, held: Sets) -> None:
        self.metric, self.cap = metric, metric.max_items
        self._sizes = Counter[int]()
        holders = Counter[tuple[int, int]]()
        for items in held:
            self._sizes[len(items or ())] += 1
            for item in items or ():
                holders[metric.symbol_of[item], len(items or ())] += 1
        table = np.array([(*key, count) for key, count in holders.items()], np.intp).reshape(-1, 3)
        self._symbols, self._set_sizes, self._holders = table.T
        self.count, self.largest = self._sizes.total(), max(self._sizes)

    def kept(self, cap: int, power: int = 1) -> Floats:
        """Return for each item the mean probability, to that `power`, that a cut set has it.

        A set of s items keeps each with probability min(cap / s, 1).
        """
        chances = self._holders * np.minimum(cap / self._set_sizes, 1) ** power
        return np.bincount(self._symbols, chances, len(self.metric.items)) / self.count

    def cut_truth(self) -> dict[str, float]:
        """Return each item's true share after sets are cut to the metric's own cap."""
        return dict(zip(self.metric.items, self.kept(self.cap).tolist(), strict=True))

    def share_cut(self) -> float:
        """Return the share of the sets that exceed the metric's cap."""
        return sum(sets for size, sets in self._sizes.items() if size > self.cap) / self.count


def held_sets(metric: Metric, read: Callable[[], Sets]) -> HeldSets | None:
    """Summarize the sets that `read` gives, or return None if the metric has no cap to choose."""
    has_cap = "max_items" in metric.keys and metric.sent
    return HeldSets(cast(SetMetric, metric), read()) if has_cap else None


def cap_errors(sets: HeldSets, drawn: float = 1.0, batches: int = 1) -> dict[int, float]:
    """Return, for each `max_items` tried, the expected RMSE of shares against the uncut truth.

    The metric keeps its privacy loss, its chance of being `drawn` and, in secure mode, its
    `batches`. The plan's own cap is among those tried. A device that keeps an item with chance c
    adds the mechanism's noise, c (1 - c) for the cut, and (1 - drawn) (c - share) ** 2 for the
    sampling.
    """
    largest = max(sets.largest, 1)
    truth = sets.kept(largest)
    caps = {sets.cap, *np.geomspace(1, largest, _STEPS).round().astype(int).tolist()}
    errors = {}
    for cap in sorted(caps):
        share, squares = sets.kept(cap), sets.kept(cap, power=2)
        noise = _noise_with_cap(sets.metric, cap)
        if_not_held, if_held = noise.share_cumulants()[0]
        each = if_not_held + share * (if_held - if_not_held) + share - squares
        variance = (each + (1 - drawn) * (squares - share**2)) / (drawn * sets.count)
        variance += batches * noise.batch_variance / sets.count**2
        errors[cap] = float(np.sqrt(np.mean(variance + (truth - share) ** 2)))
    return errors


def best_cap(errors: dict[int, float]) -> int:
    """Return the `max_items` that has the least error in the result of `cap_errors`."""
    return min(errors, key=errors.__getitem__)


def _noise_with_cap(metric: SetMetric, cap: int) -> Noise:
    if cap == metric.max_items and not metric.followed:
        return noise_of(metric.mechanism)
    return trust_mode_of(metric).noise_with_cap(cap)
