"""Histograms: how a number is distributed, and its quantiles."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from hubbub.core.fields import Fields
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub_analysis._statistics.quantiles import quantiles
from hubbub_analysis.kinds.base import Asked, Design, Estimate, Json, Part
from hubbub_analysis.kinds.choice import design_choice, estimate_choice
from hubbub_analysis.kinds.listed import ListedKind
from hubbub_analysis.kinds.number import decimal, read_combining


@lru_cache(maxsize=256)
def _bucket_names(metric: HistogramMetric) -> tuple[str, ...]:
    edges = [decimal(edge) for edge in metric.buckets]
    between = (f"{low} to {high}" for low, high in pairwise(edges))
    return (f"up to {edges[0]}", *between, f"over {edges[-1]}")


class HistogramKind(ListedKind[HistogramMetric]):
    schema_keys = ("buckets", "combine", "default")

    def read(self, fields: Fields) -> Json:
        buckets = [decimal(edge) for edge in fields.rising_numbers("buckets")]
        return {"buckets": buckets, **read_combining(fields)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        return design_choice(len(keys["buckets"]) + 1 + ("default" not in keys), odds)

    def names(self, metric: HistogramMetric) -> Sequence[str]:
        return _bucket_names(metric)

    def held_names(self, metric: HistogramMetric, held: list[float] | None) -> Sequence[str]:
        symbol = metric.symbol(held)
        return self.names(metric)[symbol : symbol + 1]

    def withheld(self, metric: HistogramMetric) -> Json:
        return {"items": [], "unrecorded": None, "quantiles": None}

    def estimate(self, parts: Sequence[Part[HistogramMetric]], asked: Asked) -> Estimate:
        estimate, shown = estimate_choice(self, parts, asked)
        estimate.keys["quantiles"] = quantiles(parts, shown, asked.confidence)
        return estimate
