"""How the privacy loss of many periods adds up.

The bound is an epsilon that holds with a slack of `delta`. It does not decide what is sent.
"""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    Losses = list[tuple[float, float]]  # each a total privacy loss, and its chance

_SLACK = 1e-6  # the part of delta that pays for rounding, and for outcomes too rare to list
_MOST_PAIRS = 50_000
_GRID_CELLS = 2_000


def optimal_epsilon(epsilons: Mapping[float, int], delta: float) -> float:
    """Return the least epsilon at `delta` after `epsilons[e]` periods at each pure epsilon `e`.

    Randomized response is the worst pure mechanism: its loss is +e with odds exp(e) to 1, and
    otherwise -e. With L the sum of the periods' losses, epsilon holds at
    delta = E[max(0, 1 - exp(epsilon - L))]. The answer is exact for one epsilon and for few
    periods. Otherwise losses are rounded up to a grid, which can only overstate it.
    """
    if not 0 <= delta < 1:
        raise ValueError(f"delta must be at least 0 and below 1, like 1e-6, not {delta!r}")
    added = math.fsum(epsilon * periods for epsilon, periods in epsilons.items())
    if delta == 0 or added == 0:
        return added
    negligible = delta * _SLACK / 2 / sum(periods + 1 for periods in epsilons.values())
    losses = [(0.0, 1.0)]
    for epsilon, periods in epsilons.items():
        losses = _add(losses, _repeated(epsilon, periods, negligible))
    return min(added, _least_epsilon(losses, delta * (1 - _SLACK)) * (1 + 1e-12))


def _repeated(epsilon: float, periods: int, negligible: float) -> Losses:
    """The binomial losses of equal periods, without those whose chance is negligible."""
    all_truthful = math.lgamma(periods + 1) - periods * math.log1p(math.exp(-epsilon))
    losses = []
    for lies in range(periods + 1):
        orderings = math.lgamma(lies + 1) + math.lgamma(periods - lies + 1)
        chance = math.exp(all_truthful - orderings - lies * epsilon)
        if chance > negligible:
            losses.append(((periods - 2 * lies) * epsilon, chance))
    return losses


def _add(first: Losses, second: Losses) -> Losses:
    """The losses of two independent runs of periods together."""
    if len(first) == 1 or len(first) * len(second) <= _MOST_PAIRS:
        return [(a + b, chance * other) for a, chance in first for b, other in second]
    step = sum(max(part)[0] - min(part)[0] for part in (first, second)) / _GRID_CELLS
    cells, others = _on_grid(first, step), _on_grid(second, step).items()
    total: dict[int, float] = {}
    for cell, chance in cells.items():
        for shift, other in others:
            total[cell + shift] = total.get(cell + shift, 0.0) + chance * other
    return [(cell * step, chance) for cell, chance in total.items()]


def _on_grid(losses: Losses, step: float) -> dict[int, float]:
    cells: dict[int, float] = {}
    for loss, chance in losses:
        cell = math.ceil(loss / step)
        cells[cell] = cells.get(cell, 0.0) + chance
    return cells


def _least_epsilon(losses: Losses, delta: float) -> float:
    """Walk down from the largest loss. Between one loss and the next, the delta of an epsilon is
    `above - discounted * exp(epsilon - loss)`, which can be solved for epsilon.
    """
    falling = sorted((each for each in losses if each[0] > 0), reverse=True)
    above = discounted = 0.0
    for at, (loss, chance) in enumerate(falling):
        lower = falling[at + 1][0] if at + 1 < len(falling) else 0.0
        above += chance
        discounted += chance
        at_lower = discounted * math.exp(lower - loss)
        if above - at_lower > delta:
            return loss + math.log((above - delta) / discounted)
        discounted = at_lower
    return 0.0
