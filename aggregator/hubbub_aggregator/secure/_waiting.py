"""What waits to be revealed, and why."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.secure.trust import Partner, fingerprint
from hubbub_aggregator.secure._parcels import RECEIVED, BatchState, PartKey, ReceivedKey
from hubbub_aggregator.secure._plan_parcels import PlanParcels
from hubbub_aggregator.secure._standby import WHY_ON_STANDBY, is_on_standby
from hubbub_analysis.batches import Arrivals, BatchKey, reveal_time
from hubbub_store import Note, Store

NOTE_EVERY = 20.0
_NOTE_LASTS = 6 * NOTE_EVERY
_TOPIC = "partner:"
_HOW_OFTEN = {"hour": "hourly", "day": "daily", "week": "weekly", "month": "monthly"}


class DueReveal(NamedTuple):
    """When the waiting uploads of one day, week or month are due to be revealed."""

    at: int
    period: str  # of their metrics
    start: int


class WaitingUploads(NamedTuple):
    """The uploads of one app that wait for one partner. Each check-in counts as one here."""

    app: str
    partner: str
    fingerprint: str
    unverified: int
    verified: int
    since: float | None
    why: str  # empty if nothing waits, unless the store is on standby
    stuck: bool  # until an operator acts
    reveals: Sequence[DueReveal] = ()  # of the verified uploads, the earliest first


@dataclass
class VerifiedParts:
    """A summary of a plan's parts, by batch, with the state of each batch in their periods."""

    arrivals: dict[BatchKey, Arrivals]  # of the parts that are not settled
    states: dict[BatchKey, BatchState]
    with_settled_parts: set[BatchKey]  # parts that can be deleted

    @classmethod
    async def read(cls, parcels: PlanParcels) -> "VerifiedParts":
        """Summarise the parts from their keys, without reading their sums."""
        parts = defaultdict[BatchKey, list[PartKey]](list)
        for part in await parcels.parts():
            parts[part.batch].append(part)
        found = cls({}, await parcels.batch_states(parts), set())
        for batch, listed in parts.items():
            settled = set(found.states[batch].settled)
            if left := [part for part in listed if part.name not in settled]:
                found.arrivals[batch] = Arrivals(
                    sum(part.uploads for part in left),
                    min(part.first for part in left),
                    max(part.last for part in left),
                    sum(part.later_check_ins for part in left),
                )
            if len(left) < len(listed):
                found.with_settled_parts.add(batch)
        return found


def note(public_key: bytes, app: str, now: float, trouble: str) -> Note:
    """Make the note that tells Health that an aggregator has this pairing, and of any trouble."""
    return Note(_TOPIC + fingerprint(public_key), app, now, text=trouble)


async def waiting_of(store: Store, now: float, only_app: str | None = None) -> list[WaitingUploads]:
    """Describe what waits to be revealed, for each app and partner that have a secure plan."""
    notes = {(each.topic, each.app): each for each in await store.notes(_TOPIC)}
    plans = defaultdict[tuple[str, str], list[Plan]](list)
    partners: dict[str, Partner] = {}
    for plan in await store.plans():
        if plan.secure and only_app in (None, plan.app):
            plans[plan.app, plan.secure.partner.fingerprint].append(plan)
            partners[plan.secure.partner.fingerprint] = plan.secure.partner
    found = [
        await _waiting(store, some, partners[key], notes.get((_TOPIC + key, app)), now)
        for (app, key), some in plans.items()
    ]
    if await is_on_standby(store):
        return [each._replace(why=WHY_ON_STANDBY, stuck=True) for each in found]
    return found


async def _waiting(
    store: Store, plans: Sequence[Plan], partner: Partner, latest: Note | None, now: float
) -> WaitingUploads:
    unverified = verified = 0
    since, due = float("inf"), set[DueReveal]()
    for plan in plans:
        parcels = PlanParcels(store, plan)
        for shard in range(store.shards):
            async for key, _ in parcels.items(shard, RECEIVED, keys_only=True):
                parcel = ReceivedKey.read(key)
                unverified, since = unverified + parcel.size, min(since, parcel.at)
        arrivals = (await VerifiedParts.read(parcels)).arrivals
        verified += _uploads(arrivals)
        since = min([since, *(each.first for each in arrivals.values())])
        due |= {DueReveal(reveal_time(plan, each), each.period, each.start) for each in arrivals}
    about = plans[0].app, partner.name, partner.fingerprint, unverified, verified
    if not unverified + verified:
        return WaitingUploads(*about, None, "", False)
    reveals = sorted(due)
    if latest is None or latest.at < now - _NOTE_LASTS:
        why = (
            f"No aggregator with a pairing for {partner.name} is running. Give the server that you "
            "run --pairing pairing.json, or start `hubbub aggregator --pairing pairing.json`."
        )
        return WaitingUploads(*about, since, why, True, reveals)
    why = latest.text or _why(plans[0].app, reveals, now)
    return WaitingUploads(*about, since, why, bool(latest.text), reveals)


def _uploads(arrivals: Mapping[BatchKey, Arrivals]) -> int:
    """One upload can wait in a batch of each kind of period, so only the largest kind counts."""
    by_period = Counter[str]()
    for batch, each in arrivals.items():
        by_period[batch.period] += each.uploads + each.later_check_ins
    return max(by_period.values(), default=0)


def _why(app: str, reveals: Sequence[DueReveal], now: float) -> str:
    if not reveals:
        return "They are being verified with the partner."
    sentences, coming = [], dict[str, int]()
    for each in reveals:
        if each.at > now:
            coming.setdefault(each.period, each.at)
    if coming:
        sentences.append("Each batch adds noise, so a period is revealed once, after it ends.")
    for period, at in coming.items():
        when = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"
        sentences.append(f"The next reveal of {_HOW_OFTEN[period]} metrics is at {when}.")
    if reveals[0].at <= now:
        sentences.append("Uploads of past periods wait for others to share their noise.")
    sentences.append(f"`hubbub reveal {app} --pairing pairing.json` reveals all of them now.")
    return " ".join(sentences)


async def unverified_uploads(store: Store, plans: Sequence[Plan]) -> Counter[int]:
    """Count the tallied uploads that have no verdict yet, by the start of their own period."""
    uploads = Counter[int]()
    for plan in (plan for plan in plans if plan.shared):
        for shard in range(store.shards):
            async for key, _ in PlanParcels(store, plan).items(shard, RECEIVED, keys_only=True):
                parcel = ReceivedKey.read(key)
                uploads[parcel.start] += parcel.uploads
    return +uploads  # without the periods that have only later check-ins
