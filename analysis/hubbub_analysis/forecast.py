"""What a plan will be able to tell, before any report exists.

`uploads` are always those in which the metric is due, over so many `periods` of its own.
"""

import math
from dataclasses import replace
from fractions import Fraction

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import MOST_IN_A_YEAR
from hubbub.core.secure.shared import Shared
from hubbub.core.subset import Subset
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import chance_drawn
from hubbub_analysis.schema import MetricSchema
from hubbub_analysis.secure_forecast import shared_forecast, sum_variance

_TYPICAL_SHARE = 0.25


def own_periods(plan: Plan, name: str, periods: int) -> int:
    """About how many of a metric's periods lie in so many of the app's, and at least one."""
    in_a_year = MOST_IN_A_YEAR[plan.metrics[name].period]
    return max(1, round(periods * in_a_year / MOST_IN_A_YEAR[plan.period]))


def expected_reports(plan: Plan, name: str, uploads: int) -> float:
    """Those of the metric or, if it is not sent alone, of its joints."""
    metric = plan.metrics[name]
    sources = [metric] if metric.sent else plan.joints_of(metric)
    return uploads * sum(chance_drawn(plan, source.name) for source in sources)


def forecast(plan: Plan, name: str, uploads: int, periods: int = 1) -> Forecast:
    metric = plan.metrics[name]
    if not metric.sent:
        return _forecast_from_joints(plan, metric, uploads, periods)
    if isinstance(metric.mechanism, Shared):
        return shared_forecast(plan, metric, metric.mechanism.rho, uploads, periods)
    return KINDS[metric.type].forecast(metric, uploads, expected_reports(plan, name, uploads))


def variant_forecasts(
    plan: Plan, schema: MetricSchema, uploads: int, periods: int = 1
) -> dict[str, Forecast]:
    """What the same part of epsilon would give with one key changed, by that line of the schema."""
    metric, kind = plan.metrics[schema.name], KINDS[schema.type]
    if not metric.sent:
        return {}
    mechanism, reports = metric.mechanism, expected_reports(plan, schema.name, uploads)

    def of(variant: MetricSchema) -> Forecast:
        if isinstance(mechanism, Shared):
            return shared_forecast(plan, variant.with_odds(), mechanism.rho, uploads, periods)
        return kind.forecast(variant.with_odds(Fraction(*mechanism.odds)), uploads, reports)

    return {
        f"{key} = {value}": of(replace(schema, keys=schema.keys | {key: value}))
        for key, value in kind.variants(schema.keys)
    }


def _forecast_from_joints(plan: Plan, metric: Metric, uploads: int, periods: int) -> Forecast:
    """Each joint that has a part gives an estimate of it. The worst part sets the margin."""
    precisions: dict[str, float] = {}
    for joint in plan.joints_of(metric):
        chance = chance_drawn(plan, joint.name)
        sampling = _TYPICAL_SHARE * (1 - _TYPICAL_SHARE) * (1 - chance)
        for part in (part for part in joint.parts if part.metric is metric):
            cells = len(joint.items) // len(part.values)
            if isinstance(joint.mechanism, Shared):
                variance = sum_variance(plan, joint.mechanism, cells, uploads, periods)
            else:
                assert isinstance(joint.mechanism, Subset)
                variance = (_sum_variance(joint.mechanism, cells) + sampling) / (uploads * chance)
            precisions[part.name] = precisions.get(part.name, 0) + 1 / variance
    margin = critical_score(0.95) / math.sqrt(min(precisions.values()))
    joints = ", ".join(joint.name for joint in plan.joints_of(metric))
    only = "" if metric.name in precisions else f", and only for {', '.join(precisions)}"
    return Forecast(min(margin, 1), notes=(f"It is answered from {joints}{only}.",))


def _sum_variance(mechanism: Subset, cells: int) -> float:
    """The noise of one report in the summed share of some cells of a choice.

    A report that lacks the held symbol has `size` of the others, and one that has it one fewer, all
    drawn without replacement. Since the size is fixed, a sum that includes the held symbol varies
    as the sum of the other cells does.
    """
    held_rate, other_rate = rates(mechanism)
    others = mechanism.symbols - 1

    def without_held(count: int) -> float:
        part = count / others
        pairs = sum(
            chance * drawn * (others - drawn) / (others - 1)
            for chance, drawn in ((held_rate, mechanism.size - 1), (1 - held_rate, mechanism.size))
        )
        return part * (1 - part) * pairs + part**2 * held_rate * (1 - held_rate)

    inside, outside = without_held(mechanism.symbols - cells), without_held(cells)
    variance = _TYPICAL_SHARE * inside + (1 - _TYPICAL_SHARE) * outside
    return variance / (held_rate - other_rate) ** 2
