"""Adding up output shares.

The reports of one upload that have the same period are spent together, so their shares lie end to
end in one *sum*. Each entry takes 24 bytes, little-endian. That leaves room for 2**64 addends, so
sums add as single integers, and are reduced to their fields only when a batch is revealed.

A later check-in has reports only for its period's followed metrics. Both servers put zeros in the
place of the others, so that one batch adds up all of a period's check-ins.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from hubbub import Plan
from hubbub.core.secure.shared import Shared
from hubbub.exchange.noise import gaussian_noise

_ENTRY = 24
_ELEMENT = 16  # bytes of a field element in a message


@lru_cache(maxsize=64)
def shared_by_period(plan: Plan) -> dict[str, dict[int, Shared]]:
    """Return the plan's secure metrics: by period, then by rising index."""
    found: dict[str, dict[int, Shared]] = {}
    for index, metric in enumerate(plan.metrics.values()):
        if index in plan.shared:
            found.setdefault(metric.period, {})[index] = plan.shared[index]
    return found


def periods_of(plan: Plan, indexes: Collection[int]) -> list[str]:
    """Return the periods of the secure metrics among those with these indexes."""
    return [
        period for period, metrics in shared_by_period(plan).items() if metrics.keys() & indexes
    ]


def as_sum(plan: Plan, period: str, outputs: Mapping[int, list[int]]) -> bytes:
    """Pack an upload's output shares of one period's metrics in the form that `add` takes.

    `outputs` has the shares by the index of their metric.
    """
    metrics = shared_by_period(plan)[period].items()
    shares = (outputs.get(index) or [0] * mechanism.length for index, mechanism in metrics)
    return b"".join([entry.to_bytes(_ENTRY, "little") for share in shares for entry in share])


def add(sums: Iterable[bytes]) -> bytes:
    """Add up sums of the same length, entry by entry."""
    total = length = 0
    for each in sums:
        total += int.from_bytes(each, "little")
        length = len(each)
    return total.to_bytes(length, "little")


def with_noise(plan: Plan, period: str, total: bytes) -> dict[int, bytes]:
    """Return one server's share of a batch, by metric, with its noise. Each call draws anew."""
    entries, noisy = iter(_split(total, _ENTRY)), {}
    for index, mechanism in shared_by_period(plan)[period].items():
        noisy[index] = b"".join(
            ((next(entries) + noise) % mechanism.modulus).to_bytes(_ELEMENT, "little")
            for noise in gaussian_noise(mechanism)
        )
    return noisy


def elements(share: bytes) -> list[int]:
    """Return the entries of one metric's noisy share."""
    return _split(share, _ELEMENT)


def _split(packed: bytes, width: int) -> list[int]:
    starts = range(0, len(packed), width)
    return [int.from_bytes(packed[at : at + width], "little") for at in starts]
