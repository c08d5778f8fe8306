"""Which cell of a plan holds what.

A key is a series, a combination of segment values, a stratum, a span of time and a page.

    series              span                   the vector
    a metric's index    its period, or a month its reports, then its tally
    a census            a month                for each `Field`, a count by the hour in which a
                                               period starts
    a census's index    none                   the sum of the census's cells, by month since 1970

A *census* is an exact count of uploads, taken from what they say in the clear:

    of every upload         by the app's period; the stratum says whether the device is new
    of those that are due   one for each period that a metric has; it shares the metrics' strata
    of devices              first uploads of a day, week or month; new or not, or in a month by age

Each cell is also kept summed over the combinations, as the combination ALL. A period belongs to the
month in which it starts. So a year's query reads twelve spans, not one for each day and segment.

A plan of format 1 has one stratum, 0, and one census, since everything is always due.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np

from hubbub import Plan
from hubbub.core.marks import AGES, Marks, possible_marks
from hubbub.core.periods import HOUR, PERIODS
from hubbub_aggregator._pages import page_count
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.counting import tally_length

ALL = 0xFFFF
NEW = 16  # in a stratum. The four bits below it are the periods due, or an age.
HOURS = 31 * 24  # the length of each field
KEYS_AT_ONCE = 8192
DELETED = 243  # in the form of an index: the months whose devices have been deleted
_DEVICES, _DUE = 244, 248  # plus the position of the period in PERIODS
MONTHS_DEVICES = _DEVICES + PERIODS.index("month")
_UPLOADS, _UPLOADS_INDEX = 254, 255
_KEY = np.dtype(
    [("series", "u1"), ("combination", ">u2"), ("form", "u1"), ("start", ">i8"), ("page", ">u2")]
)
# In memory a cell goes by one integer, which sorts as its key does. Its parts have these sizes.
_NUMBER = (256, 1024, 64, 1 << 24, 1024)


class Field(IntEnum):
    UPLOADS = 0
    SPANNING = 1
    REVEALED = 2  # secure mode's
    LOST = 3
    BATCHES = 4


class Census:
    def __init__(self, series: int, period: str, strata: Mapping[int, int]) -> None:
        self.series = series
        self.index_series = _UPLOADS_INDEX if series == _UPLOADS else series
        self.period = period
        self.strata = strata  # by the code of the marks, for those that it counts
        self.strata_used = tuple(sorted(set(strata.values())))


def cell_numbers(
    series: Counts | int,
    combination: Counts | int,
    stratum: Counts | int,
    whole_month: Mask | bool,
    start: Counts | int,
    page: Counts | int = 0,
) -> Counts:
    """Raises ValueError for a start before 1970."""
    parts = (series, combination % _NUMBER[1], 2 * stratum + whole_month, start // HOUR, page)
    return np.atleast_1d(np.ravel_multi_index(parts, _NUMBER))


def index_numbers(series: Counts | int) -> Counts:
    return cell_numbers(series, ALL, 0, False, 0)


def keys_of(numbers: Counts) -> list[bytes]:
    series, combination, form, hour, page = np.unravel_index(numbers, _NUMBER)
    combination = np.where(combination == ALL % _NUMBER[1], ALL, combination)
    keys = np.empty(len(numbers), _KEY)
    for name, column in zip(
        _KEY.names or (), (series, combination, form, hour * HOUR, page), strict=True
    ):
        keys[name] = column
    return list(keys.view(f"V{_KEY.itemsize}").tolist())


UPLOADS_INDEX_KEY = keys_of(index_numbers(_UPLOADS_INDEX))[0]


def has_combinations(plan: Plan) -> bool:
    """Whether they have cells of their own. With only one, ALL stands for it."""
    return any(len(values) > 1 for values in plan.segments.values())


def stratum_of(plan: Plan, due: frozenset[str], new: bool) -> int:
    """What else is due changes the chance that a metric is drawn, except in secure mode."""
    apart = () if plan.format == 1 or plan.secure else due
    return NEW * new + sum(1 << PERIODS.index(period) for period in apart)


def age_of(stratum: int) -> str:
    """In the census of a month's devices."""
    return AGES[stratum % NEW]


def upload_census(plan: Plan) -> Census:
    return censuses(plan)[_UPLOADS]


def due_census(plan: Plan, period: str) -> Census:
    return censuses(plan)[_UPLOADS if plan.format == 1 else _DUE + PERIODS.index(period)]


def device_census(plan: Plan, period: str) -> Census:
    return censuses(plan)[_DEVICES + PERIODS.index(period)]


@lru_cache(maxsize=4096)
def censuses(plan: Plan) -> dict[int, Census]:
    """By series, with that of every upload last."""
    found, possible = [], possible_marks(plan).items()
    for at, period in enumerate(PERIODS):
        due = {c: stratum_of(plan, m.due, m.new) for c, m in possible if period in m.due}
        first = {c: _device_stratum(m, period) for c, m in possible if period in m.first}
        found += [Census(_DUE + at, period, due)] if due and plan.format > 1 else []
        found += [Census(_DEVICES + at, period, first)] if first else []
    found.append(Census(_UPLOADS, plan.period, {code: NEW * marks.new for code, marks in possible}))
    return {census.series: census for census in found}


def _device_stratum(marks: Marks, period: str) -> int:
    return NEW * marks.new + (AGES.index(marks.age) if period == "month" and marks.age else 0)


def vector_length(plan: Plan, metric: str) -> int:
    return 1 + tally_length(plan.metrics[metric])


def pages_of(plan: Plan, metrics: Sequence[str]) -> list[tuple[int, int]]:
    """The series and the number of each page of these metrics."""
    names = list(plan.metrics)
    return [
        (names.index(name), page)
        for name in metrics
        for page in range(page_count(vector_length(plan, name)))
    ]
