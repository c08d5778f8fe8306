"""A number, of which only the bucket is wanted."""

from __future__ import annotations

from hubbub.core.metrics.numeric import NumericMetric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class HistogramMetric(NumericMetric):
    """The symbols are the buckets, then, unless there is a default, one for "nothing recorded".

    `buckets` are inclusive upper edges; one more bucket lies above the last.
    """

    keys = ("buckets", "combine", "default")
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.buckets = fields.rising_numbers("buckets")
        symbols = len(self.buckets) + 1 + (self.default is None)
        self.mechanism = Subset.read(fields.child("mechanism"), symbols)

    def symbol(self, held: list[float] | None) -> int:
        number = self.number(held)
        if number is None:
            return len(self.buckets) + 1
        return sum(edge < number for edge in self.buckets)

    def report(self, held: list[float] | None, below: Below) -> bytes:
        return self.mechanism.report((self.symbol(held),), below)

    def question(self) -> str:
        edges = ", ".join(f"{edge:.15g}" for edge in self.buckets)
        return f"which range a number falls in, with limits at {edges}"

    def meaning(self) -> dict[str, object]:
        return {**super().meaning(), "buckets": list(self.buckets)}
