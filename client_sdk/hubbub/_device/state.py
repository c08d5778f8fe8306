"""All that decides whether and when a device sends. It holds no recorded value."""

from __future__ import annotations

from hubbub._device.ledger import Ledger
from hubbub._device.outbox import Outbox
from hubbub.core.periods import CLOCK_SLACK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_OPEN = 40


class Period:
    """An open period. Its `key` names its copy of the plan and its values, and is never sent."""

    def __init__(self, key: str, start: int, end: int, epsilon: float, segments: list[int]) -> None:
        self.key = key
        self.start = start
        self.end = end
        self.epsilon = epsilon
        self.segments = segments

    def due_at(self, now: float, delay: float) -> float:
        """When to seal it: `delay` after its end, or at once if the clock has left it behind."""
        return now if self.start > now + CLOCK_SLACK else self.end + delay


class State:
    """One file, so that a ledger entry and its upload are committed together."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {"ledger": {}, "open": [], "outbox": {}}
        self.ledger = Ledger(**stored["ledger"])
        self.open = [Period(**period) for period in stored["open"]]
        self.outbox = Outbox(**stored["outbox"])

    def stored(self) -> dict[str, object]:
        return {
            "ledger": self.ledger.stored(),
            "open": [vars(period) for period in self.open],
            "outbox": vars(self.outbox),
        }

    def period_at(self, moment: float) -> Period | None:
        return next((each for each in self.open if each.start <= moment < each.end), None)

    def is_free(self, start: int, end: int) -> bool:
        """Whether no part of this span is open or sealed."""
        return not self.ledger.overlaps(start, end) and not any(
            start < period.end and period.start < end for period in self.open
        )

    def affords(self, epsilon: float, lifetime: float | None) -> bool:
        """Open periods count as spent, since they will be."""
        return self.ledger.affords(epsilon + sum(each.epsilon for each in self.open), lifetime)

    def add(self, period: Period) -> None:
        # Periods pile up only in an app whose runs all end before any sealing does.
        self.open = [*self.open, period][-MAX_OPEN:]

    def seal(self, period: Period, body: bytes) -> None:
        self.ledger.enter(period.start, period.end, period.epsilon)
        self.open.remove(period)
        number = self.ledger.periods()
        self.outbox.add(
            {"number": number, "start": period.start, "end": period.end, "body": body.hex()}
        )
