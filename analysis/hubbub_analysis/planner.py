"""Turning a schema into a plan: how many metrics an upload carries, and how each is randomized.

The planner minimizes the weighted sum of the logarithms of the metrics' variances. So halving any
metric's variance counts the same, whatever its type or unit, and `weight` multiplies that claim.
Where an upload carries only some metrics, they get equal parts of epsilon, and a metric's chance
of being drawn follows its weight. Where it carries all, the weights divide epsilon.
"""

import json
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.fields import Fields
from hubbub.core.loss import exp_floor
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.metrics.base import Metric
from hubbub.core.plan import LOCK_FORMAT
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.number import decimal
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.schema import MetricSchema, Schema

_ODDS_PRECISION = 10**6
# Below this, variance grows as 1 / epsilon**2, and drawing fewer metrics is always better.
_SMALLEST_PART = 0.5
_SLICES_PER_METRIC = 16
# Noise far below a figure's own variation from day to day is not worth more epsilon.
_NEGLIGIBLE = 0.1


class Budget(NamedTuple):
    """How the metrics share an upload."""

    metrics_per_upload: int
    tickets: list[int]
    epsilons: list[Fraction]


def make_plan(schema: Schema, label: str | None = None, budget: Budget | None = None) -> Plan:
    """The best plan for the schema, or with `budget` the best that divides epsilon that way."""
    budget = budget or min(_budgets(schema), key=lambda each: round(_cost(schema, each), 6))
    odds = map(_odds, budget.epsilons)
    lock: Json = {"format": LOCK_FORMAT, "app": schema.app}
    if label:
        lock["label"] = label
    lock |= {"period": schema.period, "epsilon": decimal(schema.epsilon)}
    if schema.lifetime_epsilon is not None:
        lock["lifetime_epsilon"] = decimal(schema.lifetime_epsilon)
    lock |= {
        "min_crowd": schema.min_crowd,
        "segments": [{"name": name, "values": values} for name, values in schema.segments.items()],
        "metrics_per_upload": budget.metrics_per_upload,
        "metrics": list(map(_metric_table, schema.metrics, budget.tickets, odds)),
    }
    return Plan(json.dumps(lock), schema.source)


def lock_text(plan: Plan) -> str:
    """The lock as it is written to a file: the same plan, laid out to be read and diffed."""
    return json.dumps(json.loads(bytes(plan)), indent=2, ensure_ascii=False) + "\n"


def chance_drawn(plan: Plan, name: str) -> float:
    """The share of uploads that carry this metric."""
    tickets = sum(metric.tickets for metric in plan.metrics.values())
    return plan.metrics_per_upload * plan.metrics[name].tickets / tickets


def metric_with_odds(metric: MetricSchema, odds: tuple[int, int]) -> Metric:
    """One metric as it would be planned within these odds, to compare variants of it."""
    return METRIC_TYPES[metric.type](Fields(_metric_table(metric, 1, Fraction(*odds)), metric.name))


def _metric_table(metric: MetricSchema, tickets: int, odds: Fraction) -> Json:
    table: Json = {"name": metric.name, "type": metric.type, "tickets": tickets}
    if metric.description:
        table["description"] = metric.description
    if metric.sticky:
        table["sticky"] = True
    return table | metric.keys | KINDS[metric.type].design(metric.keys, odds).keys


@lru_cache(maxsize=1024)
def _odds(epsilon: Fraction) -> Fraction:
    top, bottom = exp_floor(epsilon.numerator, epsilon.denominator)
    return Fraction(top * _ODDS_PRECISION // bottom, _ODDS_PRECISION)


def _metric_cost(metric: MetricSchema, epsilon: Fraction, chance: float) -> float:
    design = KINDS[metric.type].design(metric.keys, _odds(epsilon))
    variance = (design.variance + design.spread * (1 - chance)) / chance
    return metric.weight * math.log(variance + _NEGLIGIBLE * design.spread)


def _cost(schema: Schema, budget: Budget) -> float:
    per_ticket = budget.metrics_per_upload / sum(budget.tickets)
    chances = [tickets * per_ticket for tickets in budget.tickets]
    return sum(map(_metric_cost, schema.metrics, budget.epsilons, chances))


def _budgets(schema: Schema) -> list[Budget]:
    total, epsilon = len(schema.metrics), Fraction(schema.epsilon)
    most = min(total, max(1, int(schema.epsilon / _SMALLEST_PART)))
    weights = [round(metric.weight * 100) for metric in schema.metrics]
    return [
        Budget(count, _tickets(weights, count), [epsilon / count] * total)
        if count < total
        else Budget(count, [1] * total, _divide(schema.metrics, epsilon))
        for count in range(1, most + 1)
    ]


def _tickets(weights: Sequence[int], count: int) -> list[int]:
    """Tickets in proportion to the weights, except that no metric can be drawn more than always."""
    places, rest = count, sum(weights)
    for weight in sorted(weights, reverse=True):
        if weight * places <= rest:
            break
        places, rest = places - 1, rest - weight
    tickets = [min(weight * places, rest) for weight in weights]
    common = math.gcd(rest, *tickets)  # they add up to count * rest, which must stay a multiple
    return [each // common for each in tickets]


def _divide(metrics: Sequence[MetricSchema], epsilon: Fraction) -> list[Fraction]:
    """Hand out epsilon a slice at a time, each to the metric that gains most by it."""
    size = epsilon / (_SLICES_PER_METRIC * len(metrics))
    slices = [1] * len(metrics)

    def gain(at: int) -> float:
        now, then = (_metric_cost(metrics[at], size * (slices[at] + more), 1) for more in (0, 1))
        return round(now - then, 6)

    gains = [gain(at) for at in range(len(metrics))]
    for _ in range((_SLICES_PER_METRIC - 1) * len(metrics)):
        best = gains.index(max(gains))
        slices[best] += 1
        gains[best] = gain(best)
    return [size * count for count in slices]
