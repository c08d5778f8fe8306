"""Answering a query about a metric from a store."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator._context import add_context
from hubbub_aggregator._counting import count_selected
from hubbub_aggregator._reading import GroupReader, find_groups, tallies
from hubbub_aggregator._sharing import app_plans
from hubbub_analysis.estimates import estimate, estimate_groups
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import (
    BadQuery,
    Parameters,
    Query,
    Selection,
    parse_query,
)
from hubbub_analysis.shapes import AnyAnswer
from hubbub_analysis.tallies import Options, Selected
from hubbub_store import Store

T = TypeVar("T")

MAX_GROUPED_FIGURES = 500_000
# Estimating takes up to 150 bytes for each count of a tally, so this many take 15 MB.
_COUNTS_AT_ONCE = 100_000
_NOTABLE_REJECTIONS = 0.01  # of the app's recent uploads; an open port always gets some junk
# A search for the strings of a text metric takes seconds. Searches have one thread of their own, so
# they hold up no other work, and a search that repeats an earlier one finds its result cached.
_SEARCHER = ThreadPoolExecutor(1, "hubbub-search")


async def answer(
    store: Store, app: str, metric: str, parameters: Parameters, now: float
) -> AnyAnswer:
    """Estimate one metric. Raises `NotFound`, `BadQuery` or `StoreError`."""
    plans = await app_plans(store, app)
    query = parse_query(plans, metric, parameters)
    reader = await find_groups(store, query.selection, metric, query.by, omit_noisy=True)
    if _needs_slices(query, reader):
        result = await _estimate_in_slices(query, reader, now)
    else:
        result = await _estimate_at_once(query, reader, now)
    if query.by:
        result.by = query.by
    await add_context(store, plans, query.selection, result)
    result.warnings += await _rejection_warnings(store, plans, now)
    return result


async def off_the_loop(selected: Selected, options: Options, compute: Callable[[], T]) -> T:
    """Run `compute` in a thread, since estimating thousands of items would stall other requests."""
    searches = kind_of(selected.latest).open_ended and options.items is None
    return await asyncio.get_running_loop().run_in_executor(
        _SEARCHER if searches else None, compute
    )


def _needs_slices(query: Query, reader: GroupReader) -> bool:
    """Say whether to estimate a few groups at a time, to bound the memory that the query takes.

    A query that names items has a small answer, but each share depends on the whole tally. The
    groups of an open-ended metric are not independent: each shows what all together may show.
    """
    return (
        query.by is not None
        and query.options.items is not None
        and reader.count_total > _COUNTS_AT_ONCE
        and not kind_of(query.selection.plans[-1].metrics[reader.metric]).open_ended
    )


async def _estimate_at_once(query: Query, reader: GroupReader, now: float) -> AnyAnswer:
    selected, names = await reader.read()
    overall = selected
    if query.by and selected.tally.batches.any():
        # A batch that the whole is better without may be all that its own group has.
        overall = await _read_overall(reader)

    def compute() -> AnyAnswer:
        whole = estimate(overall, query.options, now)
        if query.by:
            _check_size(whole, names, query.options)
            whole.groups = estimate_groups(selected, query.options, now, names) if names else []
        return whole

    return await off_the_loop(selected, query.options, compute)


async def _estimate_in_slices(query: Query, reader: GroupReader, now: float) -> AnyAnswer:
    overall, options = await _read_overall(reader), query.options
    whole = await asyncio.to_thread(estimate, overall, options, now)
    _check_size(whole, reader.names, options)
    answers: dict[str | None, AnyAnswer] = {}
    for groups in reader.slices(_COUNTS_AT_ONCE):
        selected, names = await reader.read(groups)
        if names:  # they may have been deleted meanwhile
            selected = replace(selected, turnout=overall.turnout)
            some = await asyncio.to_thread(estimate_groups, selected, options, now, names)
            answers.update(zip(names, some, strict=True))
    whole.groups = [answers[name] for name in reader.names if name in answers]
    return whole


async def _read_overall(reader: GroupReader) -> Selected:
    return (await tallies(reader.store, reader.selection, reader.metric, omit_noisy=True)).selected


def _check_size(whole: AnyAnswer, names: list[str | None], options: Options) -> None:
    """Refuse a query whose groups would together have too many figures."""
    asked = set(options.items or ())
    figures = sum(it.figure in ("item", "vector") or it.name in asked for it in whole.figures())
    if len(names) * figures > MAX_GROUPED_FIGURES:
        raise BadQuery(
            "by",
            "too_many_figures",
            f"{len(names):,} groups of {figures:,} items is more than {MAX_GROUPED_FIGURES:,} "
            "figures. Narrow the range, or name some items with item=.",
        )


async def _rejection_warnings(store: Store, plans: tuple[Plan, ...], now: float) -> list[str]:
    unknown = sum(
        each.uploads
        for each in await store.rejections()
        if each.reason == "unknown_plan" and now - 2 * DAY < each.day <= now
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
