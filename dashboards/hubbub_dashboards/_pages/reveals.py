"""When an app's secure uploads will be in its figures, and what holds them up."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.periods import period_end
from hubbub.exchange.messages import Verdict
from hubbub_aggregator.secure import WaitingUploads, waiting_of
from hubbub_analysis.query import iso_day
from hubbub_dashboards._health import moment
from hubbub_store import Store

_AFTER_A_LOSS = (Verdict.RESTORED.value, Verdict.REPLAYED.value)


class Reveals(NamedTuple):
    """The state of an app's secure uploads. It is empty for an app in local mode."""

    waiting: Sequence[WaitingUploads] = ()
    now: float = 0
    after_a_loss: bool = False  # whether the partner has lately refused uploads as lost to it

    @property
    def held_up(self) -> list[WaitingUploads]:
        return [each for each in self.waiting if each.stuck]

    def outlook(self, period: str, filters: Mapping[str, str]) -> str:
        """Say when the pending uploads of a metric with this `period` are next revealed.

        Only the periods within the dates of `filters` count.
        """
        times = [
            due.at
            for each in self.waiting
            for due in each.reveals
            if due.period == period
            and iso_day(due.start) <= filters.get("to", "9")
            and iso_day(period_end(period, due.start) - 1) >= filters.get("from", "")
        ]
        if self.held_up:
            return "They are held up, so no date can be given."
        if coming := [at for at in times if at > self.now]:
            at = moment(min(coming))
            when = f"The next reveal is on {at.day} {at:%b %Y, at %H:%M} UTC."
        elif times:
            when = "They wait for later uploads to share their noise."
        else:
            when = "They are being verified with the partner."
        doubt = " A store was lost or restored, so some of them may never be revealed."
        return when + doubt * self.after_a_loss


async def reveals_of(store: Store, plans: Sequence[Plan], now: float) -> Reveals:
    """Read what waits for a partner, for the app whose `plans` these are."""
    if not any(plan.secure for plan in plans):
        return Reveals()
    app, dropped = plans[0].app, await store.rejections()
    after_a_loss = any(each.app == app and each.reason in _AFTER_A_LOSS for each in dropped)
    return Reveals(await waiting_of(store, now, app), now, after_a_loss)
