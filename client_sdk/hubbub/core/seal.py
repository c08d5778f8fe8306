"""Sealing: held values become an upload. Nothing else decides what leaves a device."""

from __future__ import annotations

from hubbub.core.following import CheckIn
from hubbub.core.marks import plain_marks
from hubbub.core.metrics.base import OTHER
from hubbub.core.segments import listed_value
from hubbub.core.token import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.marks import Marks
    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan

ID_LENGTH = 16


class Upload:
    """An upload before it is randomized. `start` is that of its period, `segments` has the index of
    each segment's value, and `held` has the values that it covers, by the metric's name.

    An upload that is a `check_in` covers only the items of a followed metric that are new.
    """

    def __init__(
        self,
        plan: Plan,
        start: int,
        segments: list[int],
        marks: Marks,
        held: Mapping[str, Any],
        check_in: CheckIn | None = None,
    ) -> None:
        self.plan = plan
        self.start = start
        self.segments = segments
        self.marks = marks
        self.held = held
        self.check_in = check_in

    def seal(self) -> bytes:
        """Randomize the values, and return the bytes to send. Each call spends epsilon anew."""
        return seal_held(self.plan, self.held, self.segments, self.start, self.marks, self.check_in)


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
    plan: Plan,
    held: Mapping[str, Any],
    segments: list[int],
    start: int,
    marks: Marks | None = None,
    check_in: CheckIn | None = None,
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

        symbols = draw_symbols(plan, held, secrets.randbelow, marks.answered, check_in)
        reports, envelope = share(plan, Header(upload_id, start, segments, marks.code), symbols)
        upload += [reports, marks.code, envelope]
    else:
        upload.append(draw_reports(plan, held, secrets.randbelow, marks.answered, check_in))
        if plan.has_marks:
            upload.append(marks.code)
    body: bytes = msgpack.packb(upload)
    return body


def draw_first_check_in(plan: Plan, marks: Marks, below: Below) -> CheckIn:
    """Draw the metrics that a device answers in a period, and the ticket of each followed one.

    No value is given to this, so neither can depend on one.
    """
    metrics, drawn = list(plan.metrics.values()), plan.draw_for(marks).pick(below)
    tokens = {at: token for at in drawn if isinstance(token := metrics[at].mechanism, Token)}
    return CheckIn(1, drawn, {at: token.draw_ticket(below) for at, token in tokens.items()}, {})


def draw_symbols(
    plan: Plan,
    held: Mapping[str, Any],
    below: Below,
    due: frozenset[str] | None = None,
    check_in: CheckIn | None = None,
) -> dict[int, list[int]]:
    """Return the symbols of the metrics that an upload carries, by the metric's index."""
    return {
        at: _symbols(at, metric, held, below, check_in)
        for at, metric in _carried(plan, below, due, check_in).items()
    }


def draw_reports(
    plan: Plan,
    held: Mapping[str, Any],
    below: Below,
    due: frozenset[str] | None = None,
    check_in: CheckIn | None = None,
) -> dict[int, bytes]:
    """Return the reports of the metrics that an upload carries, by the metric's index."""
    reports = {}
    for at, metric in _carried(plan, below, due, check_in).items():
        if check_in and isinstance(token := metric.mechanism, Token):
            ticket, seen = check_in.tickets[at], check_in.seen.get(at, 0)
            ranked = _symbols(at, metric, held, below, check_in)
            reports[at] = token.tell(ticket, check_in.number, seen, ranked)
        else:
            reports[at] = metric.report(metric.value_in(held), below)
    return reports


def _carried(
    plan: Plan, below: Below, due: frozenset[str] | None, check_in: CheckIn | None
) -> dict[int, Metric]:
    """Draw the metrics without a look at any value. A check-in's are drawn already."""
    metrics, due = list(plan.metrics.values()), plan.metric_periods if due is None else due
    if check_in:
        return {at: metrics[at] for at in check_in.metrics}
    return {at: metrics[at] for at in plan.draws[due].pick(below)} if due else {}


def _symbols(
    at: int, metric: Metric, held: Mapping[str, Any], below: Below, check_in: CheckIn | None
) -> list[int]:
    if check_in and metric.followed:
        return metric.ranked(metric.value_in(held), check_in.seen.get(at, 0), below)
    return metric.symbols(metric.value_in(held), below)
