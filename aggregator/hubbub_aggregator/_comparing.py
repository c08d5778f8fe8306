"""Comparing a metric under two selections, and searching all metrics for what changed."""

from collections.abc import Iterable
from dataclasses import replace

from hubbub import Plan
from hubbub.core.following import FOLLOWED_PERIODS
from hubbub.core.periods import period_end
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._answering import off_the_loop
from hubbub_aggregator._arrays import summed
from hubbub_aggregator._context import add_context
from hubbub_aggregator._reading import tallies
from hubbub_aggregator._sharing import app_plans
from hubbub_analysis import comparisons as comparing
from hubbub_analysis.batches import is_split_by
from hubbub_analysis.changes import Comparison
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import (
    BASELINE,
    SEGMENT,
    BadQuery,
    Parameters,
    Selection,
    iso_day,
    parse_comparison,
    parse_query,
)
from hubbub_analysis.releases import segments_of
from hubbub_analysis.searching import Findings, SegmentFinding, added_changes, searched_comparisons
from hubbub_analysis.tallies import Selected
from hubbub_store import Store

_Pairs = list[tuple[str, str]]


async def compare(
    store: Store, app: str, metric: str, parameters: Parameters, now: float, comparisons: int = 1
) -> Comparison:
    """Compare one metric under two selections. `comparisons` is the number of comparisons that are
    searched together for a change, all of which a verdict must allow for.
    """
    plans = await app_plans(store, app)
    parameters = await _with_baseline_dates(store, plans, metric, list(parameters))
    query, baseline = parse_comparison(plans, metric, parameters)
    sides, options = (query.selection, baseline), replace(query.options, comparisons=comparisons)
    ours, theirs = [
        (await tallies(store, side, metric, omit_noisy=True)).selected for side in sides
    ]
    is_unlike = comparing.why_unlike(ours, theirs, now)
    newcomers = await _newcomers(store, plans, sides, metric) if is_unlike else None
    result = await off_the_loop(
        ours, options, lambda: comparing.compare(ours, theirs, options, now, newcomers)
    )
    for side, selection in zip((result.current, result.baseline), sides, strict=True):
        await add_context(store, plans, selection, side)
    if _may_overlap(*sides) and _share_periods(ours, theirs):
        result.warnings.insert(
            0,
            "The two sides share some uploads, which shrinks the differences and makes their "
            "intervals wider than they need be.",
        )
    return result


async def find_changes(
    store: Store, app: str, metrics: Iterable[str], parameters: Parameters, now: float
) -> dict[str, Findings]:
    """Compare each of `metrics` among all the selected devices, and within each segment value.

    Where nothing changed, chance makes any of it real in at most (1 - confidence) / 2 of searches.
    """
    plans, metrics, parameters = await app_plans(store, app), list(metrics), list(parameters)
    found = {}
    for metric in metrics:
        try:
            found[metric] = await _search(store, plans, metric, parameters, now, len(metrics))
        except BadQuery as error:
            found[metric] = Findings(error, [])
    return found


async def _search(
    store: Store, plans: tuple[Plan, ...], metric: str, parameters: _Pairs, now: float, metrics: int
) -> Findings:
    app, parameters = plans[0].app, await _with_baseline_dates(store, plans, metric, parameters)
    values = await _segment_values(store, plans, metric, parameters)
    for_whole, for_each = searched_comparisons(metrics, len(values))
    whole, within = await compare(store, app, metric, parameters, now, for_whole), []
    for segment, value in () if whole.suppressed else values:
        narrowed = _narrowed(parameters, segment, value)
        comparison = await compare(store, app, metric, narrowed, now, for_each)
        if changes := added_changes(whole, comparison):
            within.append(SegmentFinding(segment, value, comparison, changes))
    return Findings(whole, within)


def _narrowed(parameters: _Pairs, segment: str, value: str) -> _Pairs:
    names = SEGMENT + segment, BASELINE + SEGMENT + segment
    return [*(pair for pair in parameters if pair[0] not in names), (names[0], value)]


async def _segment_values(
    store: Store, plans: tuple[Plan, ...], metric: str, parameters: _Pairs
) -> _Pairs:
    """List the segment values worth searching: those with a crowd, but not everyone, on each side.

    A text metric has none, since finding its strings takes seconds for each selection.
    """
    query, baseline = parse_comparison(plans, metric, parameters)
    sides, found = (query.selection, baseline), []
    if kind_of(query.selection.plans[-1].metrics[metric]).open_ended:
        return []
    for segment in segments_of(query.selection.plans):
        is_split = all(is_split_by(plan, metric, segment) for side in sides for plan in side.plans)
        if is_split and not any(segment in side.segments for side in sides):
            ours, theirs = [await _crowded_values(store, side, metric, segment) for side in sides]
            found += [(segment, value) for value in ours if value in theirs]
    return found


async def _crowded_values(store: Store, side: Selection, metric: str, segment: str) -> list[str]:
    counted = await _due_uploads(store, side, metric, segment)
    values = cells.split_values(side.plans, segment)
    uploads = summed(counted.split_index, counted.uploads, len(values)).tolist()
    crowd = max(1, *(plan.min_crowd for plan in side.plans))
    return [
        it
        for it, count in zip(values, uploads, strict=True)
        if it and crowd <= count < sum(uploads)
    ]


async def _due_uploads(
    store: Store, selection: Selection, metric: str, split: str | None = None
) -> cells.PeriodCounts:
    period = selection.plans[0].metrics[metric].period
    censuses = [cells.due_census(plan, period) for plan in selection.plans]
    return await cells.read_census(store, selection, censuses, split)


async def _with_baseline_dates(
    store: Store, plans: tuple[Plan, ...], metric: str, parameters: _Pairs
) -> _Pairs:
    """Give another release's baseline the periods in which it had newcomers, unless it has dates.

    Newcomers install the newest release, so an older one has next to none in the current dates.
    """
    query, baseline = parse_comparison(plans, metric, parameters)
    period, dates = baseline.plans[0].metrics[metric].period, (BASELINE + "from", BASELINE + "to")
    if (
        period not in FOLLOWED_PERIODS
        or baseline.filters.get("plan") in (None, query.selection.filters.get("plan"))
        or any(name in dates for name, _ in parameters)
        or baseline.devices == "returning"
    ):
        return parameters
    newcomers = Selection(baseline.plans, segments=baseline.segments, devices="new")
    counted = await _due_uploads(store, newcomers, metric)
    if not (starts := counted.start[counted.uploads > 0].tolist()):
        return parameters
    days = iso_day(min(starts)), iso_day(period_end(period, max(starts)) - 1)
    return [*parameters, *zip(dates, days, strict=True)]


async def _newcomers(
    store: Store, plans: tuple[Plan, ...], sides: Iterable[Selection], metric: str
) -> list[Selected] | None:
    """Read each side's new devices, or return None if a side can't tell them from the others."""
    found = []
    for side in sides:
        if side.devices == "returning":
            return None
        try:
            only_new = parse_query(
                plans, metric, (side.filters | {"devices": "new"}).items()
            ).selection
            read = await tallies(store, only_new, metric, omit_noisy=True, by_check_in=True)
        except BadQuery:  # its plans count no devices, or their secure batches mix them
            return None
        found.append(read.selected)
    return found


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
    """Return the first and the last period of each plan that has uploads."""
    tally, extents = selected.tally, dict[Plan, tuple[int, int]]()
    for at, first, last in zip(tally.plan, tally.first_period, tally.last_period, strict=True):
        low, high = extents.get(selected.plans[at], (first, last))
        extents[selected.plans[at]] = min(low, first), max(high, last)
    return extents
