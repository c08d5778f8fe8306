"""All that decides whether and when a device sends, and with which marks."""

from __future__ import annotations

from hubbub.core.marks import without_history
from hubbub.core.periods import LONGEST_CARRY, PERIODS, months_between, period_end
from hubbub.core.rule.followed import FollowedPeriod
from hubbub.core.rule.history import History, first_periods, next_upload
from hubbub.core.rule.ledger import Ledger
from hubbub.core.rule.outbox import Outbox
from hubbub.core.rule.spending import Spending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan
    from hubbub.core.protection import Protection

MAX_OPEN = 40  # periods pile up only in an app whose runs are all killed before they can seal


class OpenPeriod:
    """A period whose upload is yet to be made. Its plan, segments and marks are fixed as it opens.

    `key` names its records, and is never sent. `takes` has the keys of the backlogs that its upload
    covers too, by their kind of period.
    """

    def __init__(
        self,
        key: str,
        plan: Plan,
        start: int,
        segments: list[int],
        marks: Marks,
        takes: Mapping[str, str],
    ) -> None:
        self.key = key
        self.plan = plan
        self.start = start
        self.end = period_end(plan.period, start)
        self.segments = segments
        self.marks = marks
        self.takes = dict(takes)
        self.early = plan.send == "early"


class Backlog:
    """Where records wait for the next upload in which one kind of period is due.

    A period takes the backlog's `key` when it opens, and a new backlog begins. The key is gone from
    the state once that period is sealed. So no record is randomized twice, whatever a crash leaves
    of the values.

    `since` is the start of the period that took the backlog before this one, and `protections` are
    those of the plans that have run since.
    """

    def __init__(
        self, key: str, since: int | None = None, protections: Iterable[Protection] = ()
    ) -> None:
        self.key = key
        self.since = since
        self.protections = list(protections)

    def is_whole(self, plan: Plan, start: int) -> bool:
        """Return whether an upload of `plan` at `start` can cover all that it should of this.

        It can't if a plan with better protection has run, or if the clock was ahead for a while, so
        that an upload from the near future has used up recent records. Neither depends on whether
        anything was recorded.
        """
        since = start if self.since is None else self.since
        if start < since and months_between(start, since) <= LONGEST_CARRY:
            return False
        return all(each.allows(plan.protection) for each in self.protections)


