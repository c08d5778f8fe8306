"""The columns of a `Tally` that come from the census: how many uploads each row has, or lacks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.secure.trust import DEVICES
from hubbub_aggregator._arrays import Indexes, Integers, Times, distinct_rows, summed
from hubbub_aggregator._cells import Field, PeriodCounts, StratumColumns
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.batches import is_batched, is_split_by


class UploadCounts(NamedTuple):
    """What the census says of the rows of a `Tally`."""

    columns: dict[str, Integers]  # by their names in a `Tally`
    revealed: Counts  # for each row, the uploads whose reports are in its secure batches
    per_period: Counts  # the uploads of each period that has any


def count_uploads(
    plans: Sequence[Plan],
    metric: str,
    periods: PeriodCounts,
    omitted: Mask,
    row_of_period: Indexes,
    row_count: int,
) -> UploadCounts:
    """Add up `periods` into the rows of a `Tally`. Those that are `omitted` count only as such."""
    strata = StratumColumns(periods.stratum)
    is_secure = np.array([is_batched(plan, metric) for plan in plans])[periods.plan_index]
    by_newness = np.array([is_split_by(plan, metric, DEVICES) for plan in plans])
    # An upload is counted under all its segment values, and its batch only under those that the
    # plan splits by. So what is pending is known only once the counts have been added up.
    starts, start_index = np.unique(periods.start, return_inverse=True)
    (row, start_index, waits, all_new), part = distinct_rows(
        row_of_period,
        start_index,
        (is_secure & ~strata.silent).astype(np.int64),  # a silent upload has nothing to reveal
        (strata.new & by_newness[periods.plan_index]).astype(np.int64),
    )
    counts = summed(part, periods.counts, len(row))
    left_out = summed(part[omitted], periods.counts[omitted], len(row))
    due, spanning, revealed, lost, batches = (counts[:, field] for field in Field)
    kept = revealed - left_out[:, Field.REVEALED]
    uploads = np.where(waits, kept, due)

    def among_uploads(of_due: Counts) -> Counts:
        """Scale a count of the due uploads down to those that are in the tally."""
        return of_due * uploads // np.maximum(due, np.maximum(uploads, 1))

    new = among_uploads(summed(part, periods.uploads * strata.new, len(row)))
    by_part = {
        "uploads": uploads,
        "new": np.where(all_new, uploads, new),
        "spanning": among_uploads(spanning),
        # A reveal may be read before the shard that counted its uploads.
        "pending": np.maximum(due - revealed - lost, 0) * waits,
        # Below 0 where a batch that came back after a restore has more uploads than the backup.
        "lost": np.maximum(lost, 0) * waits,
        "omitted": left_out[:, Field.REVEALED],
        "batches": (batches - left_out[:, Field.BATCHES]) * waits,
    }
    columns = {name: summed(row, column, row_count) for name, column in by_part.items()}
    # A row's dates are those of its revealed uploads, unless it has none.
    dated = (uploads > 0) | (columns["uploads"][row] == 0)
    columns |= _dates(row[dated], starts[start_index[dated]], row_count)
    per_period = summed(start_index, uploads, len(starts))
    return UploadCounts(columns, summed(row, kept * waits, row_count), per_period[per_period > 0])


def _dates(row: Indexes, start: Times, row_count: int) -> dict[str, Times]:
    first, last = np.full(row_count, np.iinfo(np.int64).max), np.zeros(row_count, np.int64)
    np.minimum.at(first, row, start)
    np.maximum.at(last, row, start)
    return {"first_period": first, "last_period": last}
