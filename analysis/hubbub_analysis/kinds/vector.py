"""Vectors: their mean."""

import math
from collections.abc import Sequence
from fractions import Fraction

from hubbub.core.fields import Fields, decimal
from hubbub.core.mechanisms import SHARED
from hubbub.core.metrics.vector import MAX_LENGTH, MIN_CLIP, VectorMetric
from hubbub_analysis.kinds.base import Design, Json, Kind


class VectorKind(Kind[VectorMetric]):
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

    def span(self, metric: VectorMetric) -> float:
        return 2 * metric.clip
