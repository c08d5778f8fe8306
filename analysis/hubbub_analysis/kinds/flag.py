"""Flags: the share of devices on which something happened."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.flag import FlagMetric
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis.kinds.base import Asked, Design, Estimate, Json, Part
from hubbub_analysis.kinds.listed import ListedKind

_ASSUMED_SHARE = 0.2


class FlagKind(ListedKind[FlagMetric]):
    def read(self, fields: Fields) -> Json:
        return {}

    def design(self, keys: Json, odds: Fraction) -> Design:
        mechanism, variance = best_subset(2, 1, odds, _ASSUMED_SHARE)
        return Design({"mechanism": mechanism}, variance, _ASSUMED_SHARE * (1 - _ASSUMED_SHARE))

    def names(self, metric: FlagMetric) -> Sequence[str]:
        return metric.items

    def held_names(self, metric: FlagMetric, held: bool | None) -> Sequence[str]:
        return metric.items if held else ()

    def estimate(self, parts: Sequence[Part[FlagMetric]], asked: Asked) -> Estimate:
        listing = self.listing(parts)
        return self.items(listing, np.clip(listing.shares.unbiased, 0, 1), asked)
