"""The events in a device's life. Each changes the `State` or the `Values` that it is given.

    A run begins     Make a `Run` and call `tick`. A new plan is just a run with another plan.
    Time passes      Call `tick`, then `seal` the periods that `due_now` names.
    The app records  Call `record`.
    The run ends     Call `tick`, then `seal` the periods that `due_at_exit` names.
    A flush          Call `tick`, then `seal` every open period.
    A reply comes    Call `confirm` if the collector has stored an upload.
    An opt-out       Call `opt_out`, and throw the values away.

Only `record` and `seal` are given the values, and `record` changes nothing else. So whether and
when an upload is made, and its marks, can't depend on what was recorded.

Naming what is due and sealing it are separate steps because sealing is slow. The real client does
it in another thread or process.
"""

from __future__ import annotations

from hubbub.core.periods import CLOCK_SLACK, HOUR, period_start
from hubbub.core.seal import Upload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan
    from hubbub.core.rule.state import OpenPeriod, State
    from hubbub.core.rule.values import Values


class Run:
    """One run of the app: its plan, the indexes of its segment values, and when it began.

    A run that goes on seals a period `delay` seconds after it could have, so that devices don't all
    send at midnight. `overdue` has the keys of periods that an earlier run should have sealed.
    """

    def __init__(
        self, plan: Plan, segments: list[int], began: float = 0.0, delay: float = 0.0
    ) -> None:
        self.plan = plan
        self.segments = segments
        self.began = began
        self.delay = delay
        self.overdue: set[str] = set()

    def set_delay(self, fraction: float) -> None:
        """Choose the delay from a random `fraction` of 1. Do so anew for each upload, because a
        delay that stayed the same would tell one device's uploads from those of others.
        """
        shortest = 60 if self.plan.send == "early" else 2
        longest = HOUR / 12 if self.plan.period == "hour" else HOUR
        self.delay = shortest + fraction * (longest - shortest)

    def seals_at(self, period: OpenPeriod, now: float) -> float:
        """Return the time at which this run seals an open period, if the run lasts that long."""
        self.began = min(self.began, now)  # the clock may have gone back
        is_left_behind = period.end <= self.began or period.start > now + CLOCK_SLACK
        if is_left_behind or period.key in self.overdue:
            return now
        return (max(self.began, period.start) if period.early else period.end) + self.delay


def tick(state: State, run: Run, now: float) -> None:
    """Note the run's plan, and open the period that holds `now` unless that is open or sealed."""
    state.meet(run.plan, run.segments, now)
    start = period_start(run.plan.period, now)
    if state.can_open(run.plan, start):
        state.open_period(run.plan, start, run.segments)


def is_up_to_date(state: State, run: Run, now: float) -> bool:
    """Return whether `tick` would change nothing. Most runs of an app find that it is so."""
    start = period_start(run.plan.period, now)
    return state.ran == run.plan.checksum and not state.can_open(run.plan, start)


def record(
    state: State, values: Values, plan: Plan, metric: Metric, held: Any, moment: float
) -> None:
    """Keep a value that the app recorded at `moment`, while it ran with `plan`."""
    values.add(state, plan, metric, held, moment)


def due_now(state: State, run: Run, now: float) -> list[str]:
    """Return the keys of the periods that a run which goes on should seal by `now`."""
    return [period.key for period in state.open if run.seals_at(period, now) <= now]


def due_at_exit(state: State, run: Run, now: float) -> list[str]:
    """Return the keys of the periods to seal as a run ends. Those that send early are all due."""
    return [each.key for each in state.open if each.early or run.seals_at(each, now) <= now]


def seal(state: State, values: Values, keys: Collection[str]) -> list[Upload]:
    """Close the open periods that have these keys, charge them, and return their uploads.

    The caller randomizes each upload. It must save the new state together with the result before it
    sends anything, or a crash could have one record randomized twice.
    """
    uploads = []
    for period in sorted(state.open, key=lambda each: each.start):
        if period.key in keys:
            held = values.covered_by(period)
            uploads.append(Upload(period.plan, period.start, period.segments, period.marks, held))
            state.close(period)
            values.use_up(period, state)
    values.keep_only(state.keys())
    return uploads


def confirm(state: State) -> None:
    """Note that a collector has stored an upload, and so has counted this device."""
    if state.history.unconfirmed:
        state.history = state.history.changed_to(unconfirmed=False)


def opt_out(state: State) -> None:
    """Give up all that is open or unsent. The ledger stays, so that nothing is sealed twice."""
    state.erase()
