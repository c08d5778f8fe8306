"""What numbers and histograms share: how a period's numbers combine into one."""

from __future__ import annotations

from hubbub.core.metrics.base import Metric
from hubbub.core.scalars import LARGEST, finite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.fields import Fields

COMBINES = ("last", "sum", "mean", "max")


class NumericMetric(Metric):
    """Held as [number, count]: the last, the largest or the sum, and how many were recorded."""

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.combine = fields.one_of("combine", COMBINES)
        self.default = fields.number("default") if "default" in fields else None

    def hold(self, value: object) -> list[float]:
        if (type(value) is int or type(value) is float) and -LARGEST <= value <= LARGEST:
            return [float(value), 1]  # the usual case, kept quick
        number = finite(value)
        if number is None:
            raise self.refusal(value, "a finite number")
        return [number, 1]

    def adopt(self, stored: list[float] | None) -> list[float] | None:
        return stored

    def shown(self, held: list[float]) -> float | None:
        return self.number(held)

    def merge(self, earlier: list[float], later: list[float]) -> list[float]:
        count = earlier[1] + later[1]
        if self.combine == "last":
            return [later[0], count]
        if self.combine == "max":
            return [max(earlier[0], later[0]), count]
        return [earlier[0] + later[0], count]

    def number(self, held: list[float] | None) -> float | None:
        """The period's one number; None if nothing was recorded and there is no default."""
        if held is None:
            return self.default
        return held[0] / held[1] if self.combine == "mean" else held[0]

    def meaning(self) -> dict[str, object]:
        return {**super().meaning(), "combine": self.combine, "default": self.default}
