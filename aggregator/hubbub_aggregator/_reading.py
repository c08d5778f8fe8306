"""Reading one metric's tallies for a query, as the table that the analysis estimates from."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import PERIODS
from hubbub.core.secure.trust import DEVICES
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import (
    Indexes,
    Integers,
    distinct_rows,
    month_numbers,
    month_starts,
    period_starts,
    summed,
)
from hubbub_aggregator._cells import PeriodCounts, StratumColumns
from hubbub_aggregator._check_ins import CheckInReader, is_followed
from hubbub_aggregator._omitting import GroupedPeriods, omit_noisy_batches, omit_nothing
from hubbub_aggregator._upload_counts import count_uploads
from hubbub_analysis.arrays import Mask
from hubbub_analysis.batches import is_split_by
from hubbub_analysis.query import SEGMENT, BadQuery, Selection, check_splits, period_name
from hubbub_analysis.releases import numbered_releases
from hubbub_analysis.tallies import Selected, Tally
from hubbub_store import Store

MAX_COUNTS = 1 << 26  # in the tallies of all the groups of a query; each takes 8 bytes


class Grouped(NamedTuple):
    """A metric's tallies, divided into the groups of a query."""

    selected: Selected
    names: list[str | None]  # of the groups that have uploads, in the order that a reader expects


async def tallies(
    store: Store,
    selection: Selection,
    metric: str,
    by: str | None = None,
    omit_noisy: bool = False,
    by_check_in: bool = False,
) -> Grouped:
    """Read a metric that every selected plan has. `by` is as in a query. With `omit_noisy`, each
    group goes without the secure batches that would add far more noise than uploads to it. With
    `by_check_in`, a followed metric also gets `Selected.by_check_in`.
    """
    reader = await find_groups(store, selection, metric, by, omit_noisy)
    return await reader.read(by_check_in=by_check_in)


async def find_groups(
    store: Store, selection: Selection, metric: str, by: str | None = None, omit_noisy: bool = False
) -> "GroupReader":
    """Find the groups that `tallies` would give, without yet reading any tally."""
    check_splits(selection, metric, by)
    plans = selection.plans
    period = plans[0].metrics[metric].period
    by = period if by == "period" else by
    split = by.removeprefix(SEGMENT) if by and by.startswith(SEGMENT) else None
    censuses = [cells.due_census(plan, period) for plan in plans]
    periods = await cells.read_census(store, selection, censuses, split)
    check_ins = None
    if is_followed(plans, metric):
        censuses = [cells.check_in_census(plan, metric) for plan in plans]
        later = await cells.read_census(store, selection, censuses, split)
        names, group = _groups(periods.followed_by(later), plans, metric, by, split)
        group, later_group = np.split(group, [len(periods.start)])
        whole = _whole_months(later, selection, by)
        check_ins = CheckInReader(store, selection, metric, later, later_group, whole)
    else:
        names, group = _groups(periods, plans, metric, by, split)
    if omit_noisy:
        found = await omit_noisy_batches(store, plans, metric, periods, group)
    else:
        found = omit_nothing(periods, group)

    whole = _whole_months(found.periods, selection, by)
    whole[found.partial_cells] = False
    (rows, _, _), _ = _tally_rows(plans, metric, found.periods, found.group)
    count_total = len(rows) * cells.tally_width(plans, metric)
    if by and count_total > MAX_COUNTS:
        raise BadQuery(
            "by",
            "too_many_figures",
            f"{len(names):,} groups of this metric are too much to read at once. Narrow the range, "
            "or use fewer groups.",
        )
    return GroupReader(store, selection, metric, names, count_total, found, whole, check_ins)


