"""The spans of time that a device has randomized, and the privacy that they cost."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from hubbub.core.loss import Cost

MAX_SPANS = 256
_DAWN = -(2**53)


class Ledger:
    """`spans` are sorted, disjoint and half-open. `spent` counts the uploads at each local epsilon,
    zero included. Secure uploads also add to `rho`, which is an epsilon at their least `delta`.
    """

    def __init__(
        self,
        spans: Iterable[list[int]] = (),
        spent: Iterable[tuple[float, int]] = (),
        damaged: bool = False,
        rho: float = 0.0,
        delta: float = 1.0,
    ) -> None:
        self.spans = list(spans)
        self.spent = dict(spent)
        self.damaged = damaged
        self.rho = rho
        self.delta = delta

    @classmethod
    def after_loss(cls, until: int) -> Ledger:
        """In place of a lost ledger: any moment before `until` may have been sealed."""
        return cls([[_DAWN, until]], damaged=True)

    def stored(self) -> dict[str, object]:
        local = {"spans": self.spans, "spent": list(self.spent.items()), "damaged": self.damaged}
        return {**local, "rho": self.rho, "delta": self.delta} if self.rho else local

    def overlaps(self, start: int, end: int) -> bool:
        return any(start < high and low < end for low, high in self.spans)

    def periods(self) -> int:
        return sum(self.spent.values())

    def epsilon(self, more: Sequence[Cost] = ()) -> float:
        """What is spent, once `more` are sealed too."""
        rho = self.rho + sum(each.rho for each in more)
        delta = min([self.delta, *(each.delta for each in more)])
        return self._local() + sum(each.epsilon for each in more) + _secure_epsilon(rho, delta)

    def epsilon_at(self, delta: float) -> float:
        """The least of two bounds: the two trust modes share `delta`, or local losses just add."""
        from hubbub.core.composition import optimal_epsilon

        local = {epsilon: uploads for epsilon, uploads in self.spent.items() if epsilon}
        if not self.rho:
            return optimal_epsilon(local, delta)
        return min(
            optimal_epsilon(local, delta / 2) + _secure_epsilon(self.rho, delta / 2),
            self._local() + _secure_epsilon(self.rho, delta),
        )

    def affords(self, more: Sequence[Cost], lifetime: float) -> bool:
        """Whether sealing `more` is known to stay within `lifetime`."""
        # Rounded, so that three periods at 0.1 fit in 0.3.
        return not self.damaged and round(self.epsilon(more) - lifetime, 9) <= 0

    def enter(self, start: int, end: int, cost: Cost) -> None:
        if self.overlaps(start, end):
            raise ValueError("this span of time is already sealed")
        self.add(Ledger([[start, end]], [(cost.epsilon, 1)], rho=cost.rho, delta=cost.delta))

    def add(self, other: Ledger) -> None:
        for epsilon, uploads in other.spent.items():
            self.spent[epsilon] = self.spent.get(epsilon, 0) + uploads
        self.rho += other.rho
        self.delta = min(self.delta, other.delta)
        self.damaged |= other.damaged
        spans = self.spans = sorted([*self.spans, *other.spans])
        # Spans that touch become one. Past the limit so do the nearest two, which forbids more.
        while len(spans) > 1:
            gap, at = min((spans[at + 1][0] - spans[at][1], at) for at in range(len(spans) - 1))
            if gap > 0 and len(spans) <= MAX_SPANS:
                break
            spans[at : at + 2] = [[spans[at][0], max(spans[at][1], spans[at + 1][1])]]

    def _local(self) -> float:
        return math.fsum(epsilon * uploads for epsilon, uploads in self.spent.items())


def _secure_epsilon(rho: float, delta: float) -> float:
    if not rho:
        return 0.0
    from hubbub.core.secure.zcdp import epsilon_of

    return epsilon_of(rho, delta) if delta else math.inf
