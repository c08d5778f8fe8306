"""What is read from a store to answer a query, as a table of integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.arrays import Counts, Mask


class Tally(NamedTuple):
    """One metric's reports, added up. Each array has a row for each *stratum* within one group of
    the query. Rows come in any order.

    A stratum is the uploads of one plan and one set of due periods. Under a year's budget, and for
    a followed metric, new and returning devices are different strata too, because they answer and
    check in at different rates.

    For a followed metric, `uploads` and the number of reports in `sums` count first check-ins only.
    The other entries of `sums` add up all check-ins, and `spanning` counts the later check-ins that
    were made after a change of release.
    """

    group: Counts  # from 0; a query that is not split has only that one
    plan: Counts  # a position in the selected plans
    stratum: Counts  # a code from 0 that tells one plan's strata apart
    uploads: Counts  # in which the metric was due, silent or not, less any pending, lost or omitted
    new: Counts  # how many of `uploads` are a device's first ever
    check_ins: Counts  # that carried a followed metric, the first ones included
    spanning: Counts
    pending: Counts
    lost: Counts  # accepted in secure mode, and never to be revealed
    omitted: Counts  # revealed, in batches that are too noisy for this group; see `omitting`
    batches: Counts  # how often secure mode drew noise; 0 for local reports
    first_period: Counts  # the start of the first of the metric's periods that has uploads
    last_period: Counts
    sums: Counts  # [row, entry]: for each of `sources`, its reports and its counts; then zeros

    @classmethod
    def of(cls, sums: Counts, **columns: Counts | int) -> "Tally":
        """Build a tally from `sums` and some columns. A number fills its column, by default 0."""
        zeros = np.zeros(len(sums), np.int64)
        given = dict.fromkeys(cls._fields[:-1], 0) | columns
        return cls(sums=sums, **{name: zeros + column for name, column in given.items()})

    def where(self, rows: Counts | Mask) -> "Tally":
        """Return only these rows."""
        return Tally(*(column[rows] for column in self))


class CheckInTally(NamedTuple):
    """A followed metric's reports over a whole selection, by the check-in that carried them.

    Comparisons use it to set like beside like. Rows come in any order, and may repeat a key.
    """

    plan: Counts  # a position in the selected plans
    new: Counts  # 1 if the devices were new in the period, or else 0
    number: Counts  # of the check-in, from 1
    spanning: Counts  # 1 if the release had changed since the first check-in, or else 0
    reports: Counts  # the check-ins that carried the metric
    counts: Counts  # [row, entry], then zeros. All 0 in secure mode, where a batch adds them up


@dataclass(frozen=True)
class Selected:
    """All that a selection holds about one metric."""

    plans: Sequence[Plan]  # those that were selected, oldest first
    metric: str
    tally: Tally
    turnout: Counts  # the uploads of each of the metric's periods, in any order
    first_uploads: bool = False  # only devices' first ever, so that no device has two
    by_check_in: CheckInTally | None = None  # read only for a comparison

    @property
    def latest(self) -> Metric:
        return self.plans[-1].metrics[self.metric]


@dataclass(frozen=True)
class Options:
    """What a query wants of an estimate."""

    confidence: float = 0.95
    items: tuple[str, ...] | None = None  # estimate only these, without ranks
    comparisons: int = 1  # how many are searched together; `real` holds for all at once
