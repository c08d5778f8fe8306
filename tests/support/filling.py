"""Putting uploads straight into a store, with seeded noise, so that the figures repeat."""

import os
import random
from collections import defaultdict

from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import draw_reports, segment_indexes
from hubbub_aggregator import publish, tally_pending
from hubbub_store._protocol import Batch
from hubbub_store._rows import RowLayout


async def fill(store, visits, seed=6):
    """Publish, store and tally. A visit holds the arguments of `seal`."""
    below, layouts, rows = random.Random(seed).randrange, {}, defaultdict(list)
    for plan, values, segments, at in visits:
        if plan not in layouts:
            await publish(store, plan)
            layouts[plan] = RowLayout(plan)
        held = {
            name: plan.metrics[name].hold(value)
            for name, value in values.items()
            if value is not None
        }
        row = layouts[plan].pack(segment_indexes(plan, segments), draw_reports(plan, held, below))
        rows[plan, period_start(plan.period, at)].append(row)
    for (plan, period), packed in rows.items():
        ids = [os.urandom(16) for _ in packed]
        await store.append([Batch(plan, period, ids, packed)], 35 * DAY)
    await tally_pending(store)