@dataclass(frozen=True)
class GroupReader:
    """Reads the tallies of a query's groups, either all at once or a few at a time."""

    store: Store
    selection: Selection
    metric: str
    names: list[str | None]  # of the groups, some of which may have no uploads
    count_total: int  # in the tallies of all the groups
    found: GroupedPeriods
    whole_months: Mask  # as `cells.read_tallies` takes it
    check_ins: CheckInReader | None  # if a selected plan follows the metric

    async def read(self, groups: Indexes | None = None, by_check_in: bool = False) -> Grouped:
        """Read the groups with these indexes into `names`, or by default all of them."""
        plans, metric, (periods, group, omitted, _) = self.selection.plans, self.metric, self.found
        if groups is not None:
            wanted = np.isin(group, groups)
            periods, group, omitted = periods.where(wanted), group[wanted], omitted[wanted]
        (row_group, plan_index, stratum), row = _tally_rows(plans, metric, periods, group)
        kept, rows = periods.where(~omitted), len(row_group)
        sums, current, current_row = await cells.read_tallies(
            self.store, plans, metric, kept, row[~omitted], rows, self.whole_months
        )

        both = current.followed_by(periods.where(omitted))
        is_omitted = np.arange(len(both.start)) >= len(current.start)
        both_rows = np.append(current_row, row[omitted])
        counted = count_uploads(plans, metric, both, is_omitted, both_rows, rows)
        tally = Tally.of(sums, group=row_group, plan=plan_index, stratum=stratum, **counted.columns)
        apart = None
        if self.check_ins:
            reader = self.check_ins.following(kept, group[~omitted])
            later_strata = _tally_strata(plans, metric, reader.later)
            tally = await reader.add_to(tally, later_strata, counted.revealed)
            apart = await reader.by_check_in(kept, self.whole_months) if by_check_in else None
        tally, names = _without_empty_rows(tally, self.names)
        only_new = self.selection.devices == "new"
        return Grouped(Selected(plans, metric, tally, counted.per_period, only_new, apart), names)

    def slices(self, max_counts: int) -> list[Indexes]:
        """Divide the groups into slices whose tallies have about `max_counts` counts.

        An answer lists the items of every version of the metric that is estimated along with it.
        So each slice also has the busiest group of each version, to give the answers that
        estimating all the groups together would.
        """
        periods, group, omitted, _ = self.found
        uploads = summed(group, periods.uploads * ~omitted, len(self.names))
        versions: dict[Hashable, int] = {}
        metrics = [plan.metrics[self.metric] for plan in self.selection.plans]
        keys = [(each.items, each.alphabet, each.sent) for each in metrics]
        version = np.array([versions.setdefault(key, len(versions)) for key in keys])
        busiest_first = np.argsort(-uploads[group], kind="stable")
        _, firsts = np.unique(version[periods.plan_index[busiest_first]], return_index=True)
        busiest, used = group[busiest_first[firsts]], np.unique(group)
        size = max(len(used) * max_counts // self.count_total, len(busiest))
        return [np.union1d(used[at : at + size], busiest) for at in range(0, len(used), size)]


def _groups(
    periods: PeriodCounts, plans: Sequence[Plan], metric: str, by: str | None, split: str | None
) -> tuple[list[str | None], Indexes]:
    """Return the names of the groups, and the group of each row of `periods`."""
    if by in PERIODS:
        starts, group = np.unique(period_starts(by, periods.start), return_inverse=True)
        return [period_name(by, start) for start in starts.tolist()], group
    if by == "plan":
        names, release = numbered_releases(plans)
        return [*names], release[periods.plan_index]
    # A plan whose batches mix the segment's values goes in the group of the plans that lack it.
    values = cells.split_values(plans, split)
    is_split = np.array([split is None or is_split_by(plan, metric, split) for plan in plans])
    return values, np.where(is_split[periods.plan_index], periods.split_index, values.index(None))


def _whole_months(periods: PeriodCounts, selection: Selection, by: str | None) -> Mask:
    """Say of each census cell whether all of its month is selected, and is in one group."""
    month = periods.cells.month
    whole = (selection.start <= month) & (month_starts(month_numbers(month) + 1) <= selection.end)
    return whole & (by not in ("hour", "day", "week"))


def _tally_rows(
    plans: Sequence[Plan], metric: str, periods: PeriodCounts, group: Indexes
) -> tuple[list[Integers], Indexes]:
    """Return the group, plan and stratum of each row of a `Tally`, and each period's row."""
    return distinct_rows(group, periods.plan_index, _tally_strata(plans, metric, periods))


def _tally_strata(plans: Sequence[Plan], metric: str, periods: PeriodCounts) -> Integers:
    """Return the code that the stratum of each of `periods` has in a `Tally`.

    New and returning devices are estimated apart where they answer or check in at different rates,
    unless a secure batch has added them up. Otherwise they share a row.
    """
    apart = [
        (plan.budget is not None or plan.metrics[metric].followed)
        and is_split_by(plan, metric, DEVICES)
        for plan in plans
    ]
    return StratumColumns(periods.stratum).merged(np.array(apart)[periods.plan_index])


def _without_empty_rows(
    tally: Tally, names: Sequence[str | None]
) -> tuple[Tally, list[str | None]]:
    kept = tally.uploads + tally.pending + tally.lost + tally.omitted > 0
    if not kept.all():
        tally = tally.where(kept)
    used, group = np.unique(tally.group, return_inverse=True)
    return tally._replace(group=group), [names[at] for at in used.tolist()]
