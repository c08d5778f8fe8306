"""Which one of these items was recorded last?"""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.listed import MetricWithItems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.subset import Subset


class ChoiceMetric(MetricWithItems):
    """Held as the item. The symbols are the items, then one for "nothing recorded"."""

    keys = ("items", "other")
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.alphabet = Alphabet(len(self.items) + 1, blanks=1)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value: object) -> str:
        item = self.item(value)
        if item is None:
            raise self.refusal(value, "one of the items that the plan lists")
        return item

    def symbols(self, held: str | None, below: Below) -> list[int]:
        return [len(self.items) if held is None else self.symbol_of[held]]

    def part_values(self, item: str | None) -> tuple[str | None, ...]:
        return (*self.items, None) if item is None else self.refuse_item()

    def part_value(self, held: str | None, item: str | None) -> str | None:
        return held

    def question(self) -> str:
        return "one of: " + ", ".join(self.items)
