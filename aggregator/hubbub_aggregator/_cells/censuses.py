"""Which series of cells a plan has, and which uploads each of them counts.

Each metric has a series of tallies. Its vector is the number of reports, followed by their sum.

The other series are censuses. A *census* is an exact count of uploads, taken from their marks:

    of every upload     by the app's period; the stratum says whether the device is new
    of due uploads      one for each period that a metric has; its tallies have the same strata
    of devices          the first uploads of a day, week or month; new or not, and in a month by age
    of later check-ins  one for each followed period; its tallies have the same strata

A silent upload counts like any other. A later check-in counts in the last census alone, so that
nothing takes it for a device or an upload. Its strata keep each number of check-in apart, and those
that span a change of release, so that a comparison can set like beside like.

A cell of a census covers a month. For each `Field`, its vector has a count for each hour of the
month at which a period can start. The census's index has a count for each month since 1970.

This is the only module that knows how the cells of older plans differ; see `_marks_what_is_due`.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.following import FOLLOWED_PERIODS
from hubbub.core.marks import Marks, possible_marks
from hubbub.core.periods import PERIODS
from hubbub_aggregator._cells.strata import Stratum
from hubbub_aggregator._cells.values import page_count
from hubbub_analysis.counting import tally_length

MONTH_HOURS = 31 * 24  # the length of each field of a census's vector

# The numbers of the series, which are above those of any metric.
_CHECK_INS = 241  # plus the period's index in FOLLOWED_PERIODS
DELETED_MONTHS_INDEX = 243  # has a count for each month whose devices have been deleted
_DEVICES, _DUE = 244, 248  # plus the period's index in PERIODS
MONTHLY_DEVICES = _DEVICES + PERIODS.index("month")
_UPLOADS = 254
UPLOADS_INDEX = 255


class Field(IntEnum):
    """What a census counts for each period. The last three are for secure mode."""

    UPLOADS = 0
    SPANNING = 1  # the uploads that span a change of release
    REVEALED = 2  # the uploads whose batch has been revealed
    LOST = 3  # the uploads that will never be revealed
    BATCHES = 4  # the batches revealed, each of which brings one draw of noise


class Census:
    """One exact count of a plan's uploads, kept for each period of the kind `period`."""

    def __init__(self, series: int, period: str, stratum_by_marks: Mapping[int, Stratum]) -> None:
        self.series = series
        self.index_series = UPLOADS_INDEX if series == _UPLOADS else series
        self.period = period
        self.is_of_check_ins = _CHECK_INS <= series < DELETED_MONTHS_INDEX
        # By the code of an upload's marks. An upload whose marks are absent is not counted here.
        self.stratum_by_marks = stratum_by_marks
        self.strata = tuple(sorted(set(stratum_by_marks.values()), key=lambda each: each.code))


_NO_CHECK_INS = Census(_CHECK_INS, FOLLOWED_PERIODS[0], {})


class TallyPage(NamedTuple):
    """The part of a metric's vector that one cell holds."""

    series: int
    page: int


def censuses(plan: Plan) -> Sequence[Census]:
    """Return all the censuses of a plan. The census of every upload comes last."""
    return tuple(_censuses_by_series(plan).values())


def upload_census(plan: Plan) -> Census:
    """Return the census of every upload."""
    return _censuses_by_series(plan)[_UPLOADS]


def due_census(plan: Plan, period: str) -> Census:
    """Return the census of the uploads in which the metrics of this period were due."""
    series = _DUE + PERIODS.index(period) if _marks_what_is_due(plan) else _UPLOADS
    return _censuses_by_series(plan)[series]


def device_census(plan: Plan, period: str) -> Census:
    """Return the census of the uploads that were a device's first in a day, week or month."""
    return _censuses_by_series(plan)[_DEVICES + PERIODS.index(period)]


def check_in_census(plan: Plan, metric: str) -> Census:
    """Return the census of the later check-ins in a metric's period.

    If the metric is not followed, none of them carries it, and this census counts nothing.
    """
    own = plan.metrics[metric]
    if not own.followed:
        return _NO_CHECK_INS
    return _censuses_by_series(plan)[_CHECK_INS + FOLLOWED_PERIODS.index(own.period)]


def tallied_metrics(plan: Plan, census: Census) -> list[str]:
    """List the metrics that have tallies of the uploads that this census counts."""
    return [
        name
        for name, metric in plan.metrics.items()
        if metric.sent and census in (due_census(plan, metric.period), check_in_census(plan, name))
    ]


def has_combinations(plan: Plan) -> bool:
    """Say whether the plan has several combinations of segment values. If it has only one, just the
    sum over all combinations is stored.
    """
    return any(len(values) > 1 for values in plan.segments.values())


def vector_length(plan: Plan, metric: str) -> int:
    """Return the length of a metric's vector, including the count of reports at its start."""
    return 1 + tally_length(plan.metrics[metric])


def tally_pages(plan: Plan, metrics: Sequence[str]) -> list[TallyPage]:
    """List the pages of these metrics' vectors, in order."""
    names = list(plan.metrics)
    return [
        TallyPage(names.index(name), page)
        for name in metrics
        for page in range(page_count(vector_length(plan, name)))
    ]


def _marks_what_is_due(plan: Plan) -> bool:
    """Under a plan of format 1, every metric is due in every upload. Such a plan has only the
    census of every upload, which serves as its census of due uploads too, and only one stratum.
    """
    return plan.has_marks


@lru_cache(maxsize=4096)
def _censuses_by_series(plan: Plan) -> dict[int, Census]:
    found, all_marks = [], possible_marks(plan).items()
    for index, period in enumerate(FOLLOWED_PERIODS):
        later = {code: _due_stratum(plan, m) for code, m in all_marks if m.follows == period}
        if later:
            found.append(Census(_CHECK_INS + index, period, later))
    possible = [(code, marks) for code, marks in all_marks if not marks.follows]
    for index, period in enumerate(PERIODS):
        due = {code: _due_stratum(plan, marks) for code, marks in possible if period in marks.due}
        if due and _marks_what_is_due(plan):
            found.append(Census(_DUE + index, period, due))
        first = {
            code: Stratum(marks.new, age=marks.age if period == "month" else None)
            for code, marks in possible
            if period in marks.first
        }
        if first:
            found.append(Census(_DEVICES + index, period, first))
    every = {code: Stratum(marks.new) for code, marks in possible}
    found.append(Census(_UPLOADS, plan.period, every))
    return {census.series: census for census in found}


def _due_stratum(plan: Plan, marks: Marks) -> Stratum:
    """In local mode, what else is due changes the probability that a metric is drawn, so uploads
    are kept apart by it. In secure mode every metric that is due is sent, unless the upload is
    silent.
    """
    return Stratum(
        marks.new,
        frozenset() if plan.secure else marks.due,
        check_in=marks.check_in,
        spanning=marks.follows in marks.spanning,
        silent=marks.silent and plan.secure is not None,
    )
