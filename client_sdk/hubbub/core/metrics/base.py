"""What every type of metric does on a device."""

from __future__ import annotations

from hubbub.core.following import next_ranks
from hubbub.core.periods import PERIODS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, NoReturn

    from hubbub.core.alphabet import Alphabet
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.mechanisms import Mechanism

MAX_DESCRIPTION = 500
OTHER = "other"
_COMMON_KEYS = ("name", "type", "description", "sticky", "period", "tickets", "mechanism")


class Metric:
    """One question in a plan.

    What a device has recorded in a period is its *held* value: None for nothing, otherwise
    plain data of bounded size, which is never changed in place. It is stored as JSON, with a set
    as a list.
    """

    keys: tuple[str, ...] = ()  # this type's own keys in a lock
    items: tuple[str, ...] = ()  # the answers that the plan lists
    other = False  # whether an unlisted value counts as the item "other"
    stays_local = False  # whether the device randomizes it in secure mode too
    parts: tuple[Any, ...] = ()  # what it reads of other metrics
    can_be_followed = False  # a type that can has the key `followed`, and the two methods for it
    period: str
    alphabet: Alphabet
    mechanism: Mechanism

    def __init__(self, fields: Fields) -> None:
        fields.allow_only(_COMMON_KEYS + self.keys + ("followed",) * self.can_be_followed)
        self.name = fields.name("name")
        self.type: str = fields.table["type"]
        self.description = fields.text("description", MAX_DESCRIPTION, "")
        self.sticky = fields.boolean("sticky")
        self.followed = fields.boolean("followed")
        self.own_period = fields.one_of("period", PERIODS) if "period" in fields else None

    def link(self, fields: Fields, metrics: Mapping[str, Metric]) -> None:
        """Finish reading this metric's table, once all of the plan's metrics are known."""

    @property
    def sent(self) -> bool:
        """Whether it has reports of its own."""
        return self.mechanism.trust != "unsent"

    def hold(self, value: object) -> Any:
        """Convert a recorded `value` to a held value. Raises ValueError if it does not fit."""
        raise NotImplementedError

    def merge(self, earlier: Any, later: Any) -> Any:
        """Combine two held values, neither of which is None, into one."""
        return later

    def salvage(self, value: object) -> Any:
        """Hold the part of `value` that fits, after `hold` refused the whole."""
        return None

    def adopt(self, stored: Any) -> Any:
        """Convert a value that a metric with the same `meaning` stored into a held value of this
        metric. Returns None if none of it fits.
        """
        try:
            return self.hold(stored)
        except ValueError:
            return self.salvage(stored)

    def remainder(self, stored: Any) -> Any:
        """Return the part of a stored value that `adopt` leaves out, or None if there is none."""
        return stored if self.adopt(stored) is None else None

    def from_json(self, stored: Any) -> Any:
        """Return a held value that has been through JSON as it was, with nothing left out."""
        return stored

    def shown(self, held: Any) -> object:
        """Return a held value as a person would say it, in JSON's types."""
        return held

    def value_in(self, held: Mapping[str, Any]) -> Any:
        """Return this metric's held value, from all that a device holds by name."""
        return held.get(self.name)

    def symbols(self, held: Any, below: Below) -> list[int]:
        """Return a held value, or None, as members of the alphabet, in rising order."""
        raise NotImplementedError

    def used(self, held: Any) -> list[int]:
        """Return the items in a followed metric's held value, or None, as rising symbols."""
        raise NotImplementedError

    def newly_used(self, held: Any, earlier: Any) -> Any:
        """Return what a followed metric's held value adds to an `earlier` one, or None."""
        raise NotImplementedError

    def ranked(self, held: Any, seen: int, below: Below) -> list[int]:
        """Return the symbols of a check-in that covers `held`, after `seen` items were covered."""
        return next_ranks(self.alphabet, self.used(held), seen, below)

    def report(self, held: Any, below: Below) -> bytes:
        """Randomize a held value, or None. Every path ends in the mechanism."""
        return self.mechanism.report(self.symbols(held, below), below)

    def part_values(self, item: str | None) -> tuple[str | None, ...]:
        """Return the values of this metric, or of one of its items, as a part of a joint. None
        stands for nothing recorded. Raises ValueError if it can't be a part.
        """
        raise ValueError(
            f"{self.name!r} is a {self.type}. Use a flag, choice or histogram, or an item of a set."
        )

    def part_value(self, held: Any, item: str | None) -> str | None:
        """Return which of `part_values` a device has, given its held value or None."""
        raise NotImplementedError

    def refuse_item(self) -> NoReturn:
        """Raise the error for a joint that names an item of a metric that has no items."""
        raise ValueError(f"{self.name!r} is a {self.type}, so it joins whole. Write {self.name!r}.")

    def question(self) -> str:
        """Return what is asked, in words that follow the metric's name in a consent dialog."""
        raise NotImplementedError

    def meaning(self) -> dict[str, object]:
        """Return the keys that later plans must keep for their reports to be merged with these."""
        return {"type": self.type, **({"period": self.own_period} if self.own_period else {})}

    def refusal(self, value: object, wanted: str) -> ValueError:
        """Return the error for a recorded `value` that does not fit. `wanted` says what would."""
        # Only a plain value is shown: any other object's repr could be slow, or raise.
        plain = type(value) in (str, float, bool, type(None))
        shown = f"{value!r:.60}" if plain else f"this {type(value).__name__}"
        return ValueError(f"metric {self.name!r} takes {wanted}, not {shown}")
