"""The spans of time that a device has randomized, and the privacy that they cost."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from hubbub.core.loss import Cost

MAX_SPANS = 256
_BEFORE_ALL_TIME = -(2**53)


class Ledger:
    """What a device has sealed, under any plan.

    spans    The [start, end) of the sealed periods, sorted and disjoint.
    spent    How many uploads were made at each local epsilon, zero included.
    rho      The zCDP cost of all secure uploads. It is given as an epsilon at `delta`, which is the
             least that any of their plans named.
    damaged  An earlier ledger was lost, so more may have been spent than this one says.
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
        """Return a ledger in place of a lost one. All time before `until` counts as sealed."""
        return cls([[_BEFORE_ALL_TIME, until]], damaged=True)

    def stored(self) -> dict[str, object]:
        """Return the constructor's arguments, in JSON's types."""
        return {**vars(self), "spent": list(self.spent.items())}

    def overlaps(self, start: int, end: int) -> bool:
        """Return whether any moment from `start` up to `end` is sealed."""
        return any(start < high and low < end for low, high in self.spans)

    def periods(self) -> int:
        """Return the number of periods that were sealed."""
        return sum(self.spent.values())

    def epsilon(self, more: Sequence[Cost] = ()) -> float:
        """Return what is spent once `more` is spent too, adding up the local epsilons."""
        rho = self.rho + sum(each.rho for each in more)
        delta = min([self.delta, *(each.delta for each in more)])
        return self._local() + sum(each.epsilon for each in more) + _secure_epsilon(rho, delta)

    def epsilon_at(self, delta: float) -> float:
        """Return what is spent by optimal composition at `delta`.

        If both trust modes were used, it is the lesser of two bounds: each mode gets half of
        `delta`, or secure mode gets all of it and the local epsilons are simply added.
        """
        from hubbub.core.composition import optimal_epsilon

        local = {epsilon: uploads for epsilon, uploads in self.spent.items() if epsilon}
        if not self.rho:
            return optimal_epsilon(local, delta)
        return min(
            optimal_epsilon(local, delta / 2) + _secure_epsilon(self.rho, delta / 2),
            self._local() + _secure_epsilon(self.rho, delta),
        )

    def affords(self, more: Sequence[Cost], lifetime: float) -> bool:
        """Return whether spending `more` is known to stay within `lifetime`."""
        # Rounded, so that three periods at 0.1 fit in 0.3.
        return not self.damaged and round(self.epsilon(more) - lifetime, 9) <= 0

    def enter(self, start: int, end: int, cost: Cost) -> None:
        """Enter one sealed period. Raises ValueError if any of its time is sealed already."""
        if self.overlaps(start, end):
            raise ValueError("this span of time is already sealed")
        self.add(Ledger([[start, end]], [(cost.epsilon, 1)], rho=cost.rho, delta=cost.delta))

    def add(self, other: Ledger) -> None:
        """Take on all the spans and costs of another ledger."""
        for epsilon, uploads in other.spent.items():
            self.spent[epsilon] = self.spent.get(epsilon, 0) + uploads
        self.rho += other.rho
        self.delta = min(self.delta, other.delta)
        self.damaged |= other.damaged
        self.spans = _joined([*self.spans, *other.spans])

    def _local(self) -> float:
        return math.fsum(epsilon * uploads for epsilon, uploads in self.spent.items())


def _joined(spans: list[list[int]]) -> list[list[int]]:
    """Sort the spans and join those that touch. If more than `MAX_SPANS` remain, join the nearest
    too. That counts the time between them as sealed, which can only forbid more.
    """
    joined: list[list[int]] = []
    for span in sorted(spans):
        if joined and span[0] <= joined[-1][1]:
            joined[-1] = [joined[-1][0], max(joined[-1][1], span[1])]
        else:
            joined.append(span)
    while len(joined) > MAX_SPANS:
        at = min(range(len(joined) - 1), key=lambda at: joined[at + 1][0] - joined[at][1])
        joined[at : at + 2] = [[joined[at][0], joined[at + 1][1]]]
    return joined


def _secure_epsilon(rho: float, delta: float) -> float:
    if not rho:
        return 0.0
    from hubbub.core.secure.zcdp import epsilon_of

    return epsilon_of(rho, delta) if delta else math.inf
