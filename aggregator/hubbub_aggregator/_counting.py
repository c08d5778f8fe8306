"""Exact counts of uploads and devices. They come from marks, so they carry no noise."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hubbub.core.marks import AGES
from hubbub.core.periods import period_end, period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import (
    Integers,
    Times,
    distinct_rows,
    month_numbers,
    period_starts,
    summed,
)
from hubbub_aggregator._cells import PeriodCounts, read_census
from hubbub_aggregator._sharing import app_plans
from hubbub_aggregator.secure import unverified_uploads
from hubbub_analysis.arrays import Mask
from hubbub_analysis.devices import (
    Activity,
    Adoption,
    AdoptionGroup,
    DeviceGroup,
    DevicePart,
    Devices,
    retention,
)
from hubbub_analysis.estimates import is_provisional
from hubbub_analysis.query import (
    SEGMENT,
    Parameters,
    Selection,
    counting_devices,
    iso_day,
    parse_devices,
    parse_selection,
    parse_split,
    period_name,
    plans_of,
)
from hubbub_analysis.releases import Release, numbered_releases, release_names
from hubbub_analysis.words import counted, listed
from hubbub_store import Store

_FEW_UNCOUNTED = 0.05  # of a month's uploads; with more, its new devices are not known
_FEW_UNVERIFIED = 0.05  # of a period's uploads; a busy app always has a few for a second


async def activity(store: Store, app: str, parameters: Parameters, now: float) -> list[Activity]:
    """Count the uploads of each period that has any, oldest first."""
    plans = await app_plans(store, app)
    found, period = await _uploads(store, parse_selection(plans, parameters)), plans[0].period
    return [
        Activity(period_name(period, start), uploads[0], is_provisional(period, start, now))
        for start, uploads in _by_start(found, found.start, np.zeros_like(found.start)).items()
    ]


async def count_devices(store: Store, app: str, parameters: Parameters, now: float) -> Devices:
    """Count the active and the new devices of each day, week or month that has any."""
    plans = await app_plans(store, app)
    split, others = parse_split(plans, parameters)
    selection, by = parse_devices(plans, others)
    selection = counting_devices(selection)
    # Read first, so that no upload is counted here and then dropped before it is warned of.
    unverified = await _unverified_warnings(store, selection, by)
    segment = split.removeprefix(SEGMENT) if split.startswith(SEGMENT) else None
    found = await _devices(store, selection, by, segment)
    groups = []
    strata = _by_start(found, found.start, found.stratum)
    censuses = [cells.device_census(plan, by) for plan in selection.plans]
    by_code = {each.code: each for each in {s for census in censuses for s in census.strata}}
    for start, counts in strata.items():
        ages = {by_code[code].age: count for code, count in counts.items()}
        groups.append(
            DeviceGroup(
                group=iso_day(start),
                active=counts.total(),
                new=sum(count for code, count in counts.items() if by_code[code].new),
                ages={age: ages[age] for age in AGES if age in ages},
                provisional=is_provisional(by, start, now),
            )
        )
    # A device may change its release or its segments, and so leave its cohort.
    if by == "month" and selection.filters.keys() <= {"from", "to"}:
        born, months = (
            await _new_by_month(store, selection),
            month_numbers(np.array(list(strata), np.int64)),
        )
        for group, month in zip(groups, months.tolist(), strict=True):
            group.retention = retention(group.ages, born, month)
    warnings = await uncounted_warnings(store, selection) + unverified
    if not split:
        return Devices(app, by, groups, selection.filters, warnings)
    is_new = np.isin(found.stratum, [code for code, each in by_code.items() if each.new])
    for group, parts in zip(groups, _parts(found, is_new, selection, segment), strict=True):
        group.split = parts
    return Devices(app, by, groups, selection.filters, warnings, split)


async def adoption(store: Store, app: str, parameters: Parameters, now: float) -> Adoption:
    """Count each release's devices over time. If a release that has uploads does not count devices,
    count uploads for all of them.
    """
    selection, by = parse_devices(await app_plans(store, app), parameters)
    found = await _uploads(store, selection)
    plans = tuple(selection.plans[at] for at in np.unique(found.plan_index).tolist())
    of_devices = all(plan.count_devices for plan in plans or selection.plans)
    if of_devices:
        selection = replace(selection, plans=plans)
        found = await _devices(store, selection, by)
    names, release = numbered_releases(selection.plans)
    groups = [
        AdoptionGroup(
            iso_day(start),
            counts.total(),
            {names[at]: count for at, count in counts.items()},
            is_provisional(by, start, now),
        )
        for start, counts in _by_start(
            found, period_starts(by, found.start), release[found.plan_index]
        ).items()
    ]
    return Adoption(app, by, "devices" if of_devices else "uploads", release_names(plans), groups)


async def releases(
    store: Store, app: str, parameters: Parameters = (), metric: str | None = None
) -> list[Release]:
    """List the app's releases in order, or those with the metric. All filters but `plan` apply."""
    published = await app_plans(store, app)
    having = plans_of(published, app, metric)
    period = having[0].metrics[metric].period if metric else having[0].period
    others = [(name, value) for name, value in parameters if name != "plan"]
    selection = parse_selection(published, others, period)
    plans = tuple(plan for plan in selection.plans if not metric or metric in plan.metrics)
    censuses = [cells.due_census(p, period) if metric else cells.upload_census(p) for p in plans]
    found = await read_census(store, replace(selection, plans=plans), censuses)
    names, release = numbered_releases(plans)
    release, crowds = release[found.plan_index], {plan.release: plan.min_crowd for plan in plans}
    first, last = np.full(len(names), np.iinfo(np.int64).max), np.zeros(len(names), np.int64)
    np.minimum.at(first, release, found.start)
    np.maximum.at(last, release, found.start)
    columns = (summed(release, found.uploads, len(names)).tolist(), first.tolist(), last.tolist())
    with_uploads = {
        name: Release(
            name,
            uploads,
            uploads >= crowds[name],
            iso_day(low),
            iso_day(period_end(period, high) - 1),
        )
        for name, uploads, low, high in zip(names, *columns, strict=True)
        if uploads
    }
    return [with_uploads.get(name) or Release(name) for name in release_names(having)]


