"""Sealing: held values become an upload. Nothing else decides what leaves a device."""

from __future__ import annotations

from hubbub.core.marks import plain_marks
from hubbub.core.metrics.base import OTHER
from hubbub.core.segments import listed_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan

WIRE_FORMATS = (1, 2)  # an upload has the format of its plan's lock
ID_LENGTH = 16


def hold_values(plan: Plan, values: Mapping[str, object]) -> dict[str, Any]:
    """One value for each of some metrics, as a device would hold them. None is the same as none."""
    held = {}
    for name, value in values.items():
        if name not in plan.metrics:
            raise ValueError(f"the plan has no metric {name!r}; it has {', '.join(plan.metrics)}")
        if value is not None:
            held[name] = plan.metrics[name].hold(value)
    return held


def segment_indexes(plan: Plan, segments: Mapping[str, str]) -> list[int]:
    """Each of the plan's segments as an index; a missing or unlisted value is "other"."""
    for name in segments:
        if name not in plan.segments:
            known = ", ".join(plan.segments) or "none"
            raise ValueError(f"the plan has no segment {name!r}; it has {known}")
    return [
        values.index(listed_value(values, segments.get(name)) or OTHER)
        for name, values in plan.segments.items()
    ]


def seal_held(
    plan: Plan, held: Mapping[str, Any], segments: list[int], start: int, marks: Marks | None = None
) -> bytes:
    """The upload for those held values that are due, under a fresh id. By default all are due."""
    # Imported here because most runs of an app have nothing to seal.
    import secrets

    import msgpack

    marks = marks or plain_marks(plan)
    upload_id = secrets.token_bytes(ID_LENGTH)
    upload = [plan.format, plan.digest, upload_id, start, segments]
    if plan.secure:
        from hubbub.core.secure.sharing import Header, share

        symbols = draw_symbols(plan, held, secrets.randbelow, marks.due)
        reports, envelope = share(plan, Header(upload_id, start, segments, marks.code), symbols)
        upload += [reports, marks.code, envelope]
    else:
        upload.append(draw_reports(plan, held, secrets.randbelow, marks.due))
        if plan.format > 1:
            upload.append(marks.code)
    body: bytes = msgpack.packb(upload)
    return body


def draw_symbols(
    plan: Plan, held: Mapping[str, Any], below: Below, due: frozenset[str] | None = None
) -> dict[int, list[int]]:
    """Symbols by metric index, in rising order. The metrics are drawn before a value is read."""
    metrics = list(plan.metrics.values())
    drawn = plan.draw_for(plan.metric_periods if due is None else due).pick(below)
    return {at: metrics[at].symbols(metrics[at].value_in(held), below) for at in drawn}


def draw_reports(
    plan: Plan, held: Mapping[str, Any], below: Below, due: frozenset[str] | None = None
) -> dict[int, bytes]:
    """Reports by metric index, in rising order."""
    metrics = list(plan.metrics.values())
    drawn = plan.draw_for(plan.metric_periods if due is None else due).pick(below)
    return {at: metrics[at].report(metrics[at].value_in(held), below) for at in drawn}
