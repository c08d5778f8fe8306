"""Which periods a collector takes uploads for, also while its clock is in doubt."""

from typing import NamedTuple

from hubbub import Plan
from hubbub.core.expiry import ages_from
from hubbub.core.periods import CLOCK_SLACK, period_end, period_start
from hubbub_collector._reasons import Reason
from hubbub_store.clock import ClockReading

CLOCK_BEHIND = "The collector's clock is behind what the store has seen."


class AcceptedPeriods(NamedTuple):
    """The periods that are taken at one moment."""

    reading: ClockReading
    max_age: int
    inherited_until: int  # see `hubbub_store.inherited_until`

    def fault_of(self, plan: Plan, period: int) -> Reason | None:
        """Say why an upload of this period is refused, if it is.

        A device deletes an upload that is too old, so the clock and the store must both say so.
        Ids are forgotten by the store's time. Past that, a repeat can't be told from a new upload.
        """
        if period > max(self.reading) + CLOCK_SLACK:
            return Reason.FUTURE_PERIOD
        if period < 0 or period != period_start(plan.period, period):
            return Reason.INVALID
        # The releases that forgot ids sooner could not read a lock of format 3.
        is_inherited = period < self.inherited_until and plan.upload_version < 3
        end = period_end(plan.period, period) if is_inherited else ages_from(plan, period)
        if end + self.max_age < self.reading.surely_past:
            return Reason.TOO_OLD
        return Reason.BUSY if end + self.max_age < self.reading.expected else None
