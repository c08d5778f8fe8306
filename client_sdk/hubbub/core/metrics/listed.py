"""What sets and choices share: a list of items."""

from __future__ import annotations

from hubbub.core.metrics.base import OTHER, Metric

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.fields import Fields


class MetricWithItems(Metric):
    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.items = fields.items("items")
        self.symbol_of = {item: symbol for symbol, item in enumerate(self.items)}
        self.other = fields.boolean("other")
        if self.other and OTHER not in self.symbol_of:
            raise fields.error("items", f"must include {OTHER!r}, for unlisted values.")

    def item(self, value: object) -> str | None:
        """Return the item that a value counts as, if any. It is a plain str, even for an enum."""
        if not isinstance(value, str):
            return None
        if value in self.symbol_of:
            return self.items[self.symbol_of[value]]
        return OTHER if self.other else None
