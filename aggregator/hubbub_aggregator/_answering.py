"""Answering a query about a metric from a store."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator._counting import count_selected, uncounted_warnings
from hubbub_aggregator._reading import Grouped, tallies
from hubbub_analysis import comparisons as comparing
from hubbub_analysis.changes import Comparison
from hubbub_analysis.estimates import estimate, estimate_groups
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import (
    BadQuery,
    Parameters,
    Query,
    Selection,
    parse_comparison,
    parse_query,
    plans_of,
)
from hubbub_analysis.shapes import AnyAnswer
from hubbub_analysis.tallies import Options, Selected
from hubbub_store import Store

T = TypeVar("T")

MAX_GROUPED_FIGURES = 500_000
_NOTABLE_REJECTIONS = 0.01  # of the app's recent uploads; an open port always gets some junk
# Searches take seconds. In a line of their own they leave the shared threads to tallying and other
# queries, and one that repeats an earlier one finds its result remembered.
_SEARCHER = ThreadPoolExecutor(1, "hubbub-search")


async def answer(
    store: Store, app: str, metric: str, parameters: Parameters, now: float
) -> AnyAnswer:
    """The estimates of one metric. Raises `NotFound`, `BadQuery` or `StoreError`."""
    plans = plans_of(await store.plans(), app)
    query = parse_query(plans, metric, parameters)
    overall = grouped = await tallies(store, query.selection, metric, query.by, omit_noisy=True)
    if query.by and grouped.selected.tally.batches.any():
        # A batch that the whole is better without may be all that its own group has.
        overall = await tallies(store, query.selection, metric, omit_noisy=True)
    result = await _off_the_loop(
        grouped.selected, query.options, lambda: _estimate(query, overall.selected, grouped, now)
    )
    result.filters = query.selection.filters
    result.warnings += await uncounted_warnings(store, query.selection)
    result.warnings += await _rejection_warnings(store, plans, now)
    return result


async def compare(
    store: Store, app: str, metric: str, parameters: Parameters, now: float, comparisons: int = 1
) -> Comparison:
    """One metric under two selections, as one of so many comparisons that are searched together."""
    query, baseline = parse_comparison(plans_of(await store.plans(), app), metric, parameters)
    sides, options = (query.selection, baseline), replace(query.options, comparisons=comparisons)
    ours, theirs = [
        (await tallies(store, side, metric, omit_noisy=True)).selected for side in sides
    ]
    result = await _off_the_loop(
        ours, options, lambda: comparing.compare(ours, theirs, options, now)
    )
    for side, selection in zip((result.current, result.baseline), sides, strict=True):
        side.filters = selection.filters
        side.warnings += await uncounted_warnings(store, selection)
    if _may_overlap(*sides) and _share_periods(ours, theirs):
        result.warnings.insert(
            0,
            "The two sides share some uploads, which shrinks the differences and makes their "
            "intervals wider than they need be.",
        )
    return result


async def _off_the_loop(selected: Selected, options: Options, compute: Callable[[], T]) -> T:
    """Estimating can take a while, as with thousands of items, and must stall no other request."""
    searches = kind_of(selected.latest).open_ended and options.items is None
    return await asyncio.get_running_loop().run_in_executor(
        _SEARCHER if searches else None, compute
    )


def _estimate(query: Query, overall: Selected, grouped: Grouped, now: float) -> AnyAnswer:
    selected, names = grouped
    whole = estimate(overall, query.options, now)
    if query.by is None:
        return whole
    figures = sum(each.figure in ("item", "vector") for each in whole.figures())
    if len(names) * figures > MAX_GROUPED_FIGURES:
        raise BadQuery(
            "by",
            "too_many_figures",
            f"{len(names):,} groups of {figures:,} items is more than {MAX_GROUPED_FIGURES:,} "
            "figures. Narrow the range, or name some items with item=.",
        )
    whole.by = query.by
    whole.groups = estimate_groups(selected, query.options, now, names) if names else []
    return whole


async def _rejection_warnings(store: Store, plans: tuple[Plan, ...], now: float) -> list[str]:
    unknown = sum(
        each.uploads
        for each in await store.rejections()
        if each.reason == "unknown_plan" and each.day > now - 2 * DAY
    )
    if not unknown:
        return []
    # What arrived meanwhile is mostly of the periods that had just ended.
    period = plans[0].period
    since = period_start(period, period_start(period, now - DAY) - DAY)
    if unknown <= _NOTABLE_REJECTIONS * await count_selected(store, Selection(plans, since)):
        return []
    return [
        f"Since yesterday the collector refused {unknown:,} uploads, of this app or another, whose "
        "plan it did not know. If a release has shipped and its lock is not yet published, run "
        "`hubbub publish`; devices will send again."
    ]


def _may_overlap(one: Selection, other: Selection) -> bool:
    return {one.devices, other.devices} != {"new", "returning"} and all(
        other.segments.get(name, value) == value for name, value in one.segments.items()
    )


def _share_periods(one: Selected, other: Selected) -> bool:
    ours, theirs = _extents(one), _extents(other)
    return any(
        ours[plan][0] <= theirs[plan][1] and theirs[plan][0] <= ours[plan][1]
        for plan in ours.keys() & theirs.keys()
    )


def _extents(selected: Selected) -> dict[Plan, tuple[int, int]]:
    """The first and the last period of each plan that has uploads."""
    tally, extents = selected.tally, dict[Plan, tuple[int, int]]()
    for at, first, last in zip(tally.plan, tally.first_period, tally.last_period, strict=True):
        low, high = extents.get(selected.plans[at], (first, last))
        extents[selected.plans[at]] = min(low, first), max(high, last)
    return extents
