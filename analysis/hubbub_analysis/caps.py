"""Choosing a set's `max_items` from real sets.

A lower cap means less noise, but cutting larger sets understates every share. Both parts of the
error follow exactly from the sets, so no cap has to be simulated.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, cast

import numpy as np

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis.arrays import Floats
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.noise import Noise
from hubbub_analysis.trust_modes import trust_mode_of

# Each upload's held value or, for a followed set, each period's list of what its check-ins covered.
Sets = Iterable[Any]
USUAL_CAP = 8  # for a long list, until real sets show a better one
_STEPS = 200  # enough to try every cap up to 40, and beyond that steps of a few percent


class HeldSets:
    """How many sets hold each item, by how it fares under a cap.

    A followed set arrives in groups, one for each check-in. Any other set is one group.
    """

    def __init__(self, metric: SetMetric, held: Sets) -> None:
        self.metric, self.cap = metric, metric.max_items
        self._sizes = Counter[int]()
        holders = Counter[tuple[int, int, int]]()
        for value in held:
            groups: Iterable[Collection[str]] = filter(None, value if metric.followed else [value])
            earlier = 0
            for group in groups:
                holders.update((metric.symbol_of[item], earlier, len(group)) for item in group)
                earlier += len(group)
            self._sizes[earlier] += 1
        table = np.array([(*key, count) for key, count in holders.items()], np.intp).reshape(-1, 4)
        self._symbols, self._earlier_items, self._group_sizes, self._holders = table.T
        self.count, self.largest = self._sizes.total(), max(self._sizes)

    def kept(self, cap: int, power: int = 1) -> Floats:
        """Return for each item the mean probability, to that `power`, that a cut set has it.

        A group's items come in a random order. So after e earlier items, each of a group of s is
        kept with probability (cap - e) / s, or with 0 or 1 if that is out of range.
        """
        kept = np.clip((cap - self._earlier_items) / self._group_sizes, 0, 1)
        chances = self._holders * kept**power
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
