"""Choosing each metric's noise in secure mode, where an upload carries all metrics that are due.

As in local mode, the planner minimizes the weighted sum of the logarithms of the variances. A
metric's variance is its squared sensitivity over its rho, so the weights divide rho: that of an
upload, or under a `yearly_epsilon` that of a year.
"""

import json
import math
from decimal import ROUND_CEILING, Context
from fractions import Fraction

import numpy as np

from hubbub import Plan, PlanError
from hubbub.core.fields import decimal
from hubbub.core.loss import MIN_EPSILON
from hubbub.core.mechanisms import SHARED
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.periods import MOST_IN_12_MONTHS
from hubbub.core.secure.shared import MAX_CHUNK_LENGTH, MAX_SIGMA, MIN_SIGMA, Encoding
from hubbub.core.secure.trust import MAX_SECURE_UPLOAD, Secure, every_split
from hubbub.core.secure.zcdp import rho_for
from hubbub_analysis.arrays import Floats
from hubbub_analysis.budget import divide_epsilon, odds_of
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.schema import MetricSchema, Schema

_ROUND_UP = Context(prec=5, rounding=ROUND_CEILING)
_MARGIN = 1 + 1e-9  # for the last bits of a float
_BLENDS = (0.0, *(2.0**-power for power in range(16)))


def secure_plan(schema: Schema, secure: Secure, lock: Json) -> Plan:
    """Choose each metric's noise, and return the plan, or raise PlanError.

    `lock` lacks only its mechanisms and its `secure` table. Each metric gets a part of rho, and
    sigma = sqrt(squared sensitivity / (2 rho)).
    """
    lock = lock | {"secure": _table(secure, schema)}
    designs = _local_designs(schema, secure)
    lock["metrics"] = [
        table | designs.get(metric.name, _draft_keys(metric))
        for table, metric in zip(lock["metrics"], schema.metrics, strict=True)
    ]
    yearly_rho = _yearly_rho(schema, secure)
    # The sensitivities are the SDK's own, read from a draft whose noise meets any epsilon.
    shared = Plan(json.dumps(lock), schema.source).shared
    if not shared:
        raise PlanError(
            f"{schema.source}: secure: every metric stays local, so the partner would have nothing "
            "to do. Remove [secure], or add a metric of another type."
        )
    metrics = [schema.metrics[index] for index in shared]
    rhos = _divide_rho(metrics, rho_for(schema.epsilon, secure.delta), yearly_rho)
    for (index, mechanism), rho in zip(shared.items(), rhos, strict=True):
        sigma = math.sqrt(mechanism.squared_sensitivity / (2 * rho))
        lock["metrics"][index]["mechanism"] = _mechanism(sigma, _chunk_length(mechanism.encoding))
    return _within_size(Plan(json.dumps(lock), schema.source), schema.source)


def _yearly_rho(schema: Schema, secure: Secure) -> float:
    """Return the rho that a year's budget leaves for the shared metrics, or infinity without one.

    The metrics that stay local take `local_epsilon` from it in each of their periods.
    """
    if not schema.yearly_epsilon:
        return math.inf
    periods = {each.period for each in schema.metrics if METRIC_TYPES[each.type].stays_local}
    local = (secure.local_epsilon or 0) * sum(MOST_IN_12_MONTHS[each] for each in periods)
    if schema.yearly_epsilon - local < MIN_EPSILON * (1 - 1e-9):
        raise PlanError(
            f"{schema.source}: yearly_epsilon: the metrics that stay local cost {local:g} a year, "
            f"as they spend secure.local_epsilon in every period. That leaves nothing of "
            f"{schema.yearly_epsilon:g} for the others. Remove those metrics, or raise this."
        )
    return rho_for(schema.yearly_epsilon - local, secure.delta)


