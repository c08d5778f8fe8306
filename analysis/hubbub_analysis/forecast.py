"""What a plan will be able to tell of a fleet, before any report exists."""

import bisect
import math
from dataclasses import replace

from hubbub import Plan
from hubbub.core.following import FOLLOWED_PERIODS
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import MOST_IN_A_YEAR
from hubbub.core.secure.trust import DEVICES
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.batches import is_split_by
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.kinds.base import LIKELY, Forecast, Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import chance_drawn
from hubbub_analysis.schema import MetricSchema
from hubbub_analysis.trust_modes import trust_mode_of

MOST_YEARS = 10  # `periods_to_detect` looks no further
_ROUNDS = 12


def own_periods(period: str, count: int, of: str) -> int:
    """Return about how often `period` fits in `count` periods `of` another kind, at least once."""
    return max(1, round(count * MOST_IN_A_YEAR[period] / MOST_IN_A_YEAR[of]))


def expected_reports(plan: Plan, name: str, fleet: Fleet) -> float:
    """Return how many uploads should carry the metric or, if it is not sent, its joints."""
    metric = plan.metrics[name]
    sources = [metric] if metric.sent else plan.joints_of(metric)
    answers = fleet.uploads * fleet.share_answering(plan.budget, metric.period)
    return answers * sum(chance_drawn(plan, source.name) for source in sources)


def forecast(plan: Plan, name: str, fleet: Fleet, variant: MetricSchema | None = None) -> Forecast:
    """Return the accuracy to expect of the metric `name`, at 95% confidence.

    With a `variant`, return that of the metric as the variant has it, at the same privacy loss.
    """
    metric = plan.metrics[name]
    if not metric.sent:
        return _forecast_from_joints(plan, metric, fleet)
    mode = trust_mode_of(metric)
    return mode.forecast(plan, mode.variant(variant) if variant else metric, fleet)


def variants(schema: MetricSchema) -> dict[str, MetricSchema]:
    """Return the metric with other values of one key, whose forecasts are worth showing.

    Each is listed under the line that the schema would have, such as "max_items = 4".
    """
    others = KINDS[schema.type].variants(schema.keys) if schema.weight else []
    return {f"{key} = {value}": with_keys(schema, {key: value}) for key, value in others}


def with_keys(schema: MetricSchema, keys: Json) -> MetricSchema:
    """Return the metric with other values for these of its type's keys."""
    return replace(schema, keys=schema.keys | keys)


def periods_to_detect(
    plan: Plan, name: str, fleet: Fleet, share: float, variant: MetricSchema | None = None
) -> int | None:
    """Return after how many of its periods a metric is likely to tell `share` from none.

    Return None if that takes more than `MOST_YEARS`, or if the metric has no smallest share.
    """

    def is_enough(periods: int) -> bool:
        longer = fleet._replace(periods=periods)
        smallest = forecast(plan, name, longer, variant).smallest_share
        is_shown = expected_reports(plan, name, longer) >= plan.min_crowd
        return is_shown and smallest is not None and smallest <= share

    most = MOST_YEARS * MOST_IN_A_YEAR[plan.metrics[name].period]
    periods = 1 + bisect.bisect_left(range(1, most + 1), True, key=is_enough)
    return periods if periods <= most else None


def needs_newcomers(metric: Metric) -> bool:
    """Return whether a change in the metric between releases is judged on new devices alone."""
    return metric.period in FOLLOWED_PERIODS


def lacks_newcomers(plan: Plan, metric: Metric) -> bool:
    """Return whether the metric `needs_newcomers`, and its reports don't keep them apart."""
    are_apart = plan.count_devices and is_split_by(plan, metric.name, DEVICES)
    return needs_newcomers(metric) and not are_apart


def findable_rise(plan: Plan, name: str, fleet: Fleet, baseline: float) -> float | None:
    """Return the least share to which one of `baseline` must rise between two releases, for the
    change to be likely to be called real. Each release is taken to have the whole `fleet`.

    Return None if the metric lists no shares, or `lacks_newcomers`. A result of 1 means that no
    rise is large enough.

    The difference must pass a critical score that allows for all the metric's items. Each side has
    the variance of the forecast, and s (1 - s) / n more for chance in who ran the app. That depends
    on the higher share, so the rule is repeated until it settles.
    """
    metric = plan.metrics[name]
    side = fleet.newcomers(metric.period) if needs_newcomers(metric) else fleet
    std_error = forecast(plan, name, side).std_error
    if std_error is None or lacks_newcomers(plan, metric):
        return None

    def variance(share: float) -> float:
        return std_error(share) ** 2 + share * (1 - share) / side.uploads

    score = critical_score(0.95, len(KINDS[metric.type].names(metric))) + LIKELY
    higher = baseline
    for _ in range(_ROUNDS):
        higher = min(baseline + score * math.sqrt(variance(baseline) + variance(higher)), 1)
    return higher


def _forecast_from_joints(plan: Plan, metric: Metric, fleet: Fleet) -> Forecast:
    """Forecast a metric that is sent only inside joints.

    Each joint gives an estimate of each of its parts, and their inverse variances add up. The least
    precise part sets the margin.
    """
    precisions: dict[str, float] = {}
    for joint in plan.joints_of(metric):
        for part in (part for part in joint.parts if part.metric is metric):
            items = len(joint.items) // len(part.values)
            variance = trust_mode_of(joint).summed_share_variance(plan, items, fleet)
            precisions[part.name] = precisions.get(part.name, 0) + 1 / variance
    margin = critical_score(0.95) / math.sqrt(min(precisions.values()))
    joints = ", ".join(joint.name for joint in plan.joints_of(metric))
    only = "" if metric.name in precisions else f", and only for {', '.join(precisions)}"
    return Forecast(min(margin, 1), notes=(f"It is answered from {joints}{only}.",))
