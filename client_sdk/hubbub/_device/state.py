"""All that decides whether and when a device sends, and with which marks. It holds no value."""

from __future__ import annotations

import os
from binascii import crc32

from hubbub._device.ledger import Ledger
from hubbub._device.outbox import Outbox
from hubbub.core.marks import Marks, plain_marks
from hubbub.core.periods import CLOCK_SLACK, PERIODS, period_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hubbub.core.plan import Plan

MAX_OPEN = 40
_FORMAT_1_PERIOD = ("key", "start", "end", "epsilon", "segments")


class Period:
    """An open period. Its `key` names its copy of the plan and its values, and is never sent.

    `epsilon`, `rho` and `delta` are what its upload costs, `marks` is the code of that upload's
    marks, and `takes` has the keys of the carried records that it covers.
    """

    def __init__(
        self,
        key: str,
        start: int,
        end: int,
        epsilon: float,
        segments: list[int],
        rho: float = 0.0,
        delta: float = 1.0,
        early: bool = False,
        marks: int | None = None,
        takes: Iterable[tuple[str, str]] = (),
    ) -> None:
        self.key = key
        self.start = start
        self.end = end
        self.epsilon = epsilon
        self.segments = segments
        self.rho = rho
        self.delta = delta
        self.early = early
        self.marks = marks
        self.takes = dict(takes)

    @classmethod
    def of(cls, plan: Plan, start: int, segments: list[int], due: frozenset[str]) -> Period:
        cost, end = plan.cost(due), period_end(plan.period, start)
        period = cls(_new_key(), start, end, cost.epsilon, segments, early=plan.send == "early")
        if cost.rho and plan.secure:
            period.rho, period.delta = cost.rho, plan.secure.delta
        return period

    def read_marks(self, plan: Plan) -> Marks:
        return plain_marks(plan) if self.marks is None else Marks.of(self.marks)

    def due_at(self, now: float, began: float, delay: float) -> float:
        """When a run that `began` then, and keeps running, seals it."""
        if self.end <= began or self.start > now + CLOCK_SLACK:  # or the clock has gone back
            return now
        return (max(began, self.start) if self.early else self.end) + delay


class State:
    """One file, so that a ledger entry and its upload are committed together.

    It is in format 1, which the first release reads, until it meets a plan of format 2. Then it
    has a `history` for marks, the checksum of the lock that `ran` last, the former names that it
    has `inherited` from, and a key for the records that each kind of period will `carry`. A period
    takes such a key when it opens, and the key goes in the commit that seals it: so no record is
    randomized twice, whatever a crash leaves of the values.
    """

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {"format": 1, "ledger": {}, "open": [], "outbox": {}}
        self.format: int = stored["format"]
        self.ledger = Ledger(**stored["ledger"])
        self.open = [Period(**period) for period in stored["open"]]
        self.outbox = Outbox(**stored["outbox"])
        self.history: dict[str, Any] = stored.get("history", {"new": False})
        self.ran: int | None = stored.get("ran")
        self.inherited: list[str] = stored.get("inherited", [])
        self.carry: dict[str, str] = stored.get("carry", {})

    def stored(self) -> dict[str, object]:
        periods = [vars(period) for period in self.open]
        stored = {**vars(self), "ledger": self.ledger.stored(), "outbox": vars(self.outbox)}
        if self.format == 1:
            stored = {key: stored[key] for key in ("format", "ledger", "outbox")}
            periods = [{key: period[key] for key in _FORMAT_1_PERIOD} for period in periods]
        return {**stored, "open": periods}

    def period_at(self, moment: float) -> Period | None:
        return next((each for each in self.open if each.start <= moment < each.end), None)

    def carry_key(self, kind: str, moment: float) -> str | None:
        """Where a record waits that no period of its own moment takes."""
        later = (each for each in self.open if each.start > moment and kind in each.takes)
        period = min(later, key=lambda each: each.start, default=None)
        return period.takes[kind] if period else self.carry.get(kind)

    def keys(self) -> set[str]:
        """Those whose values are yet to be sealed."""
        taken = (key for period in self.open for key in (period.key, *period.takes.values()))
        return {*self.carry.values(), *taken}

    def has_met(self, plan: Plan) -> bool:
        return self.format == plan.format == 1 or self.ran == crc32(bytes(plan))

    def meet(self, plan: Plan) -> None:
        """Note that a run has begun with this plan."""
        if not self.has_met(plan):
            from hubbub.core.history import History

            self.format = 2
            self.carry = self.carry or {kind: _new_key() for kind in PERIODS}
            self.history = History(**self.history).ran(plan).stored()
            self.ran = crc32(bytes(plan))

    def affords(self, plan: Plan) -> bool:
        """Whether the dearest upload of `plan` fits. Open periods count as spent: they will be."""
        if plan.lifetime_epsilon is None:
            return True
        dearest = Period.of(plan, 0, [], plan.metric_periods)
        return self.ledger.affords([*self.open, dearest], plan.lifetime_epsilon)

    def can_open(self, plan: Plan, start: int) -> bool:
        end = period_end(plan.period, start)
        is_free = not any(start < high and low < end for low, high in self._spans())
        return is_free and self.affords(plan)

    def open_period(self, plan: Plan, start: int, segments: list[int]) -> Period:
        if self.format == 1:
            period = Period.of(plan, start, segments, plan.metric_periods)
        else:
            from hubbub.core.history import History, next_upload

            marks, history = next_upload(plan, start, History(**self.history), self._spans())
            self.history = history.stored()
            period = Period.of(plan, start, segments, marks.due)
            period.marks = marks.code
            # Also the kinds that this plan lacks, which an earlier one may have had.
            for kind in sorted(set(PERIODS) - (plan.metric_periods - marks.due)):
                period.takes[kind], self.carry[kind] = self.carry[kind], _new_key()
        # Periods pile up only in an app whose runs all end before any sealing does.
        self.open = [*self.open, period][-MAX_OPEN:]
        return period

    def seal(self, period: Period, body: bytes) -> None:
        self.ledger.enter(period)
        self.open.remove(period)
        number = self.ledger.periods()
        self.outbox.add(
            {"number": number, "start": period.start, "end": period.end, "body": body.hex()}
        )

    def inherit(self, name: str, former: State) -> None:
        """Take on the ledger and the unsent uploads that the app had under another name."""
        self.outbox.uploads += former.outbox.uploads
        former.erase()
        if not self._spans():
            self.history, self.ran = former.history, None
        self.ledger.add(former.ledger)
        self.open = [each for each in self.open if not self.ledger.overlaps(each.start, each.end)]
        self.inherited += [name, *former.inherited]

    def erase(self) -> None:
        """All but the ledger, and what it takes to mark later uploads truly."""
        if any(each.marks and Marks.of(each.marks).new for each in self.open):
            self.history, self.ran = {"new": not self.ledger.spans}, None
        self.open, self.outbox = [], Outbox()
        self.carry = {kind: _new_key() for kind in self.carry}

    def _spans(self) -> list[tuple[int, int]]:
        sealed = [(low, high) for low, high in self.ledger.spans]
        return sorted([*sealed, *((each.start, each.end) for each in self.open)])


def _new_key() -> str:
    return os.urandom(8).hex()