def _divide_rho(metrics: list[MetricSchema], upload_rho: float, yearly_rho: float) -> list[float]:
    """Return each metric's rho for one of its periods, within the limits of an upload and a year.

    Under one limit alone, a metric's part of that limit follows its weight. So a daily metric gets
    less of a year's rho each time than a monthly one. Under both, Lagrange's rule makes rho
    proportional to weight / (1 - t + t * periods in a year), for some t from 0 to 1. Several are
    tried, each scaled to meet both limits.
    """
    weights = np.array([metric.weight for metric in metrics])
    times = np.array([MOST_IN_12_MONTHS[metric.period] for metric in metrics])

    def within_limits(t: float) -> Floats:
        claims = weights / (1 - t + t * times)
        rhos: Floats = claims * min(upload_rho / claims.sum(), yearly_rho / (claims @ times))
        return rhos

    candidates = map(within_limits, _BLENDS)
    best = max(candidates, key=lambda rhos: round(float(weights @ np.log(rhos)), 6))
    return [float(rho) for rho in best]


def _table(secure: Secure, schema: Schema) -> Json:
    partner = secure.partner
    table: Json = {
        "partner": {
            "name": partner.name,
            "url": partner.url,
            "public_key": partner.public_key.hex(),
        },
        "delta": decimal(secure.delta),
    }
    if secure.local_epsilon:
        table["local_epsilon"] = decimal(secure.local_epsilon)
    if secure.split_by != every_split(schema.segments):
        table["split_by"] = secure.split_by
    return table


def _local_designs(schema: Schema, secure: Secure) -> dict[str, Json]:
    """The keys of the metrics that can't be shared, which divide `local_epsilon`."""
    local = [metric for metric in schema.metrics if METRIC_TYPES[metric.type].stays_local]
    if local and not secure.local_epsilon:
        raise PlanError(
            f"{schema.source}: secure.local_epsilon: is missing, and metrics.{local[0].name} needs "
            f"it, since a {local[0].type} is randomized on the device. Add local_epsilon = 6 under "
            "[secure], or remove that metric."
        )
    if secure.local_epsilon and not local:
        raise PlanError(
            f"{schema.source}: secure.local_epsilon: no metric stays local. Remove this key."
        )
    parts = divide_epsilon(local, Fraction(secure.local_epsilon)) if secure.local_epsilon else []
    return {
        metric.name: KINDS[metric.type].design(metric.keys, odds_of(part)).keys
        for metric, part in zip(local, parts, strict=True)
    }


def _draft_keys(metric: MetricSchema) -> Json:
    """Return a metric's keys for a draft lock, with so much noise that any epsilon is met."""
    mechanism = _mechanism(MAX_SIGMA / 2, 1) if metric.weight else {"name": "none"}
    return {**KINDS[metric.type].shared_keys, "mechanism": mechanism}


def _mechanism(sigma: float, chunk_length: int) -> Json:
    rounded = _ROUND_UP.create_decimal(max(sigma * _MARGIN, MIN_SIGMA))
    return {"name": SHARED, "sigma": decimal(float(rounded)), "chunk_length": chunk_length}


def _chunk_length(encoding: Encoding) -> int:
    """Return the chunk length with the shortest proof, near the encoded length's root."""
    most = min(2 * math.isqrt(encoding.circuit(1).encoded_length) + 2, MAX_CHUNK_LENGTH)
    return min(range(1, most + 1), key=lambda length: encoding.circuit(length).proof_length)


def _within_size(plan: Plan, source: str) -> Plan:
    if plan.largest_upload <= MAX_SECURE_UPLOAD:
        return plan
    largest = max(plan.metrics.values(), key=lambda metric: metric.mechanism.report_length)
    raise PlanError(
        f"{source}: metrics: a secure upload would take {math.ceil(plan.largest_upload / 1024):,} "
        f"KiB, and the limit is {MAX_SECURE_UPLOAD // 1024} KiB. The largest metric is "
        f"{largest.name}, with {largest.mechanism.report_length // 1024:,} KiB. Shorten it, or "
        "remove some metrics."
    )
