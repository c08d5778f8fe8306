"""Sealing: a period's values become an upload. Nothing else decides what leaves a device."""

from __future__ import annotations

import time

from hubbub.core.draw import systematic
from hubbub.core.periods import period_start
from hubbub.core.plan import OTHER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.plan import Plan

WIRE_FORMAT = 1
ID_LENGTH = 16


def seal(
    plan: Plan,
    values: Mapping[str, object],
    segments: Mapping[str, str] | None = None,
    at: float | None = None,
) -> bytes:
    """Randomize one device's values for the period that holds `at` (default: now).

    Returns the body for `POST /v1/reports`. There is no ledger here: every call spends the
    plan's epsilon anew. A value of None is the same as none. Raises ValueError for a metric,
    segment or item that the plan lacks, and for a value of the wrong kind.
    """
    held = {}
    for name, value in values.items():
        if name not in plan.metrics:
            raise ValueError(f"the plan has no metric {name!r}; it has {', '.join(plan.metrics)}")
        if value is not None:
            held[name] = plan.metrics[name].hold(value)
    start = period_start(plan.period, time.time() if at is None else at)
    return seal_held(plan, held, segment_indexes(plan, segments or {}), start)


def segment_indexes(plan: Plan, segments: Mapping[str, str]) -> list[int]:
    """Each of the plan's segments as an index; a missing or unlisted value is "other"."""
    for name in segments:
        if name not in plan.segments:
            known = ", ".join(plan.segments) or "none"
            raise ValueError(f"the plan has no segment {name!r}; it has {known}")
    return [
        values.index(segments[name] if segments.get(name) in values else OTHER)
        for name, values in plan.segments.items()
    ]


def seal_held(plan: Plan, held: Mapping[str, Any], segments: list[int], start: int) -> bytes:
    """The upload for these held values, under a fresh id."""
    # Imported here because most runs of an app have nothing to seal.
    import secrets

    import msgpack

    reports = draw_reports(plan, held, secrets.randbelow)
    upload_id = secrets.token_bytes(ID_LENGTH)
    body: bytes = msgpack.packb([WIRE_FORMAT, plan.digest, upload_id, start, segments, reports])
    return body


def draw_reports(plan: Plan, held: Mapping[str, Any], below: Below) -> dict[int, bytes]:
    """Reports by metric index, in rising order. The metrics are drawn before a value is read."""
    metrics = list(plan.metrics.values())
    drawn = systematic([metric.tickets for metric in metrics], plan.metrics_per_upload, below)
    return {index: metrics[index].report(held.get(metrics[index].name), below) for index in drawn}
