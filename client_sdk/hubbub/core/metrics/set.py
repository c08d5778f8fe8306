"""Which of these items did the device use?"""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.draw import distinct
from hubbub.core.following import followed_alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.listed import MetricWithItems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.subset import Subset


class SetMetric(MetricWithItems):
    """Held as a frozenset of items. The symbols are the items, then `max_items` dummies, unless
    the set is followed.
    """

    keys = ("items", "max_items", "other")
    can_be_followed = True
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.max_items = fields.integer("max_items", 1, len(self.items))
        self.alphabet = Alphabet(len(self.items) + self.max_items, self.max_items, self.max_items)
        if self.followed:
            self.alphabet = followed_alphabet(len(self.items), self.max_items)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value: object) -> frozenset[str]:
        if type(value) is str and value in self.symbol_of:  # the usual case, kept quick
            return frozenset((value,))
        held = []
        for member in _members(value):
            item = self.item(member)
            if item is None:
                raise self.refusal(member, "the items that the plan lists")
            held.append(item)
        return frozenset(held)

    def salvage(self, value: object) -> frozenset[str] | None:
        return frozenset(filter(None, map(self.item, _members(value)))) or None

    def remainder(self, stored: Collection[str]) -> frozenset[str] | None:
        return frozenset(item for item in stored if self.item(item) is None) or None

    def from_json(self, stored: Collection[str]) -> frozenset[str]:
        return frozenset(stored)

    def merge(self, earlier: frozenset[str], later: frozenset[str]) -> frozenset[str]:
        return earlier if later <= earlier else earlier | later

    def shown(self, held: frozenset[str]) -> list[str]:
        return sorted(held)

    def used(self, held: frozenset[str] | None) -> list[int]:
        return sorted([self.symbol_of[item] for item in held or ()])

    def newly_used(
        self, held: frozenset[str] | None, earlier: frozenset[str] | None
    ) -> frozenset[str] | None:
        return (held and held.difference(earlier or ())) or None

    def symbols(self, held: frozenset[str] | None, below: Below) -> list[int]:
        if self.followed:
            return self.ranked(held, 0, below)
        symbols = self.used(held)
        if len(symbols) > self.max_items:
            symbols = [symbols[at] for at in sorted(distinct(self.max_items, len(symbols), below))]
        # Dummies are taken in order, so the first is held exactly when the set is below its cap.
        first_dummy = len(self.items)
        symbols.extend(range(first_dummy, first_dummy + self.max_items - len(symbols)))
        return symbols

    def part_values(self, item: str | None) -> tuple[str | None, ...]:
        if item not in self.symbol_of:
            problem = "joins one item at a time" if item is None else f"has no item {item!r}"
            raise ValueError(
                f"the set {self.name!r} {problem}. Name one of its items, like "
                f'"{self.name}:{self.items[0]}".'
            )
        return ("true", "false")

    def part_value(self, held: frozenset[str] | None, item: str | None) -> str:
        return "true" if held and item in held else "false"

    def question(self) -> str:
        return "which of these were used: " + ", ".join(self.items)


def _members(value: object) -> Collection[Any]:
    return value if isinstance(value, (set, frozenset, list, tuple)) else (value,)
