"""Whether uploads are getting in and being counted, as `/v1/health` and the pages tell it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct, convert

from hubbub_aggregator.secure import WaitingUploads, waiting_of
from hubbub_collector import ACCEPTED_TOPIC, REFUSED_TOPIC, UNKNOWN_PLAN_TOPIC, Reason, refusal_of
from hubbub_store import Note, Store
from hubbub_store.clock import doubts_of

_UNKNOWN_PLANS_SHOWN = 5
_CLOCKS_DIFFER = 300  # seconds by which two servers may disagree
_DATED = (Reason.TOO_OLD, Reason.FUTURE_PERIOD)
_LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Accepted(Struct):
    """An app's uploads that were stored in the last 35 days."""

    app: str
    uploads: int
    last_at: datetime


class Rejection(Struct):
    """How many uploads were refused for one reason on one UTC day."""

    day: str
    app: str | None
    reason: str
    uploads: int


class LastRejection(Struct):
    """The latest upload of an app that was refused for one reason."""

    reason: str
    app: str | None
    at: datetime
    period: datetime | None  # the upload's period, if it was refused as too old or too new
    trouble: str | None  # the store's error, if it was refused as `busy`


class UnknownPlan(Struct):
    """A plan that uploads named while the store lacked it."""

    digest: str
    last_at: datetime
    published: bool  # whether the plan has been published since


class Pending(Struct):
    """An app's secure uploads that were accepted, and wait for one partner."""

    app: str
    partner: str
    fingerprint: str
    unverified: int
    verified: int
    since: datetime | None
    why: str  # empty if nothing waits
    stuck: bool  # whether they will wait until an operator acts
    next_reveals: dict[str, datetime]  # by the period of the metrics that each reveals


class Health(Struct):
    """The state of the intake, for all apps. Counts are of the last 35 days."""

    accepting: bool
    refusal: str | None  # why the store would not take an upload now
    backlog: int
    lag_seconds: float
    warnings: list[str]
    accepted: list[Accepted]
    rejected: dict[str, int]
    rejections: list[Rejection]
    last_rejections: list[LastRejection]
    unknown_plans: list[UnknownPlan]
    pending: list[Pending]


async def health(store: Store, now: float) -> Health:
    """Gather the state of the intake for all apps. Dated lists start with the latest entry."""
    refusal, backlog, rejections, warnings, notes, plans = await asyncio.gather(
        refusal_of(store),
        store.backlog(),
        store.rejections(),
        store.warnings(),
        store.notes(""),
        store.plans(),
    )
    notes.sort(key=lambda note: (is_ahead(note.at, now), -note.at))
    rejected: Counter[str] = Counter()
    for each in rejections:
        rejected[each.reason] += each.uploads
    published = {plan.digest.hex() for plan in plans}
    doubts = doubts_of(notes)
    # An aggregator whose clock is in doubt dates its signs of life by the earlier time.
    reveal_clock = min([now, *(doubt.at for doubt in doubts)])
    return Health(
        accepting=refusal is None,
        refusal=None if refusal is None else str(refusal),
        backlog=backlog.uploads,
        lag_seconds=backlog.lag,
        warnings=[*(doubt.text for doubt in doubts), *warnings],
        accepted=_accepted(_on(ACCEPTED_TOPIC, notes)),
        rejected=dict(rejected.most_common()),
        rejections=[
            Rejection(moment(day).date().isoformat(), app or None, reason, uploads)
            for day, app, reason, uploads in sorted(rejections, reverse=True)
        ],
        last_rejections=[_last_rejection(note) for note in _on(REFUSED_TOPIC, notes)],
        unknown_plans=[
            UnknownPlan(note.text, moment(note.at), note.text in published)
            for note in _on(UNKNOWN_PLAN_TOPIC, notes)[:_UNKNOWN_PLANS_SHOWN]
        ],
        pending=[_pending(each, reveal_clock) for each in await waiting_of(store, reveal_clock)],
    )


def is_ahead(at: float, now: float) -> bool:
    """Return whether a server's clock was wrong when it dated something `at`.

    Such a date says nothing of when the thing happened, so it must not pass for the latest.
    """
    return at > now + _CLOCKS_DIFFER


def moment(seconds: float) -> datetime:
    """Convert a Unix time to a UTC datetime, stopping at the year 9999.

    The limit is needed because a sender can name a period far beyond any calendar.
    """
    return datetime.fromtimestamp(min(seconds, _LAST_DATE), UTC)


def _pending(waiting: WaitingUploads, now: float) -> Pending:
    coming = {each.period: moment(each.at) for each in reversed(waiting.reveals) if each.at > now}
    since = waiting.since and moment(waiting.since)
    return convert(waiting._asdict() | {"since": since, "next_reveals": coming}, Pending)


def _on(topic: str, notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.topic.startswith(topic)]


def _accepted(days: Sequence[Note]) -> list[Accepted]:
    apps: dict[str, Accepted] = {}
    for day in days:
        apps.setdefault(day.app, Accepted(day.app, 0, moment(day.at))).uploads += day.times
    return list(apps.values())


def _last_rejection(note: Note) -> LastRejection:
    reason = note.topic.removeprefix(REFUSED_TOPIC)
    period = moment(int(note.text)) if reason in _DATED else None
    trouble = note.text if reason == Reason.BUSY else None
    return LastRejection(reason, note.app or None, moment(note.at), period, trouble)
