"""Answering queries from a store."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator.totals import read_totals
from hubbub_analysis.answers import Evidence, answer, changes, is_provisional, merge_by_plan
from hubbub_analysis.kinds.base import Asked, Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.query import (
    SEGMENT,
    BadQuery,
    Parameters,
    Question,
    iso_day,
    parse_question,
    plans_of,
)
from hubbub_analysis.selection import Selection, Total, release_name
from hubbub_analysis.words import listed
from hubbub_store import Rejections, Store

MAX_GROUPED_FIGURES = 500_000
_NOTABLE_REJECTIONS = 0.01  # of the app's recent uploads; an open port always gets some junk
# Searches take seconds. In a line of their own they leave the shared threads to tallying and other
# queries, and one that repeats an earlier one finds its result remembered.
_SEARCHER = ThreadPoolExecutor(1, "hubbub-search")


async def query(store: Store, app: str, metric: str, parameters: Parameters, now: float) -> Json:
    """The estimate of one metric. Raises `NotFound`, `BadQuery` or `StoreError`."""
    plans = plans_of(await store.plans(), app, metric)
    question = parse_question(plans, parameters)
    asked = _asked(plans, metric, question)
    stored_by = None if question.by == "plan" else question.by
    totals, rejections = await asyncio.gather(
        read_totals(store, question.selection, metric, stored_by), store.rejections()
    )
    result = await _off_the_loop(
        plans, metric, asked, lambda: _grouped_answer(question, metric, totals, asked, now)
    )
    result["warnings"] += await _rejection_warnings(store, plans, rejections, now)
    return result


async def compare(store: Store, app: str, metric: str, parameters: Parameters, now: float) -> Json:
    """One metric under two selections, and the differences between them."""
    plans = plans_of(await store.plans(), app, metric)
    question = parse_question(plans, parameters, comparing=True)
    asked = _asked(plans, metric, question)
    assert question.baseline is not None
    sides = (question.selection, question.baseline)
    totals = await asyncio.gather(*(read_totals(store, side, metric) for side in sides))
    current, baseline = (
        _evidence(side, metric, total) for side, total in zip(sides, totals, strict=True)
    )

    def compute() -> Json:
        ours, theirs = answer(current, asked, now), answer(baseline, asked, now)
        return {
            **{key: ours[key] for key in ("app", "metric", "type", "confidence")},
            "suppressed": ours["suppressed"] or theirs["suppressed"],
            "provisional": ours["provisional"] or theirs["provisional"],
            "warnings": _comparison_warnings(sides, current, baseline),
            "changes": changes(current, baseline, asked),
            "current": ours,
            "baseline": theirs,
        }

    return await _off_the_loop(plans, metric, asked, compute)


async def activity(store: Store, app: str, parameters: Parameters, now: float) -> list[Json]:
    """The exact number of uploads in each period that has any, oldest first."""
    plans = plans_of(await store.plans(), app)
    selection = parse_question(plans, parameters).selection
    uploads: dict[int, int] = {}
    for total in await read_totals(store, selection, None, "period"):
        uploads[total.first_period] = uploads.get(total.first_period, 0) + total.uploads
    period = plans[0].period
    return [
        {
            "period": _period_name(period, start),
            "uploads": count,
            "provisional": is_provisional(period, start, now),
        }
        for start, count in sorted(uploads.items())
    ]


async def _off_the_loop(
    plans: Sequence[Plan], metric: str, asked: Asked, compute: Callable[[], Json]
) -> Json:
    """Estimating can take a while, as with thousands of items, and must stall no other request."""
    searches = KINDS[plans[0].metrics[metric].type].open_ended and asked.items is None
    return await asyncio.get_running_loop().run_in_executor(
        _SEARCHER if searches else None, compute
    )


def _asked(plans: Sequence[Plan], metric: str, question: Question) -> Asked:
    kind = KINDS[plans[0].metrics[metric].type]
    if question.items and not kind.open_ended:
        known = dict.fromkeys(name for plan in plans for name in kind.names(plan.metrics[metric]))
        for item in question.items:
            if item not in known:
                raise BadQuery("item", f"{item!r:.80} is not an item. Known: {listed(known)}.")
    return Asked(question.confidence, items=question.items)


def _evidence(selection: Selection, metric: str, totals: Sequence[Total]) -> Evidence:
    return Evidence(selection.plans, metric, merge_by_plan(totals, selection.plans))


def _grouped_answer(
    question: Question, metric: str, totals: Sequence[Total], asked: Asked, now: float
) -> Json:
    evidence = _evidence(question.selection, metric, totals)
    result = answer(evidence, asked, now)
    if question.by is None:
        return result
    groups = _groups(question.by, question.selection.plans, totals)
    if len(groups) * len(result.get("items", ())) > MAX_GROUPED_FIGURES:
        raise BadQuery(
            "by",
            f"{len(groups):,} groups of {len(result['items']):,} items is more than "
            f"{MAX_GROUPED_FIGURES:,} figures. Narrow the range, or name some items with item=.",
        )
    if evidence.kind.open_ended and asked.items is None:
        # Groups follow what the whole selection found, so that they can be set side by side.
        asked = replace(asked, items=tuple(item["name"] for item in result["items"]))
    result["by"] = question.by
    result["groups"] = [
        {"group": name, **answer(_evidence(question.selection, metric, members), asked, now)}
        for name, members in groups.items()
    ]
    return result


def _groups(
    by: str, plans: Sequence[Plan], totals: Sequence[Total]
) -> dict[str | None, list[Total]]:
    """The totals by the name of their group, in the order that a reader expects."""
    names: list[str | None]
    order: list[str | None]
    if by == "period":
        totals = sorted(totals, key=lambda total: total.first_period)
        names = [_period_name(plans[0].period, total.first_period) for total in totals]
        order = names
    elif by == "plan":
        names = [release_name(total.plan) for total in totals]
        order = [release_name(plan) for plan in plans]
    else:
        segment = by.removeprefix(SEGMENT)
        names = [None if total.group is None else str(total.group) for total in totals]
        order = [value for plan in plans[::-1] for value in plan.segments.get(segment, ())]
        order.append(None)
    groups: dict[str | None, list[Total]] = {name: [] for name in order}
    for name, total in zip(names, totals, strict=True):
        groups[name].append(total)
    return {name: members for name, members in groups.items() if members}


def _period_name(period: str, start: int) -> str:
    if period == "hour":
        return datetime.fromtimestamp(start, UTC).strftime("%Y-%m-%dT%H:00Z")
    return iso_day(start)


async def _rejection_warnings(
    store: Store, plans: tuple[Plan, ...], rejections: Sequence[Rejections], now: float
) -> list[str]:
    unknown = sum(
        each.uploads
        for each in rejections
        if each.reason == "unknown_plan" and each.day > now - 2 * DAY
    )
    if not unknown:
        return []
    # What arrived meanwhile is mostly of the periods that had just ended.
    period = plans[0].period
    since = period_start(period, period_start(period, now - DAY) - DAY)
    recent = await read_totals(store, Selection(plans, start=since), None)
    if unknown <= _NOTABLE_REJECTIONS * sum(total.uploads for total in recent):
        return []
    return [
        f"Since yesterday the collector refused {unknown:,} uploads, of this app or another, whose "
        "plan it did not know. If a release has shipped and its lock is not yet published, run "
        "`hubbub publish`; devices will send again."
    ]


def _comparison_warnings(
    sides: tuple[Selection, Selection], current: Evidence, baseline: Evidence
) -> list[str]:
    warnings = []
    segments, other_segments = (side.segments for side in sides)
    if all(other_segments.get(name, value) == value for name, value in segments.items()) and any(
        ours.plan == theirs.plan
        and ours.first_period <= theirs.last_period
        and theirs.first_period <= ours.last_period
        for ours in current.totals
        for theirs in baseline.totals
    ):
        warnings.append(
            "The two sides share some uploads, which shrinks the differences and makes their "
            "intervals wider than they need be."
        )
    if caveat := current.kind.incomparable(
        [part.metric for part in current.parts + baseline.parts]
    ):
        warnings.append(caveat)
    return warnings
