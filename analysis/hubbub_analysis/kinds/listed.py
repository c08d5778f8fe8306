"""What the types with a list of items share: each item is one symbol of a subset mechanism."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hubbub.core.fields import MAX_ITEMS, Fields
from hubbub.core.metrics.base import OTHER
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub.core.metrics.flag import FlagMetric
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis._statistics.items import honesty_warnings, item_rows
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.subsets import rates, tally_subsets
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import (
    Asked,
    Counts,
    Estimate,
    Figures,
    Floats,
    Forecast,
    Json,
    Kind,
    Part,
    Reports,
)

L = TypeVar("L", SetMetric, ChoiceMetric, FlagMetric, HistogramMetric)
_LIKELY = 0.84  # the normal score of an 80% chance
_TYPICAL_SHARE = 0.25


class Listing(NamedTuple):
    """The items that have a report, newest plan's order first, and their shares."""

    names: list[str]
    shares: Shares


def read_items(fields: Fields) -> Json:
    """`items` and `other` of a set or a choice. With `other`, that is an item too."""
    items = list(fields.items("items"))
    if not fields.boolean("other"):
        return {"items": items}
    if OTHER not in items and len(items) == MAX_ITEMS:
        raise fields.error("items", f"leaves no room for {OTHER!r}. Remove one.")
    return {"items": items if OTHER in items else [*items, OTHER], "other": True}


def symbol_shares(parts: Sequence[Part[L]], symbols: Sequence[Sequence[int]]) -> Shares:
    """Shares of items whose symbol under each part's plan is symbols[part][item]; -1 for none."""
    at = np.array(symbols, dtype=np.intp)
    listed = at >= 0
    uploads, reports = np.array([(part.uploads, part.reports) for part in parts]).T[:, :, None]
    held, other = np.array([rates(part.metric.mechanism) for part in parts]).T[:, :, None]
    hits = np.array([part.counts[at[row]] for row, part in enumerate(parts)], dtype=float)
    spread = np.ones(at.shape)
    return Shares(uploads * listed, reports * listed, hits * listed, held * spread, other * spread)


class ListedKind(Kind[L]):
    def tally_length(self, metric: L) -> int:
        return metric.mechanism.symbols

    def tally(self, metric: L, reports: Reports) -> Counts:
        return tally_subsets(metric.mechanism, reports)

    def listing(self, parts: Sequence[Part[L]]) -> Listing:
        heard = (part for part in reversed(parts) if part.reports)
        names = list(dict.fromkeys(name for part in heard for name in self.names(part.metric)))
        symbols = []
        for part in parts:
            symbol_of = {name: at for at, name in enumerate(self.names(part.metric))}
            symbols.append([symbol_of.get(name, -1) for name in names])
        return Listing(names, symbol_shares(parts, symbols))

    def _wanted(self, listing: Listing, asked: Asked) -> list[int]:
        """The positions of the items that are asked for and have a large enough crowd."""
        crowded = np.flatnonzero(listing.shares.plan_reports.sum(axis=0) >= asked.min_crowd)
        if asked.items is None:
            return list(crowded.tolist())
        return [at for at in crowded.tolist() if listing.names[at] in asked.items]

    def items(self, listing: Listing, shown: Floats, asked: Asked) -> Estimate:
        """`items`, in the listing's order, with what must be said about them."""
        wanted = self._wanted(listing, asked)
        names, shares = [listing.names[at] for at in wanted], listing.shares.take(wanted)
        rows = item_rows(names, shares, shown[wanted], asked.confidence, asked.items is None)
        warnings = honesty_warnings(listing.shares)
        if (listing.shares.plan_uploads == 0).any():
            warnings.append(
                "Some items are not in every release. Each share is of the uploads whose release "
                "lists the item."
            )
        reports = listing.shares.plan_reports.sum(axis=0)
        if small := int((reports < asked.min_crowd).sum()):
            warnings.append(
                f"Items whose releases have fewer than {asked.min_crowd:,} reports are left out: "
                f"{small:,} here."
            )
        if set(asked.items or ()) - set(listing.names):
            warnings.append("An item that was asked for is in none of the releases selected.")
        return Estimate({"items": rows}, warnings)

    def figures(self, parts: Sequence[Part[L]], asked: Asked) -> Figures:
        listing = self.listing(parts)
        wanted = self._wanted(listing, asked)
        shares = listing.shares.take(wanted)
        low, high = shares.bounds(critical_score(asked.confidence))
        return Figures([listing.names[at] for at in wanted], shares.unbiased, low, high)

    def forecast(self, metric: L, uploads: int, reports: float) -> Forecast:
        held, other = own = rates(metric.mechanism)

        def std_error(share: float) -> float:
            sampling = share * (1 - share) * (1 - reports / uploads)
            return math.sqrt((own.variance(share) + sampling) / reports)

        # The smallest share whose joint lower bound is likely to clear 0.
        critical = critical_score(0.95, len(self.names(metric)))
        jump = 1 / (reports * (held - other))
        clear = critical * std_error(0) + jump * (0.5 + (critical**2 - 1) / 6 * (1 - 2 * other))
        smallest = min(clear + _LIKELY * std_error(min(clear, 1)), 1)
        margin = critical_score(0.95) * std_error(_TYPICAL_SHARE) + jump / 2
        return Forecast(min(margin, 1), smallest_share=smallest)

    @abstractmethod
    def held_names(self, metric: L, held: Any) -> Sequence[str]:
        """The items that a device with this held value truly has."""

    def truth(self, metric: L, held: Sequence[Any]) -> dict[str, float]:
        holders = dict.fromkeys(self.names(metric), 0)
        for value in held:
            for name in self.held_names(metric, value):
                holders[name] += 1
        return {name: count / len(held) for name, count in holders.items()}
