"""Other plans that a maker could choose, so that `hubbub plan` can show what each choice costs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hubbub import Plan, PlanError
from hubbub.core.loss import USUAL_DELTA
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.secure.trust import Partner, Secure
from hubbub_analysis.batches import implied_batches
from hubbub_analysis.caps import USUAL_CAP
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import forecast, with_keys
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import make_plan
from hubbub_analysis.schema import MetricSchema, Schema
from hubbub_analysis.yearly_schema import upload_epsilon

# An answer's epsilon and a year's. The first is what `hubbub init` writes.
_LOCAL_BUDGETS = ((4.0, 16.0), (4.0, 8.0), (6.0, 24.0), (4.0, 48.0))
_SECURE_BUDGETS = (4.0, 2.0, 8.0)
_ANY_PARTNER = Secure(Partner("any", "https://example.org", bytes(32)), USUAL_DELTA, None, ())
_WATCH_LIST = 4
_LARGE_FLEET = Fleet(10**9)  # so that a ratio of two margins does not depend on its size
_WORTH_A_CAP = 0.8  # the margin with a cap, to that without


class Alternative(NamedTuple):
    """Another plan, and the words for how it differs."""

    words: str
    plan: Plan
    variant: MetricSchema | None = None  # the metric in question, if it differs from the plan's


def other_budgets(schema: Schema) -> list[Alternative]:
    """Plan the schema under a few other budgets in its own trust mode, and one in the other mode.

    Metrics that a mode can't carry are left out, and so is a budget that can't be planned.
    """
    local = [each for each in schema.metrics if not KINDS[each.type].needs_secure]
    shared = [each for each in schema.metrics if not METRIC_TYPES[each.type].stays_local]
    unlimited = replace(schema, lifetime_epsilon=None)
    drafts = {}
    for epsilon, yearly in _LOCAL_BUDGETS[: 1 if schema.secure else None]:
        drafts[f"local, epsilon {epsilon:g}, {yearly:g} a year"] = replace(
            unlimited, epsilon=epsilon, yearly_epsilon=yearly, secure=None, metrics=tuple(local)
        )
    own = schema.secure or _ANY_PARTNER
    secure = Secure(own.partner, own.delta, None, own.split_by)
    for yearly in _SECURE_BUDGETS[: None if schema.secure else 1]:
        epsilon = upload_epsilon(yearly, secure.delta, schema.period, schema.send)
        drafts[f"secure, {yearly:g} a year"] = replace(
            unlimited, epsilon=epsilon, yearly_epsilon=yearly, secure=secure, metrics=tuple(shared)
        )
    return list(_planned({words: each for words, each in drafts.items() if each != unlimited}))


def sharper_ways(schema: Schema, plan: Plan, metric: MetricSchema) -> Iterator[Alternative]:
    """Yield changes to the schema that could make one metric more exact at the same loss."""
    if cap := metric.keys.get("max_items"):
        for lower in (each for each in (USUAL_CAP, _WATCH_LIST) if each < cap):
            yield Alternative(
                f"with max_items = {lower}", plan, with_keys(metric, {"max_items": lower})
            )
        if len(metric.keys["items"]) > _WATCH_LIST:
            items = metric.keys["items"][:_WATCH_LIST]
            keys = {"items": items, "other": False, "max_items": min(cap, _WATCH_LIST)}
            yield Alternative(f"as a list of {_WATCH_LIST} items", plan, with_keys(metric, keys))
    drafts = {"as the only metric": replace(schema, metrics=(metric,))}
    if schema.secure:
        drafts["with split_by = []"] = _split_by(schema, schema.secure, ())
    yield from _planned({words: each for words, each in drafts.items() if each != schema})


def margin_with_usual_cap(plan: Plan, metric: MetricSchema) -> float | None:
    """Return the ratio to which `USUAL_CAP` would lower a followed set's margin, if it needs a cap.

    A token names one of a set's ranks, so the ranks that most devices leave empty are pure noise.
    """
    if not metric.followed or metric.keys.get("max_items", 0) <= USUAL_CAP:
        return None
    if metric.keys["max_items"] < len(metric.keys["items"]):  # the maker has chosen one
        return None
    capped = with_keys(metric, {"max_items": USUAL_CAP})
    margins = [forecast(plan, metric.name, _LARGE_FLEET, each).margin for each in (capped, None)]
    ratio = margins[0] / margins[1]
    return ratio if ratio <= _WORTH_A_CAP else None


def split_costs(schema: Schema) -> dict[str, float]:
    """Return how many times as wide each entry of `split_by` makes a secure plan's margins.

    Each batch has its own noise, so a margin grows with the root of the number of batches. An entry
    that makes no more batches is left out.
    """
    secure = schema.secure
    if not secure:
        return {}
    alone = {name: _split_by(schema, secure, (name,)) for name in secure.split_by}
    batches = {name: implied_batches(make_plan(each)) for name, each in alone.items()}
    return {name: math.sqrt(count) for name, count in batches.items() if count > 1}


def _split_by(schema: Schema, secure: Secure, names: tuple[str, ...]) -> Schema:
    return replace(schema, secure=Secure(secure.partner, secure.delta, secure.local_epsilon, names))


def _planned(drafts: dict[str, Schema]) -> Iterator[Alternative]:
    for words, schema in drafts.items():
        try:
            if any(metric.weight for metric in schema.metrics):
                yield Alternative(words, make_plan(schema))
        except PlanError:  # such as a local budget for several periods, or a joint with no parts
            continue
