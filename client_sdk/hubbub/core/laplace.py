"""Discrete Laplace jitter on a row of levels."""

from __future__ import annotations

from hubbub.core.draw import weighted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class Laplace:
    """Moves a level by k steps with chance proportional to step_odds ** -|k|, then clamps it.

    Two inputs lie at most `symbols - 1` steps apart, so before clamping the chances of an outcome
    differ by at most step_odds ** (symbols - 1). Clamping is done to the outcome alone and can't
    raise that. It gives a one-byte report whose range the collector can check, and it costs no
    bias: how far the jitter would have gone past an end does not depend on where it began.
    """

    trust = "local"
    report_length = 1

    def __init__(self, symbols: int, step_odds: tuple[int, int]) -> None:
        if not 2 <= symbols <= 256 or not step_odds[0] > step_odds[1] > 0:
            raise ValueError("Laplace jitter needs 2 to 256 levels and odds above 1")
        self.symbols = symbols
        self.step_odds = step_odds
        self.odds = (step_odds[0] ** (symbols - 1), step_odds[1] ** (symbols - 1))

    @classmethod
    def read(cls, fields: Fields, symbols: int) -> Laplace:
        """Read a lock's `mechanism` table, for a metric with `symbols` levels."""
        fields.allow_only(("name", "step_odds"))
        return cls(symbols, fields.odds("step_odds"))

    def weights(self, level: int) -> list[int]:
        """Return each outcome's weight. With decay r = far / near, an inner level at distance k has
        chance r**k (1 - r) / (1 + r), and an end, which takes its whole tail, r**k / (1 + r).
        """
        near, far = self.step_odds
        last = self.symbols - 1
        return [
            far ** abs(outcome - level)
            * near ** (last - abs(outcome - level))
            * (near if outcome in (0, last) else near - far)
            for outcome in range(self.symbols)
        ]

    def report(self, held: Sequence[int], below: Below) -> bytes:
        """Randomize the one level in `held`, and return the result as a byte."""
        weights = self.weights(held[0])
        return bytes([weighted(weights, sum(weights), below)])

    def accepts(self, report: bytes) -> bool:
        """Tell whether an honest device could have made this report."""
        return len(report) == 1 and report[0] < self.symbols
