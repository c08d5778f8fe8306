"""Turning a schema into a plan."""

import json

from hubbub import Plan
from hubbub.core.draws import in_order
from hubbub.core.fields import decimal
from hubbub.core.following import USUAL_GAPS
from hubbub.core.lock_formats import NEWEST_LOCK_FORMAT
from hubbub.core.yearly import local_budget
from hubbub_analysis.budget import Budget, best_budget, due_shares, equivalent_chance, odds_of
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.schema import MetricSchema, Schema
from hubbub_analysis.secure_planner import secure_plan


def make_plan(schema: Schema, label: str | None = None, budget: Budget | None = None) -> Plan:
    """Choose every parameter for `schema` and return the plan, or raise PlanError.

    `label` names the release. In local mode, a `budget` replaces the planner's own division of
    epsilon.
    """
    lock = _header(schema, label)
    if schema.secure:
        tables = [_metric_table(metric, schema.period) for metric in schema.metrics]
        return secure_plan(schema, schema.secure, lock | {"metrics": tables})
    sent = [metric for metric in schema.metrics if metric.weight]
    budget = budget or best_budget(sent, schema.epsilon, schema.period, _answering(schema))
    lock["metrics"] = [
        _metric_table(metric, schema.period) | _design(metric, budget) for metric in schema.metrics
    ]
    return Plan(json.dumps(lock | {"draws": _draw_tables(budget)}), schema.source)


def lock_text(plan: Plan) -> str:
    """Return the text of a lock file, indented so that people can read it and compare versions."""
    return json.dumps(json.loads(bytes(plan)), indent=2, ensure_ascii=False) + "\n"


def chance_drawn(plan: Plan, name: str, due: frozenset[str] | None = None) -> float:
    """Return the probability that an upload carries the metric, if these periods are `due`.

    By default, return the `equivalent_chance` over all uploads in which the metric is due, for a
    typical fleet.
    """
    index, period = list(plan.metrics).index(name), plan.metrics[name].period
    if due is not None:
        return plan.draws[due].chance(index)
    chances = {due: draw.chance(index) for due, draw in plan.draws.items() if period in due}
    if not all(chances.values()):
        return 0.0
    return equivalent_chance(chances, due_shares(plan.period, plan.metric_periods))


def _answering(schema: Schema) -> float:
    """Return the `equivalent_answering` of a typical fleet under a local schema's budget."""
    if not schema.yearly_epsilon:
        return 1.0
    period = schema.metrics[0].period
    yearly = local_budget(schema.yearly_epsilon, schema.epsilon, period, schema.count_devices)
    return Fleet(1).equivalent_answering(yearly, period)


def _header(schema: Schema, label: str | None) -> Json:
    """Return the lock's top-level keys, in the newest format. Keys at their default are omitted."""
    optional = {
        "label": label,
        "yearly_epsilon": schema.yearly_epsilon and decimal(schema.yearly_epsilon),
        "check_in_gaps": any(metric.followed for metric in schema.metrics) and USUAL_GAPS,
        "lifetime_epsilon": schema.lifetime_epsilon and decimal(schema.lifetime_epsilon),
        "send": schema.send != "after" and schema.send,
        "count_devices": schema.count_devices,
        "formerly": schema.formerly,
        "recipient": schema.recipient,
        "privacy_url": schema.privacy_url,
    }
    return {
        "format": NEWEST_LOCK_FORMAT,
        "app": schema.app,
        "period": schema.period,
        "epsilon": decimal(schema.epsilon),
        "min_crowd": schema.min_crowd,
        "segments": [
            {"name": name, "values": values} | _given({"auto": name in schema.auto_segments})
            for name, values in schema.segments.items()
        ],
    } | _given(optional)


def _metric_table(metric: MetricSchema, app_period: str) -> Json:
    optional = {
        "description": metric.description,
        "sticky": metric.sticky,
        "period": metric.period != app_period and metric.period,
    }
    return {"name": metric.name, "type": metric.type} | _given(optional) | metric.keys


def _given(keys: Json) -> Json:
    return {key: value for key, value in keys.items() if value}


def _design(metric: MetricSchema, budget: Budget) -> Json:
    if not metric.weight:
        return {"mechanism": {"name": "none"}}
    return KINDS[metric.type].design(metric.keys, odds_of(budget.epsilons[metric.name])).keys


def _draw_tables(budget: Budget) -> list[Json]:
    return [
        {"due": in_order(due), "metrics_per_upload": count, "tickets": tickets}
        for due, (count, tickets) in budget.draws.items()
    ]
