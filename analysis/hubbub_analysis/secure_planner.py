"""Choosing each metric's noise in secure mode, where an upload carries all metrics that are due.

As in local mode, the planner minimizes the weighted sum of the logarithms of the variances. A
metric's variance is its squared sensitivity over its rho, so the weights divide rho.
"""

import json
import math
from decimal import ROUND_CEILING, Context
from fractions import Fraction

from hubbub import Plan, PlanError
from hubbub.core.fields import decimal
from hubbub.core.mechanisms import SHARED
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.secure.shared import MAX_CHUNK_LENGTH, MAX_SIGMA, MIN_SIGMA, Encoding
from hubbub.core.secure.trust import MAX_SECURE_UPLOAD, Secure
from hubbub.core.secure.zcdp import rho_for
from hubbub_analysis.budget import divide_epsilon, odds_of
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.schema import MetricSchema, Schema

_ROUND_UP = Context(prec=5, rounding=ROUND_CEILING)
_MARGIN = 1 + 1e-9  # for the last bits of a float


def secure_plan(schema: Schema, secure: Secure, lock: Json) -> Plan:
    """Choose each metric's noise, and return the plan, or raise PlanError.

    `lock` lacks only its mechanisms and its `secure` table. Rho adds up over metrics, so each gets
    a part in proportion to its weight, and sigma = sqrt(squared sensitivity / (2 rho)).
    """
    lock = lock | {"secure": _table(secure)}
    designs = _local_designs(schema, secure)
    lock["metrics"] = [
        table | designs.get(metric.name, _draft_keys(metric))
        for table, metric in zip(lock["metrics"], schema.metrics, strict=True)
    ]
    # The sensitivities are the SDK's own, read from a draft whose noise meets any epsilon.
    shared = Plan(json.dumps(lock), schema.source).shared
    weights = {index: schema.metrics[index].weight for index in shared}
    if not weights:
        raise PlanError(
            f"{schema.source}: secure: every metric stays local, so the partner would have nothing "
            "to do. Remove [secure], or add a metric of another type."
        )
    rho_of_a_weight = rho_for(schema.epsilon, secure.delta) / sum(weights.values())
    for index, mechanism in shared.items():
        sigma = math.sqrt(mechanism.squared_sensitivity / (2 * rho_of_a_weight * weights[index]))
        lock["metrics"][index]["mechanism"] = _mechanism(sigma, _chunk_length(mechanism.encoding))
    return _within_size(Plan(json.dumps(lock), schema.source), schema.source)


def _table(secure: Secure) -> Json:
    partner = secure.partner
    return {
        "partner": {
            "name": partner.name,
            "url": partner.url,
            "public_key": partner.public_key.hex(),
        },
        "delta": decimal(secure.delta),
    } | ({"local_epsilon": decimal(secure.local_epsilon)} if secure.local_epsilon else {})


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
