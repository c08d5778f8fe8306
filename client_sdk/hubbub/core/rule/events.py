"""The events in a device's life. Each changes the `State` or the `Values` that it is given.

    A run begins     Make a `Run` and call `tick`. A new plan is just a run with another plan.
    Time passes      Call `tick`, then `seal` the periods that `due_now` names.
    The app records  Call `record`.
    The run ends     Call `tick`, then `seal` the periods that `due_at_exit` names.
    A flush          Call `tick`, then `seal` the periods that `due_at_flush` names.
    After sealing    Call `queue` for each upload.
    A reply comes    Call `confirm` if the collector has stored an upload.
    An opt-out       Call `opt_out`, and throw the values away.

Only `record` and `seal` are given the values. `record` changes nothing else, and `seal` lets them
decide only what a report says. So whether and when an upload is made, and its marks, can't depend
on what was recorded.

Naming what is due and sealing it are separate steps because sealing is slow. The real client does
it in another thread or process.
"""

from __future__ import annotations

from hubbub.core.periods import CLOCK_SLACK, HOUR, period_end, period_start
from hubbub.core.seal import Upload, draw_first_check_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from hubbub.core.following import CheckIn
    from hubbub.core.marks import Marks
    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan
    from hubbub.core.rule.followed import FollowedPeriod
    from hubbub.core.rule.state import OpenPeriod, State
    from hubbub.core.rule.values import Values

_SAME_ENDING = 60  # seconds; a run that flushes and then exits has ended only once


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
        self.has_flushed = False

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

    def checks_in_at(self, followed: FollowedPeriod, now: float) -> float:
        """Return the time at which this run makes a later check-in, if it lasts that long. A run
        that goes on counts as ending after each `delay`, which is at most an hour.
        """
        earliest = followed.next_check_in_at(now)
        return max(earliest, self.began, followed.made_at) + self.delay

    def ends_with_check_in(self, followed: FollowedPeriod, now: float) -> bool:
        """Return whether this run makes a later check-in if it ends `now`.

        Only a flush can stand for the run's end. A check-in that the run made as it began, for one
        that was killed, has covered none of this run's records.
        """
        just_made = followed.made_at >= self.began and abs(now - followed.made_at) < _SAME_ENDING
        return followed.next_check_in_at(now) <= now and not (self.has_flushed and just_made)


def tick(state: State, run: Run, now: float) -> None:
    """Note the run's plan, and open the period that holds `now` unless that is open or sealed."""
    state.meet(run.plan, run.segments, now)
    state.forget_finished(now)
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


def next_due_at(state: State, run: Run, now: float) -> float:
    """Return the time at which a run that goes on next has something to seal, or infinity."""
    return min(_sealing_times(state, run, now).values(), default=float("inf"))


def due_now(state: State, run: Run, now: float) -> list[str]:
    """Return the keys of the periods and check-ins that a lasting run should seal by `now`."""
    return [key for key, at in _sealing_times(state, run, now).items() if at <= now]


def due_at_exit(state: State, run: Run, now: float) -> list[str]:
    """Return the keys of what to seal as a run ends. Periods that send early are all due."""
    periods = [each.key for each in state.open if each.early or run.seals_at(each, now) <= now]
    return periods + check_ins_at_exit(state, run, now)


def due_at_flush(state: State, run: Run, now: float) -> list[str]:
    """Note a flush, and return the keys of what it seals: every open period, and what the run's end
    would.
    """
    check_ins = check_ins_at_exit(state, run, now)
    run.has_flushed = True
    return [each.key for each in state.open] + check_ins


def check_ins_at_exit(state: State, run: Run, now: float) -> list[str]:
    """Return the keys of the later check-ins that a run makes if it ends `now`."""
    return [each.key for each in state.followed if run.ends_with_check_in(each, now)]


def seal(
    state: State,
    values: Values,
    keys: Collection[str],
    now: float,
    draw: Callable[[Plan, Marks], CheckIn] | None = None,
) -> list[Upload]:
    """Close the open periods and make the check-ins that have these keys, and return the uploads.

    The caller randomizes each upload. It must save the new state together with the result before it
    sends anything, or a crash could have one record randomized twice.

    `draw` decides a followed period's metrics and tickets. Simulations and test vectors give their
    own; by default it is `draw_first_check_in` with the system's randomness.
    """
    later = [each for each in state.followed if each.key in keys]
    uploads = [_check_in(each, values, now) for each in later if each.next_check_in_at(now) <= now]
    for period in sorted(state.open, key=lambda each: each.start):
        if period.key in keys:
            uploads.append(_first_upload(state, values, period, now, draw or _draw_at_random))
    state.forget_finished(now)
    values.keep_only(state.keys())
    return uploads


def _first_upload(
    state: State,
    values: Values,
    period: OpenPeriod,
    now: float,
    draw: Callable[[Plan, Marks], CheckIn],
) -> Upload:
    """Return a period's own upload, which is also the first check-in of each period it follows."""
    plan, check_in = period.plan, None
    held = values.covered_by(period)
    for followed in (each for each in state.followed if each.opened_by == period.key):
        check_in = check_in or draw(plan, period.marks)
        ours = plan.followed_in(followed.kind)
        followed.metrics = [at for at in check_in.metrics if at in ours]
        followed.tickets = {at: each for at, each in check_in.tickets.items() if at in ours}
        held.update(_cover_new_items(followed, values, 1, now))
    state.close(period)
    values.use_up(period, state)
    return Upload(plan, period.start, period.segments, period.marks, held, check_in)


def _check_in(followed: FollowedPeriod, values: Values, now: float) -> Upload:
    """Return the upload of a check-in after the first."""
    marks, check_in = followed.later_check_in(now)
    held = _cover_new_items(followed, values, check_in.number, now)
    return Upload(followed.plan, followed.start, followed.segments, marks, held, check_in)


def _cover_new_items(
    followed: FollowedPeriod, values: Values, number: int, now: float
) -> dict[str, Any]:
    """Note that check-in `number` is made, and return the new items that it covers."""
    new, lost = values.newly_used(followed), values.lost_in(followed)
    for at, metric in followed.plan.followed_in(followed.kind).items():
        covered = followed.seen.get(at, 0) + len(metric.used(new.get(metric.name)))
        # No records can hold more items than there are, so later ones never pass for the lost ones.
        followed.seen[at] = len(metric.items) + 1 if at in lost else covered
    followed.made, followed.made_at = number, now
    return new


def _draw_at_random(plan: Plan, marks: Marks) -> CheckIn:
    import secrets  # here, because most runs of an app have nothing to seal

    return draw_first_check_in(plan, marks, secrets.randbelow)


def _sealing_times(state: State, run: Run, now: float) -> dict[str, float]:
    periods = {each.key: run.seals_at(each, now) for each in state.open}
    return {**periods, **{each.key: run.checks_in_at(each, now) for each in state.followed}}


def queue(state: State, upload: Upload, body: bytes) -> None:
    """Put an upload in the outbox, once it has been randomized into `body`."""
    end = period_end(upload.plan.period, upload.start)
    number = state.ledger.periods()
    state.outbox.add({"number": number, "start": upload.start, "end": end, "body": body.hex()})


def confirm(state: State) -> None:
    """Note that a collector has stored an upload, and so has counted this device."""
    if state.history.unconfirmed:
        state.history = state.history.changed_to(unconfirmed=False)


def opt_out(state: State) -> None:
    """Give up all that is open or unsent. The ledger stays, so that nothing is sealed twice."""
    state.erase()
