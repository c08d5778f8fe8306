"""Putting uploads straight into a store, with seeded noise, so that the figures repeat."""

import os
import random
from collections import defaultdict

import msgpack

from hubbub.core.marks import plain_marks
from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import Upload, draw_reports, hold_values, segment_indexes
from hubbub_aggregator import publish, tally_pending
from hubbub_store._protocol import NewUploads
from hubbub_store._rows import layouts_by_marks


async def fill(store, visits, seed=6):
    """Publish, store and tally. A visit is an `Upload`, or holds the arguments of `seal`.

    An `Upload` brings its own tickets, so give its `SimulatedDevice` a seeded source.
    """
    below, published, rows = random.Random(seed).randrange, set(), defaultdict(dict)
    for visit in visits:
        upload = visit if isinstance(visit, Upload) else _upload(*visit)
        plan, start, indexes, marks, held, check_in = vars(upload).values()
        if plan not in published:
            await publish(store, plan)
            published.add(plan)
        if plan.secure:  # its shares can't be seeded
            sealed = msgpack.unpackb(upload.seal(), strict_map_key=False)
            upload_id, reports, envelope = sealed[2], sealed[5], sealed[7]
        else:
            upload_id, envelope = os.urandom(16), b""
            reports = draw_reports(plan, held, below, marks.answered, check_in)
        layout = layouts_by_marks(plan)[marks.code]
        row = layout.pack(indexes, reports, marks, upload_id, envelope)
        rows[plan, start, layout][upload_id] = row
    for (plan, start, _), packed in rows.items():
        await store.append([NewUploads(plan, start, list(packed), list(packed.values()))], 35 * DAY)
    await tally_pending(store)


def _upload(plan, values, segments, at):
    start = period_start(plan.period, at)
    indexes = segment_indexes(plan, segments)
    return Upload(plan, start, indexes, plain_marks(plan), hold_values(plan, values))
