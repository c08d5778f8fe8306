"""Secure uploads that each fill a bucket of their own, so a loss or a double count shows."""

import asyncio
import json
import time
from collections import Counter
from typing import NamedTuple

import hubbub
from hubbub.core.marks import Marks, plain_marks
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator import tallies, tally_pending
from hubbub_aggregator.secure import reveal_now
from hubbub_analysis.query import Selection
from hubbub_store import NewUploads, layouts_by_marks
from tests.support.makers import Held

BUCKETS = [f"b{at}" for at in range(60)]
DAILY = Marks({"day"}, (), {"day"})  # of a device that has been seen this week
METRICS = ("daily", "monthly")
SCHEMA = f"""
app = "notes"
epsilon = 1.0
period = "day"
send = "early"
count_devices = true

[segments]
os = ["linux", "macos"]

[metrics.daily]
type = "choice"
items = {json.dumps(BUCKETS)}

[metrics.monthly]
type = "choice"
period = "month"
items = {json.dumps(BUCKETS)}
"""


class Counted(NamedTuple):
    buckets: Counter
    uploads: int
    pending: int
    batches: int
    draws: int  # of `plain_noise`


class Crowd:
    def __init__(self, store, plan, pairing):
        self.store, self.plan, self.pairing = store, plan, pairing
        self.sent = {metric: Counter() for metric in METRICS}

    def seal(self, count, at=None, os="linux", marks=None):
        bodies, marks = [], marks or plain_marks(self.plan)
        for _ in range(count):
            bucket = self.sent["daily"].total() % len(BUCKETS)
            values = dict.fromkeys(METRICS, BUCKETS[bucket])
            bodies.append(hubbub.seal(self.plan, values, {"os": os}, at, marks=marks))
            for metric in self.plan.due_metrics(Marks.of(Held(bodies[-1]).marks).due):
                self.sent[metric.name][bucket] += 1
        return bodies

    async def append(self, uploads):
        """Store `Held` uploads of one period and set of marks, as a collector does."""
        layout, marks = layouts_by_marks(self.plan)[uploads[0].marks], Marks.of(uploads[0].marks)
        rows = [layout.pack(u.segments, u.reports, marks, u.id, u.envelope) for u in uploads]
        batch = NewUploads(self.plan, uploads[0].start, [upload.id for upload in uploads], rows)
        [stored] = await self.store.append([batch], 200 * DAY)
        assert not stored.failed

    async def send(self, count, **options):
        await self.append([Held(body) for body in self.seal(count, **options)])

    async def reveal(self, store=None):
        await tally_pending(store or self.store)
        return await reveal_now(store or self.store, [self.pairing], self.plan.app, workers=0)

    async def counted(self, metric="daily", **filters):
        selected, _ = await tallies(self.store, Selection((self.plan,), **filters), metric)
        tally = selected.tally
        _, *counts, draws = tally.sums.sum(axis=0).tolist()[: len(BUCKETS) + 2]
        buckets = Counter({at: count for at, count in enumerate(counts) if count})
        totals = (int(each.sum()) for each in (tally.uploads, tally.pending, tally.batches))
        return Counted(buckets, *totals, draws)

    async def assert_exact(self):
        """Each upload counts once, and each batch has one draw of noise from each server."""
        for metric, sent in self.sent.items():
            found = await self.counted(metric)
            assert found == (sent, sent.total(), 0, found.batches, 2 * found.batches), metric
        for shard in range(self.store.shards):
            left = await self.store.read_parcels(shard, self.plan.digest, keys_only=True)
            assert [key for key in left.values if key.startswith((b"r", b"p"))] == []


def days_ago(days):
    return period_start("day", time.time()) - days * DAY


async def eventually(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (value := await condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return value
