"""Privacy loss in integer arithmetic, rounded so that it is never understated."""

from __future__ import annotations

from hubbub.core.value import Value

MIN_EPSILON = 0.05
MAX_EPSILON = 20.0
USUAL_DELTA = 1e-6
_ONE = 1 << 192


class Cost(Value):
    """What an upload spends: a pure `epsilon`, and on top of it a zCDP `rho`. Both add up.
    `delta` is the one at which the upload's plan turns rho into an epsilon.
    """

    def __init__(self, epsilon: float, rho: float = 0.0, delta: float = 1.0) -> None:
        self.epsilon = epsilon
        self.rho = rho
        self.delta = delta


def exceeds(loss: float, limit: float) -> bool:
    """Return whether `loss` is above `limit` by more than the last bits of a float."""
    return loss > limit * (1 + 1e-12)


def exp_floor(numerator: int, denominator: int) -> tuple[int, int]:
    """Return a fraction just below e ** (numerator / denominator), for a positive exponent.

    Every term of the Taylor series is positive and is rounded down, and the tail is left out.
    """
    total, term, order = 0, _ONE, 0
    while term:
        total += term
        order += 1
        term = term * numerator // (denominator * order)
    return total, _ONE


def within(odds: list[tuple[int, int]], count: int, epsilon: float) -> bool:
    """Tell whether the `count` largest of these odds multiply to no more than e ** epsilon."""
    top, bottom = exp_floor(*epsilon.as_integer_ratio())
    # Rounded up on a common denominator, so that the order is exact and the product is a bound.
    scaled = sorted(-(-numerator * _ONE // denominator) for numerator, denominator in odds)
    for factor in scaled[-count:]:
        bottom *= factor
        top *= _ONE
    return bottom <= top
