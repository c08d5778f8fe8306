"""From when an upload's age is counted, for the limit on what a collector takes."""

from __future__ import annotations

from hubbub.core.following import CLOSING_TIME
from hubbub.core.marks import COUNTED_PERIODS
from hubbub.core.periods import period_end, period_start, periods_over

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.plan import Plan


def ages_from(plan: Plan, start: int) -> int:
    """Return the end of the longest period that the plan counts and that holds the moment `start`.

    A month's first upload is the one that counts its device and carries its monthly metrics. If it
    expired before the month's other uploads, the month would have active days and no device.

    A followed period lasts until its closing check-in can no longer be made. That check-in names
    the `start` of the first one, so it would otherwise be up to a week old when it is made.
    """
    counted = plan.metric_periods | (COUNTED_PERIODS if plan.count_devices else frozenset())
    longer = [period for period in periods_over(plan.period) if period in counted]
    longest = longer[-1] if longer else plan.period
    closings = [_end(period, start) + CLOSING_TIME for period in plan.followed_periods]
    return max([_end(longest, start), *closings])


def _end(period: str, moment: int) -> int:
    return period_end(period, period_start(period, moment))
