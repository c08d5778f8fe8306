"""A number in a range, whose mean is wanted."""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.numeric import NumericMetric

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.laplace import Laplace
    from hubbub.core.subset import Subset

MAX_LEVELS = 255


class NumberMetric(NumericMetric):
    """The symbols are evenly spaced levels from `min` to `max`, then, unless there is a default,
    one for "nothing recorded".
    """

    keys = ("min", "max", "combine", "default", "levels")
    mechanism: Subset | Laplace

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.min, self.max = read_range(fields)
        self.levels = fields.integer("levels", 2, MAX_LEVELS)
        blanks = int(self.default is None)
        self.alphabet = Alphabet(self.levels + blanks, blanks=blanks, ordered=True)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def number(self, held: list[float] | None) -> float | None:
        number = super().number(held)
        return None if number is None else min(max(number, self.min), self.max)

    def level(self, number: float, below: Below) -> int:
        """Round `number` up or down to a level at random, so that its expected value stays."""
        ratios = [each.as_integer_ratio() for each in (number, self.min, self.max)]
        scale = max(denominator for _, denominator in ratios)  # all are powers of two
        at, low, high = (numerator * (scale // denominator) for numerator, denominator in ratios)
        under, remainder = divmod((at - low) * (self.levels - 1), high - low)
        return under + (below(high - low) < remainder)

    def symbols(self, held: list[float] | None, below: Below) -> list[int]:
        number = self.number(held)
        return [self.levels if number is None else self.level(number, below)]

    def question(self) -> str:
        return f"a number from {self.min:.15g} to {self.max:.15g}"

    def meaning(self) -> dict[str, object]:
        return {**super().meaning(), "min": self.min, "max": self.max}


def read_range(fields: Fields) -> tuple[float, float]:
    """`min` and `max`, checked against each other and against any `default`."""
    low, high = fields.number("min"), fields.number("max")
    if low >= high:
        raise fields.error("max", f"must be above min, which is {low:g}.")
    if "default" in fields:
        fields.number("default", low, high)
    return low, high
