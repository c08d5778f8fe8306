"""What is read from a store to answer a query, as a table of integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.arrays import Counts


class Tally(NamedTuple):
    """One metric's reports, added up. Each array has a row for each *stratum*: the uploads of one
    plan and one set of due periods, within one group of the query. Rows come in any order.
    """

    group: Counts  # from 0; a query that is not split has only that one
    plan: Counts  # a position in the selected plans
    uploads: Counts  # in which the metric was due, less those pending, lost or omitted
    spanning: Counts
    pending: Counts
    lost: Counts  # accepted in secure mode, and never to be revealed
    omitted: Counts  # revealed, in batches that are too noisy for this group; see `omitting`
    batches: Counts  # how often secure mode drew noise; 0 for local reports
    first_period: Counts  # the start of the first of the metric's periods that has uploads
    last_period: Counts
    sums: Counts  # [row, entry]: for each of `sources`, its reports and its counts; then zeros
    due: Counts  # a code from 0 for the set of due periods


@dataclass(frozen=True)
class Selected:
    """All that a selection holds about one metric."""

    plans: Sequence[Plan]  # those that were selected, oldest first
    metric: str
    tally: Tally
    turnout: Counts  # the uploads of each of the metric's periods, in any order
    first_uploads: bool = False  # only devices' first ever, so that no device has two

    @property
    def latest(self) -> Metric:
        return self.plans[-1].metrics[self.metric]


@dataclass(frozen=True)
class Options:
    """What a query wants of an estimate."""

    confidence: float = 0.95
    items: tuple[str, ...] | None = None  # estimate only these, without ranks
    comparisons: int = 1  # how many are searched together; `real` holds for all at once
