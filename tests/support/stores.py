"""Stores of every kind, uploads to put in them, and their tallies worked out the slow way."""

import random
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from hubbub.core.periods import DAY
from hubbub.core.seal import draw_reports
from hubbub_aggregator import publish
from hubbub_aggregator.tally import layout_of
from hubbub_aggregator.totals import read_totals
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.selection import Selection
from hubbub_store._protocol import Batch
from tests.support.plans import plan_of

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
        batch = found.setdefault((plan, period), Batch(plan, period, [], []))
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
            and (selection.start is None or upload.period >= selection.start)
            and (selection.end is None or upload.period < selection.end)
            and all(held.get(name) == value for name, value in selection.segments.items())
        ):
            group = upload.period if by == "period" else by and held.get(by.partition(".")[2])
            groups[upload.plan, group].append(upload)
    totals = {}
    for (plan, group), members in groups.items():
        reports, counts = [], []
        if metric:
            index, asked = list(plan.metrics).index(metric), plan.metrics[metric]
            reports = [each.reports[index] for each in members if index in each.reports]
            counts = [0] * KINDS[asked.type].tally_length(asked)
        if reports:
            matrix = np.array([list(report) for report in reports], np.uint8)
            counts = KINDS[asked.type].tally(asked, matrix).tolist()
        periods = [each.period for each in members]
        totals[plan, group] = (len(members), min(periods), max(periods), len(reports), counts)
    return totals


async def stored_totals(store, selection, metric, by=None):
    return {
        (t.plan, t.group): (t.uploads, t.first_period, t.last_period, t.reports, t.counts.tolist())
        for t in await read_totals(store, selection, metric, by)
    }


async def assert_holds(store, sent, plan=PLAN):
    """The plan's tallies are those of exactly these uploads, at every level of rollup."""
    selection = Selection((plan,))
    for metric in plan.metrics:
        for by in (None, "period", *(f"segment.{name}" for name in plan.segments)):
            found = await stored_totals(store, selection, metric, by)
            assert found == expected_totals(sent, selection, metric, by), (metric, by)