class State:
    """It is saved as one file, so that a ledger entry and its upload are committed together.

    followed   The weeks and months in which the device may yet check in.
    ran        The checksum of the lock that ran last.
    recipient  Whom that lock named. All that is open or unsent is meant for them.
    inherited  The app's former names whose ledgers this state has taken on.
    is_kept    Whether a later run will have this state. An ephemeral client's is not kept.
    last_key   Keys are numbered from here. A real device starts at a random number, so that values
               which outlive a lost state match no key of the next.
    """

    def __init__(self, history: History, last_key: int = 0, turn: int = 0) -> None:
        self.ledger = Ledger()
        self.open: list[OpenPeriod] = []
        self.followed: list[FollowedPeriod] = []
        self.spending = Spending(turn)
        self.outbox = Outbox()
        self.history = history
        self.ran: int | None = None
        self.recipient: str | None = None
        self.inherited: list[str] = []
        self.last_key = last_key
        self.is_kept = True
        self.backlogs = {kind: Backlog(self._new_key()) for kind in PERIODS}

    def period_at(self, moment: float) -> OpenPeriod | None:
        """Return the open period that holds `moment`, if there is one."""
        return next((each for each in self.open if each.start <= moment < each.end), None)

    def backlog_key(self, kind: str, moment: float) -> str:
        """Return the key under which a record from `moment` waits for the next upload in which this
        kind of period is due. That upload's period may be open already.
        """
        later = [each for each in self.open if each.start > moment and kind in each.takes]
        if later:
            return min(later, key=lambda each: each.start).takes[kind]
        return self.backlogs[kind].key

    def keys(self) -> set[str]:
        """Return the keys under which values may still wait for an upload."""
        taken = (key for period in self.open for key in (period.key, *period.takes.values()))
        followed = (key for each in self.followed for key in each.keys())  # noqa: SIM118
        return {*(backlog.key for backlog in self.backlogs.values()), *taken, *followed}

    def is_for(self, plan: Plan) -> bool:
        """Return whether what waits to be sent is meant for the recipient of `plan`."""
        return self.recipient in (None, plan.recipient)

    def meet(self, plan: Plan, segments: list[int], now: float) -> None:
        """Note that the app runs with `plan`, which may differ from the plan that ran last."""
        if self.ran == plan.checksum:
            return
        if not self.is_for(plan):  # it would be sent to the new recipient's collector
            self._withdraw_all()
        self.ran, self.recipient = plan.checksum, plan.recipient
        self.history = self.history.ran(plan)
        for backlog in self.backlogs.values():
            if plan.protection not in backlog.protections:
                backlog.protections.append(plan.protection)
        for followed in self.followed:
            followed.meet(plan)
        period = self.period_at(now)
        if period and not period.early and not plan.protection.allows(period.plan.protection):
            self._move_or_leave_out(period, plan, segments)

    def affords(self, plan: Plan) -> bool:
        """Return whether the dearest upload of `plan` fits in its `lifetime_epsilon`. Open periods
        count as spent, since they will be.
        """
        if plan.lifetime_epsilon is None:
            return True
        costs = [each.plan.cost(each.marks.answered) for each in self.open]
        return self.ledger.affords([*costs, plan.cost(plan.metric_periods)], plan.lifetime_epsilon)

    def can_open(self, plan: Plan, start: int) -> bool:
        """Return whether the period at `start` is affordable and overlaps none open or sealed."""
        end = period_end(plan.period, start)
        is_free = not any(start < high and low < end for low, high in self._spans())
        return is_free and self.affords(plan)

    def open_period(self, plan: Plan, start: int, segments: list[int], key: str = "") -> None:
        """Open a period: fix its marks, and give it the backlogs that its upload will cover."""
        self._forget_false_birth(start)
        spans = self._spans()
        first = first_periods(plan, start, self.history, spans)
        # It also takes the kinds that this plan lacks, which an earlier plan may have had.
        taken = [kind for kind in PERIODS if kind in first or kind not in plan.metric_periods]
        partial = [kind for kind in first if not self._can_report(plan, kind, start)]
        others_wait = bool(self.open or self.outbox.uploads)
        marks, self.history = next_upload(plan, start, self.history, spans, partial, others_wait)
        if not self.is_kept:
            marks = without_history(plan, marks)
        if marks.due and not self.spending.may_answer(plan, marks, start):
            marks = marks.silenced()
        self.spending.charge(plan, marks.answered, start)
        takes = {kind: self.backlogs[kind].key for kind in taken}
        for kind in taken:
            self.backlogs[kind] = Backlog(self._new_key(), start, [plan.protection])
        period = OpenPeriod(key or self._new_key(), plan, start, segments, marks, takes)
        self.open = [*self.open, period][-MAX_OPEN:]
        for kind in sorted(marks.due & plan.followed_periods):
            self.followed.append(FollowedPeriod(period.key, kind, plan, start, segments, marks))

    def forget_finished(self, now: float) -> None:
        """Forget the followed periods that can have no more check-ins, and their tickets."""
        opened = {period.key for period in self.open}
        self.followed = [
            each
            for each in self.followed
            if (not each.is_over(now) if each.made else each.opened_by in opened)
        ]

    def close(self, period: OpenPeriod) -> None:
        """Move an open period into the ledger, with the cost of its upload."""
        self.ledger.enter(period.start, period.end, period.plan.cost(period.marks.answered))
        self.open.remove(period)

    def inherit(self, name: str, former: State) -> None:
        """Take on the ledger and the unsent uploads that the app had under a former `name`."""
        self.outbox.uploads += former.outbox.uploads
        self.recipient, self.ran = former.recipient or self.recipient, None
        if not self._spans():
            self.history, self.spending.turn = former.history, former.spending.turn
        self.spending.add(former.spending)
        self.ledger.add(former.ledger)
        self.open = [each for each in self.open if not self.ledger.overlaps(each.start, each.end)]
        self.inherited += [name, *former.inherited]

    def erase(self) -> None:
        """Forget all but the ledger, and what it takes to mark later uploads truly."""
        self._withdraw_all()
        self.ran = None
        self.backlogs = {kind: Backlog(self._new_key()) for kind in PERIODS}

    def _withdraw_all(self) -> None:
        self.open, self.followed, self.outbox = [], [], Outbox()

    def _can_report(self, plan: Plan, kind: str, start: int) -> bool:
        """Return whether the metrics of this kind of period can be due in the upload at `start`.

        A followed metric needs no backlog. A state that is not kept can't keep to a year's budget.
        """
        if plan.budget and not self.is_kept:
            return False
        carries = any(each.sent and not each.followed for each in plan.due_metrics([kind]))
        return not carries or self.backlogs[kind].is_whole(plan, start)

    def _move_or_leave_out(self, period: OpenPeriod, plan: Plan, segments: list[int]) -> None:
        """Deal with an open period that is meant to cover all that happens in it, but may not carry
        what `plan` records. The period moves to `plan` if its records may, and else is left out.
        """
        self.open.remove(period)
        may_move = period.plan.protection.allows(plan.protection)
        if may_move and period.plan.period == plan.period and self.affords(plan):
            self.open_period(plan, period.start, segments, period.key)
        else:
            self.ledger.add(Ledger([[period.start, period.end]]))

    def _forget_false_birth(self, start: int) -> None:
        """Withdraw the uploads of a device that no collector has counted, if its clock has since
        leapt so far that they can't be of its real first days. The device is then new again.
        """
        history = self.history
        if history.born is None or not history.unconfirmed:
            return
        if not 0 <= months_between(history.born, start) <= LONGEST_CARRY:
            self._withdraw_all()
            later = [(low, high) for low, high in self.ledger.spans if low > start]
            self.history = history.changed_to(uncounted=[*history.uncounted, *later])

    def _spans(self) -> list[tuple[int, int]]:
        sealed = [(low, high) for low, high in self.ledger.spans]
        return sealed + [(each.start, each.end) for each in self.open]

    def _new_key(self) -> str:
        self.last_key += 1
        return f"{self.last_key:x}"
