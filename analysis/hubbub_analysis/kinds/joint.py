"""Joints: how devices divide among the combinations of some other metrics' answers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.joint import JointMetric, read_parts
from hubbub_analysis._statistics.conditionals import estimate_conditionals
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Conditional, Part
from hubbub_analysis.kinds.base import Design, Json, Truth
from hubbub_analysis.kinds.choice import design_choice
from hubbub_analysis.kinds.listed import ListedKind, estimate_exclusive
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Table
from hubbub_analysis.variables import Variable


def _conditions(metric: JointMetric) -> list[Conditional]:
    """For each part in turn, its value in each combination given the others'; with no figure."""
    return [
        Conditional({k: v for k, v in values.items() if k != name}, name, values[name], None, 0, 1)
        for name in (part.name for part in metric.parts)
        for values in metric.values
    ]


def _sums(metric: JointMetric, shares: Floats) -> tuple[Floats, Floats]:
    """[row, condition]: the share of its combination, and of all that meet its `given`."""
    table = shares.reshape(len(shares), *(len(part.values) for part in metric.parts))
    given = [
        np.broadcast_to(table.sum(axis, keepdims=True), table.shape).reshape(shares.shape)
        for axis in range(1, table.ndim)
    ]
    return np.tile(shares, len(given)), np.hstack(given)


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
        metric = sample.metric
        shown, _ = estimate_exclusive(sample, answers)
        values = dict(zip(metric.items, metric.values, strict=True))
        for answer in answers:
            for item in answer.items:
                item.values = values[item.name]
        if sample.is_breakdown:
            return
        sums = partial(_sums, metric)
        ratios = estimate_conditionals(sample, sums, critical_score(sample.confidence))
        having, given = sums(shown)
        shares = having / np.maximum(given, 1e-30)  # so that they agree with the table
        low, high = np.clip([np.minimum(ratios.low, shares), np.maximum(ratios.high, shares)], 0, 1)
        for answer in answers:
            answer.conditionals = _conditions(metric)
        known = ratios.known & (given > 0)
        rows = np.array([shares, low, high])[:, known].T.tolist()
        for (group, at), row in zip(np.argwhere(known).tolist(), rows, strict=True):
            each = answers[group].conditionals[at]
            each.share, each.low, each.high = row

    def true_figures(self, metric: JointMetric, held: Iterable[str | None]) -> Truth:
        nothing = metric.value_in({})
        figures = super().true_figures(metric, (value or nothing for value in held))
        (having,), (given,) = _sums(
            metric, np.array([[figures["item", name] for name in metric.items]])
        )
        rows = zip(_conditions(metric), having.tolist(), given.tolist(), strict=True)
        return figures | {
            ("conditional", each.name): share / whole for each, share, whole in rows if whole
        }

    def variables(self, metric: JointMetric, answer: Table) -> list[Variable]:
        """Return none, because a joint's estimates are about the variables of its parts."""
        return []

    def probes(self, metric: JointMetric) -> tuple[object, object, object]:
        return None, None, None
