"""Sets: for each item, the share of devices that used it."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis._statistics.items import interval, largest_first
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Asked, Design, Estimate, Json, Part
from hubbub_analysis.kinds.listed import ListedKind, read_items, symbol_shares

_ASSUMED_ITEMS = 2  # sets are sparse; the best parameters barely move with the true shares
_MANY_AT_CAP = 0.1


def _is_capped(metric: SetMetric) -> bool:
    return metric.max_items < len(metric.items)


class SetKind(ListedKind[SetMetric]):
    schema_keys = ("items", "max_items", "other")

    def read(self, fields: Fields) -> Json:
        keys = read_items(fields)
        count = len(keys["items"])
        return keys | {"max_items": fields.integer("max_items", 1, count, default=count)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        count, cap = len(keys["items"]), keys["max_items"]
        share = min(min(cap, _ASSUMED_ITEMS) / count, 0.3)
        mechanism, variance = best_subset(count + cap, cap, odds, share)
        return Design({"mechanism": mechanism}, variance, share * (1 - share))

    def names(self, metric: SetMetric) -> Sequence[str]:
        return metric.items

    def held_names(self, metric: SetMetric, held: frozenset[str] | None) -> Sequence[str]:
        return tuple(held or ())

    def incomparable(self, metrics: Sequence[SetMetric]) -> str | None:
        if len({metric.max_items if _is_capped(metric) else None for metric in metrics}) < 2:
            return None
        return "The releases differ in max_items. A lower cap lowers shares with no change in use."

    def withheld(self, metric: SetMetric) -> Json:
        return {"items": [], "at_cap": None} if _is_capped(metric) else {"items": []}

    def estimate(self, parts: Sequence[Part[SetMetric]], asked: Asked) -> Estimate:
        listing = self.listing(parts)
        estimate = self.items(listing, np.clip(listing.shares.unbiased, 0, 1), asked)
        estimate.keys["items"] = largest_first(estimate.keys["items"])
        capped = [part for part in parts if _is_capped(part.metric)]
        if not capped:
            return estimate
        estimate.keys["at_cap"] = None
        if sum(part.reports for part in capped) < max(asked.min_crowd, 1):
            return estimate
        # The first dummy is held exactly when a set is below its cap.
        below = symbol_shares(capped, [[len(part.metric.items)] for part in capped])
        low, high = below.bounds(critical_score(asked.confidence))
        at_cap = interval(1 - below.unbiased[0], 1 - high[0], 1 - low[0])
        estimate.keys["at_cap"] = at_cap
        if at_cap["value"] > _MANY_AT_CAP and at_cap["low"] > _MANY_AT_CAP / 5:
            estimate.warnings.append(
                f"{at_cap['low']:.0%} to {at_cap['high']:.0%} of devices are at the max_items "
                "cap. Larger sets are cut, so the shares understate use. Raise max_items."
            )
        return estimate