async def count_selected(store: Store, selection: Selection) -> int:
    """Count the selected uploads."""
    return int((await _uploads(store, selection)).uploads.sum())


async def uncounted_warnings(store: Store, selection: Selection) -> list[str]:
    """Warn if the selection leaves out uploads because their releases can't be filtered by it."""
    warnings = []
    for left_out, why in (
        (replace(selection, plans=selection.uncounted, devices=None), "without count_devices"),
        (replace(selection, plans=selection.unsplit), "whose split_by lacks this filter"),
    ):
        if not left_out.plans:
            continue
        found = await _uploads(store, left_out)
        if uploads := int(found.uploads.sum()):
            names = listed(
                left_out.plans[at].release for at in np.unique(found.plan_index).tolist()
            )
            warnings.append(
                f"This leaves out {counted(uploads, 'upload')} from releases {why} ({names}), and "
                "the devices behind them."
            )
    return warnings


async def _unverified_warnings(store: Store, selection: Selection, by: str) -> list[str]:
    """Warn if so many uploads of some day, week or month lack a verdict that its count may fall."""
    waiting = Counter[int]()
    for start, uploads in (await unverified_uploads(store, selection.plans)).items():
        if selection.start <= period_start(by, start) < selection.end:
            waiting[period_start(by, start)] += uploads
    if not waiting:
        return []
    found = await _uploads(store, Selection(selection.plans, min(waiting)))
    accepted = _by_start(found, period_starts(by, found.start), np.zeros_like(found.start))
    if all(count <= _FEW_UNVERIFIED * accepted[start][0] for start, count in waiting.items()):
        return []
    return [
        f"The partner has yet to verify {counted(waiting.total(), 'upload')} of these dates. Any "
        "that prove to be forged will be taken out of the counts."
    ]


async def _uploads(store: Store, selection: Selection) -> PeriodCounts:
    return await read_census(
        store, selection, [cells.upload_census(plan) for plan in selection.plans]
    )


async def _devices(
    store: Store, selection: Selection, by: str, segment: str | None = None
) -> PeriodCounts:
    censuses = [cells.device_census(plan, by) for plan in selection.plans]
    return await read_census(store, selection, censuses, segment)


def _parts(
    found: PeriodCounts, is_new: Mask, selection: Selection, segment: str | None
) -> list[list[DevicePart]]:
    """Divide each period's devices by the values of `segment`, or with None by release.

    `is_new` marks the rows of `found` that count new devices. A value that has a device in any
    period is listed for every period, so that a value which has died out shows as zero.
    """
    values: Sequence[str | None]
    if segment:
        values, index = cells.split_values(selection.plans, segment), found.split_index
    else:
        values, release = numbered_releases(selection.plans)
        index = release[found.plan_index]
    active = _by_start(found, found.start, index)
    new = _by_start(found.where(is_new), found.start[is_new], index[is_new])
    used = sorted({at for counts in active.values() for at in +counts})
    return [
        [
            DevicePart(values[at], counts[at], new[start][at], counts[at] / (counts.total() or 1))
            for at in used
        ]
        for start, counts in active.items()
    ]


async def _new_by_month(store: Store, selection: Selection) -> dict[int, int | None]:
    """Count each month's new devices, by the month's number. Give None if some are not known."""
    plans, earlier = selection.plans, replace(selection, start=0)
    new = await _devices(store, replace(earlier, devices="new"), "month")
    born: dict[int, int | None] = {
        month: counts[0]
        for month, counts in _by_start(
            new, month_numbers(new.start), np.zeros_like(new.start)
        ).items()
    }
    if selection.uncounted:
        found = await _uploads(store, replace(earlier, plans=plans + selection.uncounted))
        is_uncounted = (found.plan_index >= len(plans)).astype(np.int64)
        for month, uploads in _by_start(found, month_numbers(found.start), is_uncounted).items():
            born |= {month: None} if uploads[1] > _FEW_UNCOUNTED * uploads.total() else {}
    return born | dict.fromkeys(await cells.read_deleted_months(store, plans))


def _by_start(found: PeriodCounts, start: Times, kind: Integers) -> dict[int, Counter[int]]:
    """Add up the uploads of `found` by the columns `start` and `kind`, both in rising order."""
    starts, position = np.unique(start, return_inverse=True)
    (position, kind), row = distinct_rows(position, kind)
    columns = (starts[position], kind, summed(row, found.uploads, len(kind)))
    counts = defaultdict[int, Counter[int]](Counter)
    for each, own, uploads in zip(*(column.tolist() for column in columns), strict=True):
        counts[each][own] = uploads
    return counts
