"""Histograms: how a number is distributed, and its quantiles."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise

import numpy as np

from hubbub.core.fields import Fields, decimal
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub_analysis._statistics.quantiles import (
    QUANTILES,
    compared_quantiles,
    estimate_quantiles,
    shares_below,
)
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.figures import Quantiles
from hubbub_analysis.kinds.base import ComparedFigures, Design, Json, Truth
from hubbub_analysis.kinds.choice import design_choice
from hubbub_analysis.kinds.listed import UNRECORDED, ListedKind, estimate_exclusive
from hubbub_analysis.kinds.number import FAR, read_combining
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Distribution
from hubbub_analysis.value_formats import NUMBER
from hubbub_analysis.variables import Variable

_COMPARED = ("median", "p90")


class HistogramKind(ListedKind[HistogramMetric, Distribution]):
    title = "Distribution"
    value_format = NUMBER
    schema_keys = ("buckets", "combine", "default")

    def read(self, fields: Fields) -> Json:
        buckets = [decimal(edge) for edge in fields.rising_numbers("buckets")]
        return {"buckets": buckets, **read_combining(fields)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        return design_choice(len(keys["buckets"]) + 1 + ("default" not in keys), odds)

    def shape(self, metric: HistogramMetric) -> Callable[..., Distribution]:
        return partial(Distribution, edges=list(metric.buckets))

    def estimate(self, sample: Sample[HistogramMetric], answers: Sequence[Distribution]) -> None:
        shown, unrecorded = estimate_exclusive(sample, answers)
        below = shares_below(sample, critical_score(sample.confidence))
        edges = np.array(sample.metric.buckets)
        found = (estimate_quantiles(edges, below, shown, each) for each in QUANTILES.values())
        for answer, none, *quantiles in zip(answers, unrecorded, *found, strict=True):
            answer.unrecorded, answer.quantiles = none, Quantiles(*quantiles)
            if quantiles[0].value is None:
                answer.reason = "nobody_recorded"

    def compared(self, sample: Sample[HistogramMetric]) -> list[ComparedFigures]:
        at = partial(compared_quantiles, sample, [QUANTILES[name] for name in _COMPARED])
        quantiles = ComparedFigures(
            _COMPARED, at(1.0)[0], lambda critical: at(critical)[1:], np.inf
        )
        return [*super().compared(sample), quantiles]

    def true_figures(self, metric: HistogramMetric, held: Iterable[list[float] | None]) -> Truth:
        every = np.fromiter((np.nan if n is None else n for n in map(metric.number, held)), float)
        numbers = every[~np.isnan(every)]
        buckets = np.bincount(np.searchsorted(metric.buckets, numbers), minlength=len(metric.items))
        shares = zip(metric.items, (buckets / len(every)).tolist(), strict=True)
        figures = {("item", name): share for name, share in shares}
        for name, quantile in QUANTILES.items() if numbers.size else ():
            figures["quantile", name] = float(np.quantile(numbers, quantile, method="inverted_cdf"))
        return figures | {UNRECORDED: 1 - len(numbers) / len(every)}

    def variables(self, metric: HistogramMetric, answer: Distribution) -> list[Variable]:
        values = metric.part_values(None)
        written = (*_bucket_middles(answer.edges), None)
        return [Variable(metric.name, values, written[: len(values)])]

    def probes(self, metric: HistogramMetric) -> tuple[object, object, object]:
        return metric.buckets[0], metric.buckets[-1] + 1, -FAR


def _bucket_middles(edges: Sequence[float]) -> list[float]:
    """Return the middle of each bucket. The first bucket is taken to start at 0 if its edge is
    positive, and the last to be as wide as the one before it.
    """
    bounds = [min(edges[0], 0), *edges]
    bounds.append(edges[-1] + (bounds[-1] - bounds[-2] or 1))
    return [(low + high) / 2 for low, high in pairwise(bounds)]
