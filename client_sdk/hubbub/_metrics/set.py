"""Which of these items did the device use?"""

from __future__ import annotations

from hubbub._draw import distinct
from hubbub._metrics.base import Metric
from hubbub._subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub._draw import Below
    from hubbub._fields import Fields


class SetMetric(Metric):
    """Held as a list of distinct items. The symbols are the items, then `max_items` dummies."""

    keys = ("items", "max_items")
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.items = fields.items("items")
        self.max_items = fields.integer("max_items", 1, len(self.items))
        self.symbol_of = {item: symbol for symbol, item in enumerate(self.items)}
        self.mechanism = Subset.read(
            fields.child("mechanism"), len(self.items) + self.max_items, self.max_items
        )

    def hold(self, value: object) -> list[str]:
        given = value if isinstance(value, (set, frozenset, list, tuple)) else (value,)
        symbols = set()
        for item in given:
            if not isinstance(item, str) or item not in self.symbol_of:
                raise self.refusal(item, "the items that the plan lists")
            symbols.add(self.symbol_of[item])
        return [self.items[symbol] for symbol in sorted(symbols)]

    def merge(self, earlier: list[str], later: list[str]) -> list[str]:
        return sorted({*earlier, *later}, key=self.symbol_of.__getitem__)

    def report(self, held: list[str] | None, below: Below) -> bytes:
        symbols = sorted({self.symbol_of[item] for item in held or ()})
        if len(symbols) > self.max_items:
            symbols = [symbols[at] for at in sorted(distinct(self.max_items, len(symbols), below))]
        # Dummies are taken in order, so the first is held exactly when the set is below its cap.
        first_dummy = len(self.items)
        symbols.extend(range(first_dummy, first_dummy + self.max_items - len(symbols)))
        return self.mechanism.report(symbols, below)

    def question(self) -> str:
        return "which of these were used: " + ", ".join(self.items)
