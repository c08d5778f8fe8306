"""The key of a cell. It has 14 bytes, and its numbers are big-endian.

    1 byte    the series: a metric's index in its plan, or one of the numbers in `censuses`
    2 bytes   the combination of segment values, or ALL_COMBINATIONS
    1 byte    twice the low 7 bits of the stratum's code, plus 1 if the cell covers a whole month
    1 byte    the higher bits of the stratum's code
    7 bytes   the start of the period or the month, in seconds since 1970; 0 in an index
    2 bytes   the page: which part of a long vector the cell holds

In memory a cell has an *id* instead, a single integer, so that numpy can sort and group cells.
"""

import numpy as np

from hubbub.core.periods import HOUR
from hubbub_aggregator._arrays import CellIds, Codes, Indexes, Times
from hubbub_aggregator._cells.strata import STRATUM_BITS
from hubbub_analysis.arrays import Mask

ALL_COMBINATIONS = 0xFFFF  # the combination under which the sum of all the others is kept
KEYS_AT_ONCE = 8192  # in one request to a store

_KEY = np.dtype(
    [("series", "u1"), ("combination", ">u2"), ("low", "u1"), ("start", ">i8"), ("page", ">u2")]
)
_START_BITS = 56
_COMBINATIONS = 1024  # more than a plan may have; in an id, the last is ALL_COMBINATIONS
# How many values each part of an id can take. The hours are enough for 478 years.
_ID_SIZES = (256, _COMBINATIONS, 2 << STRATUM_BITS, 1 << 22, 1024)


def cell_ids(
    series: Indexes | int,
    combination: Indexes | int,
    stratum: Codes | int,
    whole_month: Mask | bool,
    start: Times | int,
    page: Indexes | int = 0,
) -> CellIds:
    """Return the ids of these cells. Raises ValueError for a start before 1970 or centuries off."""
    parts = (series, combination % _COMBINATIONS, 2 * stratum + whole_month, start // HOUR, page)
    return np.atleast_1d(np.ravel_multi_index(parts, _ID_SIZES))


def index_ids(series: Indexes | int) -> CellIds:
    """Return the ids of the indexes that have these series."""
    return cell_ids(series, ALL_COMBINATIONS, 0, False, 0)


def keys_of(ids: CellIds) -> list[bytes]:
    """Return the key under which each of these cells is stored."""
    series, combination, stratum_and_span, hour, page = np.unravel_index(ids, _ID_SIZES)
    high, low = np.divmod(stratum_and_span, 256)
    keys = np.empty(len(ids), _KEY)
    keys["series"] = series
    keys["combination"] = np.where(combination == _COMBINATIONS - 1, ALL_COMBINATIONS, combination)
    keys["low"] = low
    keys["start"] = high << _START_BITS | hour * HOUR
    keys["page"] = page
    return list(keys.view(f"V{_KEY.itemsize}").tolist())
