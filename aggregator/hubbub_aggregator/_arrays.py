"""Numbering and pairing the rows of tables of integers, without a loop over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubbub.core.periods import period_start
from hubbub_analysis.arrays import Counts


def numbered(keys: NDArray[np.integer[Any]]) -> tuple[Counts, Counts]:
    """The distinct keys in order, and each key's position among them. None is negative."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, positions = np.unique(keys, return_inverse=True)
        return distinct.astype(np.int64), positions
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]


def distinct_rows(*columns: Counts) -> tuple[list[Counts], Counts]:
    """`numbered`, for keys of several columns."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    keys, positions = numbered(np.asarray(np.ravel_multi_index(columns, sizes)))
    return list(np.unravel_index(keys, sizes)), positions


def summed(positions: Counts, counts: Counts, size: int) -> Counts:
    """The counts, added up by position. Unlike `bincount`, it is exact past 2**53."""
    sums = np.zeros((size, *counts.shape[1:]), np.int64)
    np.add.at(sums, positions, counts)
    return sums


def runs(lengths: Counts) -> tuple[Counts, Counts]:
    """For runs of these lengths, end to end: each element's run, and its place in it."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (lengths.cumsum() - lengths)[run]


def joined(owners: Counts, tables: Sequence[Sequence[Sequence[int]]], width: int) -> list[Counts]:
    """Each owner with each row of its table: the owner's position, then the row's columns."""
    sizes = np.array([len(table) for table in tables], np.int64)
    rows = np.array([row for table in tables for row in table], np.int64).reshape(-1, width)
    owner, place = runs(sizes[owners])
    return [owner, *rows[(sizes.cumsum() - sizes)[owners][owner] + place].T]


def period_starts(period: str, moments: Counts) -> Counts:
    distinct, positions = np.unique(moments, return_inverse=True)
    return np.array([period_start(period, at) for at in distinct.tolist()], np.int64)[positions]


def month_numbers(moments: Counts) -> Counts:
    """Since 1970."""
    return moments.astype("M8[s]").astype("M8[M]").astype(np.int64)


def month_starts(numbers: Counts) -> Counts:
    return numbers.astype("M8[M]").astype("M8[s]").astype(np.int64)
