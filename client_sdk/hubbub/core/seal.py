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

ID_LENGTH = 16


class Upload:
    """An upload before it is randomized. `start` is that of its period, `segments` has the index of
    each segment's value, and `held` has the values that it covers, by the metric's name.
    """

    def __init__(
        self, plan: Plan, start: int, segments: list[int], marks: Marks, held: Mapping[str, Any]
    ) -> None:
        self.plan = plan
        self.start = start
        self.segments = segments
        self.marks = marks
        self.held = held

    def seal(self) -> bytes:
        """Randomize the values, and return the bytes to send. Each call spends epsilon anew."""
        return seal_held(self.plan, self.held, self.segments, self.start, self.marks)


def hold_values(plan: Plan, values: Mapping[str, object]) -> dict[str, Any]:
    """Return these values as a device would hold them. A value of None is left out."""
    held = {}
    for name, value in values.items():
        if name not in plan.metrics:
            raise ValueError(f"the plan has no metric {name!r}; it has {', '.join(plan.metrics)}")
        if value is not None:
            held[name] = plan.metrics[name].hold(value)
    return held


def segment_indexes(plan: Plan, segments: Mapping[str, str]) -> list[int]:
    """Return the index of each segment's value. A missing or unlisted value is "other"."""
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
    """Return the bytes of an upload, under a fresh id. Without `marks`, every metric is due."""
    # Imported here because most runs of an app have nothing to seal.
    import secrets

    import msgpack

    marks = marks or plain_marks(plan)
    upload_id = secrets.token_bytes(ID_LENGTH)
    upload = [plan.upload_version, plan.digest, upload_id, start, segments]
    if plan.secure:
        from hubbub.core.secure.sharing import Header, share

        symbols = draw_symbols(plan, held, secrets.randbelow, marks.due)
        reports, envelope = share(plan, Header(upload_id, start, segments, marks.code), symbols)
        upload += [reports, marks.code, envelope]
    else:
        upload.append(draw_reports(plan, held, secrets.randbelow, marks.due))
        if plan.has_marks:
            upload.append(marks.code)
    body: bytes = msgpack.packb(upload)
    return body


def draw_symbols(
    plan: Plan, held: Mapping[str, Any], below: Below, due: frozenset[str] | None = None
) -> dict[int, list[int]]:
    """Draw the metrics without a look at any value, and return their symbols by metric index."""
    metrics = list(plan.metrics.values())
    drawn = plan.draw_for(plan.metric_periods if due is None else due).pick(below)
    return {at: metrics[at].symbols(metrics[at].value_in(held), below) for at in drawn}


def draw_reports(
    plan: Plan, held: Mapping[str, Any], below: Below, due: frozenset[str] | None = None
) -> dict[int, bytes]:
    """Draw the metrics without a look at any value, and return their reports by metric index."""
    metrics = list(plan.metrics.values())
    drawn = plan.draw_for(plan.metric_periods if due is None else due).pick(below)
    return {at: metrics[at].report(metrics[at].value_in(held), below) for at in drawn}
