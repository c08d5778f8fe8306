"""Which of these items did the device use?"""

from __future__ import annotations

from hubbub.core.draw import distinct
from hubbub.core.metrics.base import Metric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class SetMetric(Metric):
    """Held as a frozenset of items. The symbols are the items, then `max_items` dummies."""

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

    def hold(self, value: object) -> frozenset[str]:
        if type(value) is str and value in self.symbol_of:  # the usual case, kept quick
            return frozenset((value,))
        held = []
        for item in _members(value):
            if not self._lists(item):
                raise self.refusal(item, "the items that the plan lists")
            held.append(self.items[self.symbol_of[item]])  # a plain str, even for an enum's member
        return frozenset(held)

    def salvage(self, value: object) -> frozenset[str] | None:
        return self.hold([item for item in _members(value) if self._lists(item)]) or None

    def _lists(self, item: object) -> bool:
        return isinstance(item, str) and item in self.symbol_of

    def merge(self, earlier: frozenset[str], later: frozenset[str]) -> frozenset[str]:
        return earlier if later <= earlier else earlier | later

    def shown(self, held: frozenset[str]) -> list[str]:
        return sorted(held)

    def report(self, held: frozenset[str] | None, below: Below) -> bytes:
        symbols = sorted([self.symbol_of[item] for item in held or ()])
        if len(symbols) > self.max_items:
            symbols = [symbols[at] for at in sorted(distinct(self.max_items, len(symbols), below))]
        # Dummies are taken in order, so the first is held exactly when the set is below its cap.
        first_dummy = len(self.items)
        symbols.extend(range(first_dummy, first_dummy + self.max_items - len(symbols)))
        return self.mechanism.report(symbols, below)

    def question(self) -> str:
        return "which of these were used: " + ", ".join(self.items)


def _members(value: object) -> Collection[Any]:
    return value if isinstance(value, (set, frozenset, list, tuple)) else (value,)
