"""A number, of which only the bucket is wanted."""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.fields import decimal
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.numeric import NumericMetric

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.subset import Subset


class HistogramMetric(NumericMetric):
    """The symbols are the buckets, then, unless there is a default, one for "nothing recorded".

    `buckets` are inclusive upper edges; one more bucket lies above the last.
    """

    keys = ("buckets", "combine", "default")
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.buckets = fields.rising_numbers("buckets")
        edges = [decimal(edge) for edge in self.buckets]
        between = (f"{low} to {high}" for low, high in zip(edges, edges[1:]))
        self.items = (f"up to {edges[0]}", *between, f"over {edges[-1]}")
        blanks = int(self.default is None)
        self.alphabet = Alphabet(len(self.items) + blanks, blanks=blanks)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def symbol(self, held: list[float] | None) -> int:
        number = self.number(held)
        if number is None:
            return len(self.buckets) + 1
        return sum(edge < number for edge in self.buckets)

    def symbols(self, held: list[float] | None, below: Below) -> list[int]:
        return [self.symbol(held)]

    def part_values(self, item: str | None) -> tuple[str | None, ...]:
        return (*self.items, None)[: self.alphabet.size] if item is None else self.refuse_item()

    def part_value(self, held: list[float] | None, item: str | None) -> str | None:
        return self.part_values(item)[self.symbol(held)]

    def question(self) -> str:
        edges = ", ".join(f"{edge:.15g}" for edge in self.buckets)
        return f"which range a number falls in, with limits at {edges}"

    def meaning(self) -> dict[str, object]:
        return {**super().meaning(), "buckets": list(self.buckets)}
