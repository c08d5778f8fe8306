"""Reading the later check-ins of a followed metric, which have their own census and tallies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import Indexes, Integers, distinct_rows, summed
from hubbub_aggregator._cells import Field, PeriodCounts, StratumColumns
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.batches import is_batched
from hubbub_analysis.query import Selection
from hubbub_analysis.tallies import CheckInTally, Tally
from hubbub_store import Store


class CheckInReader(NamedTuple):
    """Adds later check-ins to what has been read of the first ones."""

    store: Store
    selection: Selection
    metric: str
    later: PeriodCounts  # from the census of later check-ins
    group: Indexes  # of the query, for each row of `later`
    whole_months: Mask  # as `cells.read_tallies` takes it

    def following(self, firsts: PeriodCounts, group: Indexes) -> "CheckInReader":
        """Keep the check-ins of the plans, periods and groups in which `firsts` has reports.

        Any others follow uploads that are deleted, omitted or not yet revealed. They would add to
        a share's count and not to the devices that it is of.
        """
        has_reports = self._with_reports(firsts) > 0
        ours = self.later.plan_index, self.later.start, self.group
        theirs = (column[has_reports] for column in (firsts.plan_index, firsts.start, group))
        kept = _positions(ours, list(theirs)) >= 0
        whole_months = self.whole_months.copy()
        whole_months[self.later.cell_index[~kept]] = False
        return self._replace(
            later=self.later.where(kept), group=self.group[kept], whole_months=whole_months
        )

    async def add_to(self, tally: Tally, stratum: Integers, revealed: Counts) -> Tally:
        """Return `tally`, which was read from the census of due uploads, with all check-ins in it.

        `stratum` has the code in `tally` of each row of `later`. `revealed` has the first check-ins
        in the secure batches of each row of `tally`.
        """
        plans, rows = self.selection.plans, len(tally.plan)
        row = _positions(
            (self.group, self.later.plan_index, stratum), (tally.group, tally.plan, tally.stratum)
        )
        whole_months = self.whole_months.copy()
        whole_months[self.later.cell_index[row < 0]] = False
        later, row = self.later.where(row >= 0), row[row >= 0]
        spanning = summed(row, later.uploads * StratumColumns(later.stratum).spanning, rows)

        # A secure batch adds up all its check-ins, and is stored as the tally of the first ones.
        is_local = ~self._is_secure()[later.plan_index]
        added, _, _ = await cells.read_tallies(
            self.store, plans, self.metric, later.where(is_local), row[is_local], rows, whole_months
        )
        is_followed = self._is_followed()[tally.plan]
        first_reports = np.where(
            is_followed & self._is_secure()[tally.plan], revealed, tally.sums[:, 0]
        )
        sums = tally.sums + added
        check_ins = sums[:, 0] * is_followed
        sums[:, 0] = first_reports
        return tally._replace(
            sums=sums, check_ins=check_ins, spanning=np.where(is_followed, spanning, tally.spanning)
        )

    async def by_check_in(self, firsts: PeriodCounts, whole_months: Mask) -> CheckInTally:
        """Read the followed plans' tallies apart for each number of check-in.

        `firsts` is from the census of due uploads, and `whole_months` is for its cells.
        """
        plans = self.selection.plans
        answered = self._is_followed()[firsts.plan_index] & ~StratumColumns(firsts.stratum).silent
        # Periods that are not yet revealed are left out here, as they are from `later`.
        has_reports = self._with_reports(firsts) > 0
        periods = firsts.plan_index, firsts.start
        answered &= _positions(periods, [column[has_reports] for column in periods]) >= 0
        both = firsts.where(answered).followed_by(self.later)
        strata = StratumColumns(both.stratum)
        key = both.plan_index, strata.new, strata.check_in, strata.spanning
        (plan, new, number, spanning), row = distinct_rows(*(each.astype(np.int64) for each in key))
        is_local = ~self._is_secure()[both.plan_index]
        sums, _, _ = await cells.read_tallies(
            self.store,
            plans,
            self.metric,
            both.where(is_local),
            row[is_local],
            len(plan),
            np.append(whole_months, self.whole_months),
        )
        # In secure mode every check-in carries the metric, so the census counts its reports.
        reports = sums[:, 0] + summed(row, both.uploads * ~is_local, len(plan))
        return CheckInTally(plan, new, number, spanning, reports, sums[:, 1:])

    def _is_followed(self) -> Mask:
        return np.array([plan.metrics[self.metric].followed for plan in self.selection.plans])

    def _is_secure(self) -> Mask:
        return np.array([is_batched(plan, self.metric) for plan in self.selection.plans])

    def _with_reports(self, firsts: PeriodCounts) -> Counts:
        """Return how many uploads of each row can have reports in the tallies."""
        is_secure = self._is_secure()[firsts.plan_index]
        return np.where(is_secure, firsts.counts[:, Field.REVEALED], firsts.uploads)


def is_followed(plans: Sequence[Plan], metric: str) -> bool:
    """Say whether any of these plans follows the metric."""
    return any(plan.metrics[metric].followed for plan in plans)


def _positions(wanted: Sequence[Integers], table: Sequence[Integers]) -> Indexes:
    """Return the index of a row of `table` that equals each row of `wanted`, or -1 for none."""
    ranks = [
        np.unique(np.append(ours, theirs), return_inverse=True)[1]
        for ours, theirs in zip(wanted, table, strict=True)
    ]
    (distinct, *_), key = distinct_rows(*ranks)
    wanted_keys, table_keys = np.split(key, [len(wanted[0])])
    positions = np.full(len(distinct), -1)
    positions[table_keys] = np.arange(len(table_keys))
    return positions[wanted_keys]
