"""What the types with a list of items share: each item is one symbol."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from hubbub.core.fields import MAX_ITEMS, Fields
from hubbub.core.metrics.base import OTHER, Metric
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.simplex import shown_shares
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._statistics.token_rates import expected_rates
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Interval
from hubbub_analysis.kinds.base import LIKELY, ComparedFigures, Forecast, Json, Kind, Truth
from hubbub_analysis.listing import ItemShares, intervals, list_items, warn_if_forged
from hubbub_analysis.sample import M, Sample
from hubbub_analysis.shapes import Distribution, Itemized, Ranking, Share, Table

S = TypeVar("S", bound=Share | Ranking | Distribution | Table)
UNRECORDED = ("unrecorded", "unrecorded")
_TYPICAL_SHARE = 0.25


def read_items(fields: Fields) -> Json:
    """Return the lock's `items` and `other` for a set or a choice. "other" becomes an item."""
    items = list(fields.items("items"))
    if not fields.boolean("other"):
        return {"items": items}
    if OTHER not in items and len(items) == MAX_ITEMS:
        raise fields.error("items", f"leaves no room for {OTHER!r}. Remove one.")
    return {"items": items if OTHER in items else [*items, OTHER], "other": True}


def unlisted(metric: Metric) -> object:
    """Return a value that the metric takes but does not list, or None if it takes none."""
    text = "unlisted"
    while text in metric.items:
        text += "!"
    try:
        metric.hold(text)
    except ValueError:
        return None
    return text


def listing_of(sample: Sample[Any], only: Sequence[str] | None = None) -> ItemShares:
    """Estimate the items of all the plans, or `only` some, in the newest plan's order."""
    lists = [each.metric.items for each in sample.strata]
    names = list(dict.fromkeys(name for items in dict.fromkeys(lists[::-1]) for name in items))
    if only is not None:
        names = list(filter(set(only).__contains__, names))
    symbols = {}
    for items in set(lists):
        symbol_of = {name: at for at, name in enumerate(items)}
        symbols[items] = np.array([symbol_of.get(name, -1) for name in names], dtype=np.int64)
    return ItemShares(names, Shares.of(sample, [symbols[items] for items in lists]))


def estimate_overlapping(sample: Sample[Any], answers: Sequence[Itemized]) -> None:
    """Fill in the answers' items, where a device may hold any number of them."""
    listing = listing_of(sample, sample.items)
    warn_if_forged(answers, listing.shares)
    list_items(sample, answers, listing, np.clip(listing.shares.unbiased, 0, 1))


def estimate_exclusive(
    sample: Sample[Any], answers: Sequence[Itemized]
) -> tuple[Floats, list[Interval]]:
    """Fill in the answers' items, where a device holds at most one of them.

    Return the shares displayed, as [group, item], and each group's share that holds no item.
    """
    listing = listing_of(sample)
    every = [listing.shares]
    if sample.metric.alphabet.blanks:
        every.append(Shares.of(sample, [np.array([len(s.metric.items)]) for s in sample.strata]))
    warn_if_forged(answers, *every)
    uploads = sample.groups.sum(sample.stack(lambda each: each.uploads))
    columns = [
        np.broadcast_arrays(
            each.unbiased, each.std_error, (each.reports > 0) * each.uploads / uploads
        )
        for each in every
    ]
    shown = shown_shares(*map(np.hstack, zip(*columns, strict=True)))
    shown, none = np.hsplit(shown, [len(listing.names)])
    asked = np.flatnonzero([name in (sample.items or (name,)) for name in listing.names])
    some = listing if sample.items is None else listing.take(asked)
    list_items(sample, answers, some, shown[:, asked])
    if not none.size:
        return shown, [Interval(0.0, 0.0, 0.0) for _ in answers]
    return shown, intervals(none, *every[1].bounds(critical_score(sample.confidence)))


def true_shares(devices: Iterable[Iterable[tuple[str, str]]]) -> Truth:
    """Return each figure's share of `devices`, given the figures that each counts towards."""
    holders, count = Counter[tuple[str, str]](), 0
    for figures in devices:
        count += 1
        for figure in figures:
            holders[figure] += 1
    return {figure: held / count for figure, held in holders.items()}


class ListedKind(Kind[M, S]):
    """A type whose answer has a share for each item that the plan lists."""

    def forecast(self, metric: Any, uploads: int, reports: float) -> Forecast:
        held, other = own = (expected_rates if metric.followed else rates)(metric.mechanism)

        def std_error(share: float) -> float:
            sampling = share * (1 - share) * (1 - reports / uploads)
            return math.sqrt((own.variance(share) + sampling) / reports)

        # The smallest share whose joint lower bound is likely to clear 0.
        critical = critical_score(0.95, len(self.names(metric)))
        jump = 1 / (reports * (held - other))
        clear = critical * std_error(0) + jump * (0.5 + (critical**2 - 1) / 6 * (1 - 2 * other))
        smallest = min(clear + LIKELY * std_error(min(clear, 1)), 1)
        margin = critical_score(0.95) * std_error(_TYPICAL_SHARE) + jump / 2
        return Forecast(min(margin, 1), smallest_share=smallest, std_error=std_error)

    def compared(self, sample: Sample[M]) -> list[ComparedFigures]:
        listing = listing_of(sample, sample.items)
        crowded = listing.take(np.flatnonzero(listing.crowded(sample)[0]))
        shares = crowded.shares
        return [
            ComparedFigures(crowded.names, shares.unbiased[0], lambda z: shares.bounds(z)[:, 0])
        ]

    def true_figures(self, metric: M, held: Iterable[Any]) -> Truth:
        shares = true_shares(self.held_figures(metric, value) for value in held)
        return {("item", name): 0.0 for name in metric.items} | shares

    def held_figures(self, metric: M, held: Any) -> Iterable[tuple[str, str]]:
        """Return the figures towards which a device with this `held` value counts."""
        return [UNRECORDED if held is None else ("item", held)]
