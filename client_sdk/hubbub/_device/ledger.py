"""The spans of time that a device has randomized, and the epsilon that they cost."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_SPANS = 256
_DAWN = -(2**53)


class Ledger:
    """`spans` are sorted, disjoint and half-open. `spent` counts the periods at each epsilon."""

    def __init__(
        self,
        spans: Iterable[list[int]] = (),
        spent: Iterable[tuple[float, int]] = (),
        damaged: bool = False,
    ) -> None:
        self.spans = list(spans)
        self.spent = dict(spent)
        self.damaged = damaged

    @classmethod
    def after_loss(cls, until: int) -> Ledger:
        """In place of a lost ledger: any moment before `until` may have been sealed."""
        return cls([[_DAWN, until]], damaged=True)

    def stored(self) -> dict[str, object]:
        return {"spans": self.spans, "spent": list(self.spent.items()), "damaged": self.damaged}

    def overlaps(self, start: int, end: int) -> bool:
        return any(start < high and low < end for low, high in self.spans)

    def periods(self) -> int:
        return sum(self.spent.values())

    def epsilon(self) -> float:
        return math.fsum(epsilon * periods for epsilon, periods in self.spent.items())

    def affords(self, epsilon: float, lifetime: float | None) -> bool:
        """Whether spending `epsilon` more is known to stay within `lifetime`."""
        if lifetime is None:
            return True
        # Rounded, so that three periods at 0.1 fit in 0.3.
        return not self.damaged and round(self.epsilon() + epsilon - lifetime, 9) <= 0

    def enter(self, start: int, end: int, epsilon: float) -> None:
        if self.overlaps(start, end):
            raise ValueError("this span of time is already sealed")
        self.spent[epsilon] = self.spent.get(epsilon, 0) + 1
        spans = self.spans = sorted([*self.spans, [start, end]])
        # Touching spans become one. Past the limit so do the nearest two, which forbids more.
        while len(spans) > 1:
            gap, at = min((spans[at + 1][0] - spans[at][1], at) for at in range(len(spans) - 1))
            if gap and len(spans) <= MAX_SPANS:
                break
            spans[at : at + 2] = [[spans[at][0], spans[at + 1][1]]]
