"""Exact random draws, in integers, from one source: `below(n)` is uniform on range(n)."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Below = Callable[[int], int]


def distinct(count: int, among: int, below: Below) -> set[int]:
    """Return a uniform subset of range(among) with `count` members (Floyd's algorithm)."""
    chosen: set[int] = set()
    for top in range(among - count, among):
        pick = below(top + 1)
        chosen.add(top if pick in chosen else pick)
    return chosen


def weighted(weights: Sequence[int], total: int, below: Below) -> int:
    """Return an index, with chance weights[index] / total. The weights add up to `total`."""
    ticket = below(total)
    for index, weight in enumerate(weights):
        ticket -= weight
        if ticket < 0:
            return index
    raise ValueError("the weights add up to less than their total")


def systematic(tickets: Sequence[int], count: int, below: Below) -> list[int]:
    """Return `count` distinct indexes in order, each with chance count * tickets[index] /
    sum(tickets).

    The tickets lie in a row, and `count` evenly spaced pointers land on it at a random offset.
    No index holds more tickets than the spacing, so none is hit twice.
    """
    if count == len(tickets):
        return list(range(count))
    spacing = sum(tickets) // count
    pointer = below(spacing)
    chosen = []
    for index, held in enumerate(tickets):
        pointer -= held
        if pointer < 0:
            chosen.append(index)
            pointer += spacing
    return chosen
