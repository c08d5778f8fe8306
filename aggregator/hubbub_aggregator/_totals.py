"""Reading tallies back from the store, summed over what a query selects."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hubbub import Plan
from hubbub_aggregator._kinds.base import Counts
from hubbub_store._protocol import Store


@dataclass(frozen=True)
class Selection:
    """Which uploads of one app count."""

    plans: tuple[Plan, ...]
    start: int | None = None  # periods that start at or after this
    end: int | None = None  # periods that start before this
    # Segment name to value. A plan that lacks the segment or the value has no such uploads.
    segments: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Total:
    """One plan's selected uploads, within one group."""

    plan: Plan
    group: int | str | None  # a period's start, a segment's value, or None when not grouped
    uploads: int  # above 0
    first_period: int
    last_period: int
    reports: int  # of the metric; 0 when none was asked for
    counts: Counts  # the metric's tally; empty when none was asked for


async def read_totals(
    store: Store, selection: Selection, metric: str | None, by: str | None = None
) -> list[Total]:
    """A total for each plan and group that has uploads. `by` is None, "period" or "segment.NAME".

    Every selected plan has the metric. Without one, only uploads are counted. Grouped by a
    segment, a plan that lacks the segment has all its uploads in the group None.
    """
    raise NotImplementedError
