"""Which uploads a query selects, and what they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hubbub import Plan
from hubbub_analysis.arrays import Counts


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


def release_name(plan: Plan) -> str:
    """What `plan=` and `by=plan` call a plan. Plans with one label are one release."""
    return plan.label or plan.digest.hex()[:8]
