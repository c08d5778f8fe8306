"""Choices: how devices divide among the items."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub_analysis._statistics.items import honesty_warnings, interval, largest_first
from hubbub_analysis._statistics.simplex import shown_shares
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Asked, Design, Estimate, Floats, Json, Part
from hubbub_analysis.kinds.listed import ListedKind, read_items, symbol_shares

C = TypeVar("C", ChoiceMetric, HistogramMetric)


def design_choice(symbols: int, odds: Fraction) -> Design:
    share = 1 / symbols
    mechanism, variance = best_subset(symbols, 1, odds, share)
    return Design({"mechanism": mechanism}, variance, share * (1 - share))


def estimate_choice(
    kind: ListedKind[C], parts: Sequence[Part[C]], asked: Asked
) -> tuple[Estimate, Floats]:
    """`items` and `unrecorded`, for a type whose devices each hold exactly one symbol, and the
    share shown for every item.
    """
    listing = kind.listing(parts)
    items = listing.shares
    cover = items.uploads / sum(part.uploads for part in parts)
    dummies = [len(kind.names(part.metric)) for part in parts]
    if dummies[0] == parts[0].metric.mechanism.symbols:  # a default leaves nothing unrecorded
        shown = shown_shares(items.unbiased, items.std_error, cover)
        estimate = kind.items(listing, shown, asked)
        estimate.keys["unrecorded"] = interval(0, 0, 0)
        return estimate, shown
    unrecorded = symbol_shares(parts, [[dummy] for dummy in dummies])
    shown = shown_shares(
        np.append(items.unbiased, unrecorded.unbiased),
        np.append(items.std_error, unrecorded.std_error),
        np.append(cover, 1),
    )
    estimate = kind.items(listing, shown[:-1], asked)
    low, high = unrecorded.bounds(critical_score(asked.confidence))
    estimate.keys["unrecorded"] = interval(shown[-1], low[0], high[0])
    estimate.warnings = list(dict.fromkeys(honesty_warnings(unrecorded) + estimate.warnings))
    return estimate, shown[:-1]


class ChoiceKind(ListedKind[ChoiceMetric]):
    schema_keys = ("items", "other")

    def read(self, fields: Fields) -> Json:
        return read_items(fields)

    def design(self, keys: Json, odds: Fraction) -> Design:
        return design_choice(len(keys["items"]) + 1, odds)

    def names(self, metric: ChoiceMetric) -> Sequence[str]:
        return metric.items

    def held_names(self, metric: ChoiceMetric, held: str | None) -> Sequence[str]:
        return () if held is None else (held,)

    def withheld(self, metric: ChoiceMetric) -> Json:
        return {"items": [], "unrecorded": None}

    def estimate(self, parts: Sequence[Part[ChoiceMetric]], asked: Asked) -> Estimate:
        estimate, _ = estimate_choice(self, parts, asked)
        estimate.keys["items"] = largest_first(estimate.keys["items"])
        return estimate
