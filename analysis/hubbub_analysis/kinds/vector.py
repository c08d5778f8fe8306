"""Vectors: their mean."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hubbub.core.fields import Fields, decimal
from hubbub.core.mechanisms import SHARED
from hubbub.core.metrics.vector import MAX_LENGTH, MIN_CLIP, VectorMetric
from hubbub_analysis._statistics.tails import SIDES, critical_score
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Interval
from hubbub_analysis.kinds.base import ComparedFigures, Design, Forecast, Json, Kind, Truth
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Vector
from hubbub_analysis.value_formats import NUMBERS
from hubbub_analysis.variables import Variable


class VectorKind(Kind[VectorMetric, Vector]):
    title = "Vector"
    value_format = NUMBERS
    schema_keys = ("length", "clip")
    needs_secure = (
        "randomized on each device, its noise would drown the mean of any crowd that an app has"
    )

    def read(self, fields: Fields) -> Json:
        length = fields.integer("length", 1, MAX_LENGTH)
        return {"length": length, "clip": decimal(fields.number("clip", MIN_CLIP))}

    def design(self, keys: Json, odds: Fraction) -> Design:
        """No local mechanism carries a vector, so this serves only for drafts."""
        return Design({"mechanism": {"name": SHARED, "sigma": "1", "chunk_length": 1}}, math.inf, 0)

    def names(self, metric: VectorMetric) -> Sequence[str]:
        return [str(at) for at in range(metric.length)]

    def forecast(self, metric: VectorMetric, uploads: int, reports: float) -> Forecast:
        """Randomized on devices, it would tell nothing."""
        return Forecast(metric.clip, is_share=False)

    def span(self, metric: VectorMetric) -> float:
        return 2 * metric.clip

    def shape(self, metric: VectorMetric) -> Callable[..., Vector]:
        return partial(Vector, clip=metric.clip)

    def estimate(self, sample: Sample[VectorMetric], answers: Sequence[Vector]) -> None:
        clip, (mean, bounds) = sample.metric.clip, _mean(sample)
        columns = np.clip([mean, *bounds(critical_score(sample.confidence))], -clip, clip)
        for answer, rows in zip(answers, columns.swapaxes(0, 1).tolist(), strict=True):
            answer.vector = list(map(Interval, *rows))

    def compared(self, sample: Sample[VectorMetric]) -> list[ComparedFigures]:
        names, (mean, bounds) = self.names(sample.metric), _mean(sample)
        names = [name for name in names if name in (sample.items or (name,))]
        at, span = list(map(int, names)), self.span(sample.metric)
        return [
            ComparedFigures(names, mean[0, at], lambda critical: bounds(critical)[:, 0, at], span)
        ]

    def true_figures(self, metric: VectorMetric, held: Iterable[list[float] | None]) -> Truth:
        total, devices = np.zeros(metric.length), 0
        for vector in held:
            total, devices = total + metric.clipped(vector), devices + 1
        return {("vector", str(at)): mean for at, mean in enumerate((total / devices).tolist())}

    def variables(self, metric: VectorMetric, answer: Vector) -> list[Variable]:
        """Return none, because a mean vector says too little about any one device."""
        return []

    def probes(self, metric: VectorMetric) -> tuple[object, object, object]:
        even = metric.clip / math.sqrt(metric.length)
        return [even] * metric.length, [-even] * metric.length, [1e300] * metric.length

    def example(self, metric: VectorMetric) -> object:
        return [0.0] * metric.length


def _mean(sample: Sample[VectorMetric]) -> tuple[Floats, Callable[[float], Floats]]:
    """[group, coordinate]: the mean, and its bounds at a normal score.

    Sums hide how devices differ. Where that matters, as when some reports were dropped or in a
    comparison, a coordinate is taken to vary as much as the clip allows.
    """
    groups, clip, half_range = sample.groups, sample.metric.clip, sample.metric.half_range
    uploads = sample.stack(lambda each: each.uploads * (each.reports > 0))
    weights = uploads / groups.spread(groups.sum(uploads))
    reports = np.maximum(sample.stack(lambda each: each.reports), 1)
    mean = groups.sum(weights * (sample.stack(lambda each: each.shares) / half_range - 1))
    added = sample.stack(lambda each: each.noise.added_variance(each.batches))
    rounding = 1 / 4  # of a level, squared, at most
    each_report = (added / reports + rounding) / half_range**2 + sample.stack(lambda s: s.unsampled)
    all_uploads = groups.sum(sample.stack(lambda each: each.uploads))
    variance = groups.sum(weights**2 * each_report / reports) + 1 / sample.devices(all_uploads)
    # Uploads of a stratum that has no report could have any vector.
    unreported = 1 - groups.sum(uploads) / all_uploads

    def bounds(critical: float) -> Floats:
        start = np.clip(mean, -1, 1) + SIDES * critical * np.sqrt(variance)
        return np.asarray(clip * (start + unreported * (SIDES - start)))

    return clip * np.clip(mean, -1, 1), bounds
