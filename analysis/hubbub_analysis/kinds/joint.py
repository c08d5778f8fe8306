"""Joints: how devices divide among the combinations of some other metrics' answers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.joint import JointMetric, read_parts
from hubbub_analysis._conditions import (
    add_contrasts,
    condition_names,
    estimate_conditions,
    named_conditions,
    ratios_of,
    sums,
)
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Part
from hubbub_analysis.kinds.base import ComparedFigures, Design, Json, Truth
from hubbub_analysis.kinds.choice import design_choice
from hubbub_analysis.kinds.listed import ListedKind, estimate_exclusive
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Table
from hubbub_analysis.variables import Variable


class JointKind(ListedKind[JointMetric, Table]):
    title = "Combinations"
    value_format = None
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

    def shape(self, metric: JointMetric) -> Callable[..., Table]:
        return partial(Table, parts=[Part(part.name, list(part.values)) for part in metric.parts])

    def estimate(self, sample: Sample[JointMetric], answers: Sequence[Table]) -> None:
        metric, asked = sample.metric, named_conditions(sample.metric, sample.items or ())
        values = dict(zip(metric.items, metric.values, strict=True))
        items = sample.items and tuple(name for name in sample.items if name in values)
        shown, _ = estimate_exclusive(replace(sample, items=items), answers)
        for answer in answers:
            if asked.size and not items:
                answer.items = []
            for item in answer.items:
                item.values = values[item.name]
        if not sample.is_breakdown:
            (every,) = estimate_conditions(sample, shown, named_conditions(metric, None))
            add_contrasts(sample, every)
            answers[0].conditionals = [every[at] for at in asked] or every
        elif asked.size:
            for answer, own in zip(answers, estimate_conditions(sample, shown, asked), strict=True):
                answer.conditionals = own

    def compared(self, sample: Sample[JointMetric]) -> list[ComparedFigures]:
        indexes = named_conditions(sample.metric, sample.items)
        items = super().compared(sample)
        if not indexes.size:
            return items

        def bounds(critical: float) -> Floats:
            ratios = ratios_of(sample, indexes, critical)
            return np.vstack([ratios.low, ratios.high])

        names = [condition_names(sample.metric)[at] for at in indexes]
        return [*items, ComparedFigures(names, ratios_of(sample, indexes, 1.0).unbiased[0], bounds)]

    def true_figures(self, metric: JointMetric, held: Iterable[str | None]) -> Truth:
        nothing = metric.value_in({})
        figures = super().true_figures(metric, (value or nothing for value in held))
        (having,), (given,) = sums(
            metric, np.array([[figures["item", name] for name in metric.items]])
        )
        rows = zip(condition_names(metric), having.tolist(), given.tolist(), strict=True)
        return figures | {
            ("conditional", name): share / whole for name, share, whole in rows if whole
        }

    def variables(self, metric: JointMetric, answer: Table) -> list[Variable]:
        """Return none, because a joint's estimates are about the variables of its parts."""
        return []

    def probes(self, metric: JointMetric) -> tuple[object, object, object]:
        return None, None, None
