"""A vector of numbers, whose mean over devices is wanted. Only secure mode can carry one."""

from __future__ import annotations

import math

from hubbub.core.alphabet import Alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.base import Metric
from hubbub.core.scalars import finite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.secure.shared import Shared

MAX_LENGTH = 1000
MIN_CLIP = 1e-9
_STEPS_PER_ROOT = 50  # so that rounding adds at most 2% to the norm, and so to the noise


class VectorMetric(Metric):
    """Held as a list of floats. A coordinate's symbol is one of the even levels from -clip to
    clip, `half_range` to a side. Nothing recorded is the zero vector.

    In levels, a clipped vector has a norm of at most `half_range`. Rounding moves each coordinate
    by less than 1, and so the vector by less than the root of its length. Two devices are at most
    twice that sum apart.
    """

    keys = ("length", "clip")
    mechanism: Shared

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.length = fields.integer("length", 1, MAX_LENGTH)
        self.clip = fields.number("clip", MIN_CLIP)
        slack = math.isqrt(self.length) + 1  # above the root, by more than a float's error
        self.half_range = (1 << (_STEPS_PER_ROOT * slack).bit_length()) - 1
        levels, diameter = 2 * self.half_range + 1, 2 * (self.half_range + slack)
        self.alphabet = Alphabet(levels, self.length, ordered=True, diameter=diameter)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value: Any) -> list[float]:
        try:
            # By position, so that no iterator is used up, and a set or a text is refused.
            fits = not isinstance(value, (bytes, bytearray, dict)) and len(value) == self.length
            numbers = [finite(value[at]) for at in range(self.length)] if fits else []
        except (TypeError, LookupError):
            numbers = []
        held = [each for each in numbers if each is not None]
        if len(held) != self.length:
            raise self.refusal(value, f"a sequence of {self.length} finite numbers")
        return held

    def clipped(self, held: list[float] | None) -> list[float]:
        """The vector, scaled down to a norm of `clip` if it is longer."""
        largest = max(map(abs, held or [0.0]))
        if held is None or not largest:
            return [0.0] * self.length
        direction = [each / largest for each in held]  # whose norm can't overflow
        scale = min(largest, self.clip / math.hypot(*direction))
        return [each * scale for each in direction]

    def symbols(self, held: list[float] | None, below: Below) -> list[int]:
        """For each coordinate one of the two levels around it, such that the mean is exact."""
        levels = []
        for coordinate in self.clipped(held):
            steps = min(max(coordinate / self.clip, -1.0), 1.0) * self.half_range
            numerator, denominator = steps.as_integer_ratio()
            under, remainder = divmod(numerator, denominator)
            levels.append(self.half_range + under + (below(denominator) < remainder))
        return levels

    def question(self) -> str:
        return f"a list of {self.length} numbers, of which only the mean over devices is learned"

    def meaning(self) -> dict[str, object]:
        return {**super().meaning(), "length": self.length, "clip": self.clip}
