"""Joints: how devices divide among the combinations of some other metrics' answers."""

import math
from collections.abc import Mapping
from fractions import Fraction

from hubbub.core.fields import Fields
from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.joint import read_parts
from hubbub_analysis.kinds.base import Design, Json
from hubbub_analysis.kinds.choice import ChoiceKind, design_choice


class JointKind(ChoiceKind):
    schema_keys = ("of",)
    has_parts = True

    def read(self, fields: Fields) -> Json:
        if "sticky" in fields:
            raise fields.error("sticky", "a joint holds no value. Set this on its parts.")
        return {"of": list(fields.items("of"))}

    def link(self, fields: Fields, metric: Metric, metrics: Mapping[str, Metric]) -> Json:
        metric.parts = read_parts(fields, metrics, metric.period)
        return {"combinations": math.prod(len(part.values) for part in metric.parts)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        return design_choice(keys["combinations"], odds)
