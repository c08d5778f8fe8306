"""Grouping and joining tables of integers, without a loop over their rows.

A table is several arrays of the same length, one for each column. The aliases below are all arrays
of 64-bit integers, and say what a column means. `Counts` is kept for things that are counted.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubbub.core.periods import period_start
from hubbub_analysis.arrays import Counts

Integers = NDArray[np.int64]
Indexes = Integers  # into a list, a vector or another table
Times = Integers  # in seconds since 1970
Codes = Integers  # of strata; see `_cells/strata.py`
CellIds = Integers  # see `_cells/keys.py`


def distinct_rows(*columns: NDArray[np.integer[Any]]) -> tuple[list[Integers], Indexes]:
    """Return a table's distinct rows in order, and the index among them of each original row.

    No value may be negative.
    """
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.asarray(np.ravel_multi_index(columns, sizes))
    if keys.max(initial=0) > 4 * len(keys):
        distinct, indexes = np.unique(keys, return_inverse=True)
    else:  # counting is quicker than sorting
        present = np.bincount(keys) > 0
        distinct, indexes = np.flatnonzero(present), (present.cumsum() - 1)[keys]
    return list(np.unravel_index(distinct, sizes)), indexes


def summed(indexes: Indexes, counts: Counts, size: int) -> Counts:
    """Add up the counts that have the same index. Unlike `bincount`, this is exact past 2**53."""
    sums = np.zeros((size, *counts.shape[1:]), np.int64)
    np.add.at(sums, indexes, counts)
    return sums


def runs(lengths: Counts) -> tuple[Indexes, Indexes]:
    """Lay runs of these lengths end to end, and return each element's run and its index within it.

    For example, the lengths [2, 3] give [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2].
    """
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (lengths.cumsum() - lengths)[run]


def joined(
    table_indexes: Indexes, tables: Sequence[Sequence[Sequence[int]]], width: int
) -> list[Integers]:
    """Pair each i with every row of `tables[table_indexes[i]]`, as a database join does.

    Return a column of the i, followed by the `width` columns of the rows.
    """
    sizes = np.array([len(table) for table in tables], np.int64)
    rows = np.array([row for table in tables for row in table], np.int64).reshape(-1, width)
    owner, index = runs(sizes[table_indexes])
    return [owner, *rows[(sizes.cumsum() - sizes)[table_indexes][owner] + index].T]


def period_starts(period: str, moments: Times) -> Times:
    """Return the start of the period that holds each moment."""
    distinct, indexes = np.unique(moments, return_inverse=True)
    return np.array([period_start(period, at) for at in distinct.tolist()], np.int64)[indexes]


def month_numbers(moments: Times) -> Indexes:
    """Return the month that holds each moment. January 1970 is month 0."""
    return moments.astype("M8[s]").astype("M8[M]").astype(np.int64)


def month_starts(numbers: Indexes) -> Times:
    """Return the start of each month, given as `month_numbers` gives it."""
    return numbers.astype("M8[M]").astype("M8[s]").astype(np.int64)
