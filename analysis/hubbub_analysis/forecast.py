"""What a plan will be able to tell, before any report exists."""

from dataclasses import replace
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import chance_drawn, metric_with_odds
from hubbub_analysis.schema import Schema

_CAPS = (2, 4, 8, 16)


class Outlook(NamedTuple):
    metric: str
    reports: float
    forecast: Forecast
    with_caps: dict[int, Forecast]  # for a set: by some lower values of `max_items`


def outlooks(schema: Schema, plan: Plan, uploads: int) -> list[Outlook]:
    found = []
    for spec in (spec for spec in schema.metrics if spec.weight):
        metric, kind = plan.metrics[spec.name], KINDS[spec.type]
        reports = uploads * chance_drawn(plan, spec.name)
        forecast = kind.forecast(metric, uploads, reports)
        with_caps = {}
        if isinstance(metric, SetMetric):
            for cap in (cap for cap in _CAPS if cap < metric.max_items):
                capped = replace(spec, keys=spec.keys | {"max_items": cap})
                alternative = metric_with_odds(capped, metric.mechanism.odds)
                with_caps[cap] = kind.forecast(alternative, uploads, reports)
        found.append(Outlook(spec.name, reports, forecast, with_caps))
    return found
