"""A number in a range, whose mean is wanted."""

from __future__ import annotations

from hubbub.core.laplace import Laplace
from hubbub.core.metrics.numeric import NumericMetric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields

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
        mechanism = fields.child("mechanism")
        if mechanism.one_of("name", ("subset", "laplace")) == "subset":
            # A mean's variance needs the covariance of levels, which tallies give only at size 1.
            mechanism.integer("size", 1, 1)
            self.mechanism = Subset.read(mechanism, self.levels + (self.default is None))
        elif self.default is None:
            raise fields.error("default", "is missing, and Laplace jitter needs one. Add it.")
        else:
            self.mechanism = Laplace.read(mechanism, self.levels)

    def number(self, held: list[float] | None) -> float | None:
        number = super().number(held)
        return None if number is None else min(max(number, self.min), self.max)

    def level(self, number: float, below: Below) -> int:
        """One of the two levels around `number`, such that the expected level is `number`."""
        ratios = [each.as_integer_ratio() for each in (number, self.min, self.max)]
        scale = max(denominator for _, denominator in ratios)  # all are powers of two
        at, low, high = (numerator * (scale // denominator) for numerator, denominator in ratios)
        under, remainder = divmod((at - low) * (self.levels - 1), high - low)
        return under + (below(high - low) < remainder)

    def report(self, held: list[float] | None, below: Below) -> bytes:
        number = self.number(held)
        symbol = self.levels if number is None else self.level(number, below)
        return self.mechanism.report((symbol,), below)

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
