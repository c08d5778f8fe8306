"""Reading one metric's tallies for a query, as the table that the analysis estimates from."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import PERIODS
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
from hubbub_aggregator._cells import Field, PeriodCounts
from hubbub_aggregator._omitting import GroupedPeriods, omit_noisy_batches, omit_nothing
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.counting import sources
from hubbub_analysis.query import SEGMENT, BadQuery, Selection, period_name
from hubbub_analysis.releases import numbered_releases
from hubbub_analysis.tallies import Selected, Tally
from hubbub_store import Store

MAX_COUNTS = 1 << 26  # in the tallies of all the groups of a query; each takes 8 bytes


class Grouped(NamedTuple):
    """A metric's tallies, divided into the groups of a query."""

    selected: Selected
    names: list[str | None]  # of the groups that have uploads, in the order that a reader expects


async def tallies(
    store: Store, selection: Selection, metric: str, by: str | None = None, omit_noisy: bool = False
) -> Grouped:
    """Read a metric that every selected plan has. `by` is as in a query. With `omit_noisy`, each
    group goes without the secure batches that would add far more noise than uploads to it.
    """
    return await (await find_groups(store, selection, metric, by, omit_noisy)).read()


async def find_groups(
    store: Store, selection: Selection, metric: str, by: str | None, omit_noisy: bool
) -> "GroupReader":
    """Take the first step of `tallies`: read the census, and give each period its group."""
    plans = selection.plans
    period = plans[0].metrics[metric].period
    by = period if by == "period" else by
    split = by.removeprefix(SEGMENT) if by and by.startswith(SEGMENT) else None
    censuses = [cells.due_census(plan, period) for plan in plans]
    periods = await cells.read_census(store, selection, censuses, split)
    names, group = _groups(periods, plans, by, split)
    if omit_noisy:
        found = await omit_noisy_batches(store, plans, metric, periods, group)
    else:
        found = omit_nothing(periods, group)

    month = found.periods.cells.month
    whole = (selection.start <= month) & (month_starts(month_numbers(month) + 1) <= selection.end)
    whole &= by not in ("hour", "day", "week")
    whole[found.partial_cells] = False
    (rows, _, _), _ = _tally_rows(found.periods, found.group)
    count_total = len(rows) * cells.tally_width(plans, metric)
    if by and count_total > MAX_COUNTS:
        raise BadQuery(
            "by",
            "too_many_figures",
            f"{len(names):,} groups of this metric are too much to read at once. Narrow the range, "
            "or use fewer groups.",
        )
    return GroupReader(store, selection, metric, names, count_total, found, whole)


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

    async def read(self, groups: Indexes | None = None) -> Grouped:
        """Read the groups with these indexes into `names`, or by default all of them."""
        plans, (periods, group, omitted, _) = self.selection.plans, self.found
        if groups is not None:
            wanted = np.isin(group, groups)
            periods, group, omitted = periods.where(wanted), group[wanted], omitted[wanted]
        (group, plan_index, stratum), row = _tally_rows(periods, group)
        kept, rows = periods.where(~omitted), len(group)
        sums, kept, kept_row = await cells.read_tallies(
            self.store, plans, self.metric, kept, row[~omitted], rows, self.whole_months
        )

        is_secure = np.array([_is_secure(plan, self.metric) for plan in plans])
        columns, per_period = _count_uploads(kept, is_secure[kept.plan_index], kept_row, rows)
        all_secure = np.ones(omitted.sum(), np.bool_)
        left_out, _ = _count_uploads(periods.where(omitted), all_secure, row[omitted], rows)
        columns["omitted"] = left_out["uploads"]
        for name in ("pending", "lost"):
            columns[name] += left_out[name]
        tally = Tally.of(sums, group=group, plan=plan_index, stratum=stratum, **columns)
        tally, names = _without_empty_rows(tally, self.names)
        only_new = self.selection.devices == "new"
        return Grouped(Selected(plans, self.metric, tally, per_period, only_new), names)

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
    periods: PeriodCounts, plans: Sequence[Plan], by: str | None, split: str | None
) -> tuple[list[str | None], Indexes]:
    """Return the names of the groups, and the group of each row of `periods`."""
    if by in PERIODS:
        starts, group = np.unique(period_starts(by, periods.start), return_inverse=True)
        return [period_name(by, start) for start in starts.tolist()], group
    if by == "plan":
        names, release = numbered_releases(plans)
        return [*names], release[periods.plan_index]
    return cells.split_values(plans, split), periods.split_index


def _tally_rows(periods: PeriodCounts, group: Indexes) -> tuple[list[Integers], Indexes]:
    """Return the group, plan and stratum of each row of a `Tally`, and each period's row.

    New and returning devices answer with the same probability, so they share a row.
    """
    return distinct_rows(group, periods.plan_index, cells.without_newness(periods.stratum))


def _is_secure(plan: Plan, metric: str) -> bool:
    return bool(plan.shared) and list(plan.metrics).index(sources(plan, metric)[0]) in plan.shared


def _count_uploads(
    periods: PeriodCounts, is_secure: Mask, row: Indexes, row_count: int
) -> tuple[dict[str, Integers], Counts]:
    """Return the columns of a `Tally` that come from the census, and the uploads of each period."""
    due, spanning, revealed, lost, batches = (periods.counts[:, field] for field in Field)
    uploads = np.where(is_secure, revealed, due)
    # A reveal may be read before the shard that counted its uploads.
    pending = np.maximum(due - revealed - lost, 0) * is_secure
    counts = {
        "uploads": uploads,
        "spanning": spanning * uploads // np.maximum(due, np.maximum(uploads, 1)),
        "pending": pending,
        # Below 0 where a batch that came back after a restore has more uploads than the backup.
        "lost": np.maximum(lost, 0) * is_secure,
        "batches": batches * is_secure,
    }
    columns = {name: summed(row, column, row_count) for name, column in counts.items()}
    # A row's dates are those of its revealed uploads, unless it has none.
    dated = (uploads > 0) | (columns["uploads"][row] == 0)
    first, last = np.full(row_count, np.iinfo(np.int64).max), np.zeros(row_count, np.int64)
    np.minimum.at(first, row[dated], periods.start[dated])
    np.maximum.at(last, row[dated], periods.start[dated])
    starts, start_index = np.unique(periods.start, return_inverse=True)
    per_period = summed(start_index, uploads, len(starts))
    return columns | {"first_period": first, "last_period": last}, per_period[per_period > 0]


def _without_empty_rows(
    tally: Tally, names: Sequence[str | None]
) -> tuple[Tally, list[str | None]]:
    kept = tally.uploads + tally.pending + tally.lost + tally.omitted > 0
    if not kept.all():
        tally = Tally(*(column[kept] for column in tally))
    used, group = np.unique(tally.group, return_inverse=True)
    return tally._replace(group=group), [names[at] for at in used.tolist()]
