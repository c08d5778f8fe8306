"""Stores of every kind, uploads to put in them, and their tallies worked out the slow way."""

import random
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub.core.periods import DAY
from hubbub.core.seal import draw_reports
from hubbub_aggregator import publish, tallies
from hubbub_analysis.counting import count_reports, tally_length
from hubbub_analysis.query import Selection, period_name
from hubbub_store import RowLayout
from hubbub_store._protocol import NewUploads
from tests.support.plans import plan_of

layout_of = lru_cache(RowLayout)
PLAN = plan_of()
MAX_AGE = 35 * DAY


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


TODAY = at("2100-03-10")  # far enough ahead that no aggregator finds its ids expired


class Upload(NamedTuple):
    plan: object
    period: int
    id: bytes
    segments: tuple
    reports: dict


def uploads(count, plan=PLAN, periods=(TODAY,), seed=None):
    rng = random.Random(seed)
    combinations = layout_of(plan).combinations
    drawn = [draw_reports(plan, {}, rng.randrange) for _ in range(min(count, 300))]
    return [
        Upload(
            plan,
            rng.choice(periods),
            rng.randbytes(16),
            rng.choice(combinations),
            rng.choice(drawn),
        )
        for _ in range(count)
    ]


def batches(sent):
    found = {}
    for plan, period, upload_id, segments, reports in sent:
        batch = found.setdefault((plan, period), NewUploads(plan, period, [], []))
        batch.ids.append(upload_id)
        batch.rows.append(layout_of(plan).pack(segments, reports))
    return list(found.values())


async def send(store, sent):
    """Append, and return how many were new."""
    results = await store.append(batches(sent), MAX_AGE)
    assert not any(result.failed for result in results)
    return len(sent) - sum(len(result.duplicates) for result in results)


async def fill(store, sent):
    for plan in dict.fromkeys(upload.plan for upload in sent):
        await publish(store, plan)
    return await send(store, sent)


def expected_totals(sent, selection, metric, by=None):
    groups = defaultdict(list)
    for upload in sent:
        held = {
            name: values[index]
            for (name, values), index in zip(
                upload.plan.segments.items(), upload.segments, strict=True
            )
        }
        if (
            upload.plan in selection.plans
            and selection.start <= upload.period < selection.end
            and all(held.get(name) == value for name, value in selection.segments.items())
        ):
            when = period_name(upload.plan.period, upload.period)
            group = when if by == "period" else by and held.get(by.partition(".")[2])
            groups[upload.plan, group].append(upload)
    totals = {}
    for (plan, group), members in groups.items():
        index, asked = list(plan.metrics).index(metric), plan.metrics[metric]
        reports = [each.reports[index] for each in members if index in each.reports]
        counts = [0] * tally_length(asked)
        if reports:
            matrix = np.array([list(report) for report in reports], np.uint8)
            counts = count_reports(asked, matrix).tolist()
        periods = [each.period for each in members]
        totals[plan, group] = (len(members), min(periods), max(periods), len(reports), counts)
    return totals


async def stored_totals(store, selection, metric, by=None):
    """Of plans whose metrics are all due in every upload."""
    selected, names = await tallies(store, selection, metric, by)
    tally, totals = selected.tally, {}
    for row, (reports, *counts) in enumerate(tally.sums.tolist()):
        plan = selection.plans[tally.plan[row]]
        extent = tally.uploads[row], tally.first_period[row], tally.last_period[row]
        counts = counts[: tally_length(plan.metrics[metric])]
        totals[plan, names[tally.group[row]]] = (*extent, reports, counts)
    return totals


async def stored_uploads(store, plan=PLAN):
    """Without tallying what waits."""
    selected, _ = await tallies(store, Selection((plan,)), next(iter(plan.metrics)))
    return selected.tally.uploads.sum()


async def assert_holds(store, sent, plan=PLAN):
    """The plan's tallies are those of exactly these uploads, at every level of rollup."""
    selection = Selection((plan,))
    for metric in plan.metrics:
        for by in (None, "period", *(f"segment.{name}" for name in plan.segments)):
            found = await stored_totals(store, selection, metric, by)
            assert found == expected_totals(sent, selection, metric, by), (metric, by)
