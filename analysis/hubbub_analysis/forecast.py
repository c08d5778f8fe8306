"""What a plan will be able to tell, before any report exists.

`uploads` are always those in which the metric is due, over so many `periods` of its own.
"""

import math
from dataclasses import replace

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import MOST_IN_A_YEAR
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import chance_drawn
from hubbub_analysis.schema import MetricSchema
from hubbub_analysis.trust_modes import trust_mode_of


def own_periods(plan: Plan, name: str, periods: int) -> int:
    """Return about how many of a metric's periods lie in `periods` of the app's, at least 1."""
    in_a_year = MOST_IN_A_YEAR[plan.metrics[name].period]
    return max(1, round(periods * in_a_year / MOST_IN_A_YEAR[plan.period]))


def expected_reports(plan: Plan, name: str, uploads: int) -> float:
    """Return how many of `uploads` should carry the metric or, if it is not sent, its joints."""
    metric = plan.metrics[name]
    sources = [metric] if metric.sent else plan.joints_of(metric)
    return uploads * sum(chance_drawn(plan, source.name) for source in sources)


def forecast(plan: Plan, name: str, uploads: int, periods: int = 1) -> Forecast:
    """Return the accuracy to expect of the metric `name`, at 95% confidence."""
    metric = plan.metrics[name]
    if not metric.sent:
        return _forecast_from_joints(plan, metric, uploads, periods)
    return trust_mode_of(metric).forecast(plan, metric, uploads, periods)


def variant_forecasts(
    plan: Plan, schema: MetricSchema, uploads: int, periods: int = 1
) -> dict[str, Forecast]:
    """Return the forecast for other values of one key, at the same privacy loss.

    Each is listed under the line that the schema would have, such as "max_items = 4".
    """
    metric, kind = plan.metrics[schema.name], KINDS[schema.type]
    if not metric.sent:
        return {}
    mode = trust_mode_of(metric)

    def of(variant: MetricSchema) -> Forecast:
        return mode.forecast(plan, mode.variant(variant), uploads, periods)

    return {
        f"{key} = {value}": of(replace(schema, keys=schema.keys | {key: value}))
        for key, value in kind.variants(schema.keys)
    }


def _forecast_from_joints(plan: Plan, metric: Metric, uploads: int, periods: int) -> Forecast:
    """Forecast a metric that is sent only inside joints.

    Each joint gives an estimate of each of its parts, and their inverse variances add up. The least
    precise part sets the margin.
    """
    precisions: dict[str, float] = {}
    for joint in plan.joints_of(metric):
        for part in (part for part in joint.parts if part.metric is metric):
            items = len(joint.items) // len(part.values)
            variance = trust_mode_of(joint).summed_share_variance(plan, items, uploads, periods)
            precisions[part.name] = precisions.get(part.name, 0) + 1 / variance
    margin = critical_score(0.95) / math.sqrt(min(precisions.values()))
    joints = ", ".join(joint.name for joint in plan.joints_of(metric))
    only = "" if metric.name in precisions else f", and only for {', '.join(precisions)}"
    return Forecast(min(margin, 1), notes=(f"It is answered from {joints}{only}.",))
