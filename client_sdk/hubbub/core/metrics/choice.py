"""Which one of these items was recorded last?"""

from __future__ import annotations

from hubbub.core.metrics.base import Metric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class ChoiceMetric(Metric):
    """Held as the item. The symbols are the items, then one for "nothing recorded"."""

    keys = ("items",)
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.items = fields.items("items")
        self.symbol_of = {item: symbol for symbol, item in enumerate(self.items)}
        self.mechanism = Subset.read(fields.child("mechanism"), len(self.items) + 1)

    def hold(self, value: object) -> str:
        if not isinstance(value, str) or value not in self.symbol_of:
            raise self.refusal(value, "one of the items that the plan lists")
        return self.items[self.symbol_of[value]]

    def report(self, held: str | None, below: Below) -> bytes:
        symbol = len(self.items) if held is None else self.symbol_of[held]
        return self.mechanism.report((symbol,), below)

    def question(self) -> str:
        return "one of: " + ", ".join(self.items)
