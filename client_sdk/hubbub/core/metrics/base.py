"""What every type of metric does on a device."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields

    class Mechanism(Protocol):
        """What the plan and the collector need to know of a way of randomizing."""

        odds: tuple[int, int]  # the largest ratio of a report's chances under two inputs
        report_length: int

        def accepts(self, report: bytes) -> bool: ...


MAX_DESCRIPTION = 500
MAX_TICKETS = 10**9
_COMMON_KEYS = ("name", "type", "description", "sticky", "tickets", "mechanism")


class Metric:
    """One question in a plan.

    What a device has recorded in a period is its *held* value: None for nothing, otherwise
    plain data of bounded size, which is never changed in place. It is stored as JSON, with a set
    as a list.
    """

    keys: tuple[str, ...] = ()  # this type's own keys in a lock
    mechanism: Mechanism

    def __init__(self, fields: Fields) -> None:
        fields.allow_only(_COMMON_KEYS + self.keys)
        self.name = fields.name("name")
        self.type: str = fields.table["type"]
        self.description = fields.text("description", MAX_DESCRIPTION, "")
        self.sticky = fields.boolean("sticky")
        self.tickets = fields.integer("tickets", 1, MAX_TICKETS)

    def hold(self, value: object) -> Any:
        """The held value after recording only `value`. Raises ValueError if it does not fit."""
        raise NotImplementedError

    def merge(self, earlier: Any, later: Any) -> Any:
        """Two held values, neither None, as one."""
        return later

    def salvage(self, value: object) -> Any:
        """The held value of the part of `value` that fits, after `hold` refused the whole."""
        return None

    def adopt(self, stored: Any) -> Any:
        """A held value, as stored by a metric of the same `meaning`, as this one's; or None."""
        try:
            return self.hold(stored)
        except ValueError:
            return self.salvage(stored)

    def shown(self, held: Any) -> object:
        """A held value as a person would say it, in JSON's types."""
        return held

    def report(self, held: Any, below: Below) -> bytes:
        """Randomize a held value, or None. Every path ends in the mechanism."""
        raise NotImplementedError

    def question(self) -> str:
        """What is asked, in words that follow the metric's name in a consent dialog."""
        raise NotImplementedError

    def meaning(self) -> dict[str, object]:
        """The keys that later plans must keep for their reports to be merged with these."""
        return {"type": self.type}

    def refusal(self, value: object, wanted: str) -> ValueError:
        # Only a plain value is shown: any other object's repr could be slow, or raise.
        plain = type(value) in (str, float, bool, type(None))
        shown = f"{value!r:.60}" if plain else f"this {type(value).__name__}"
        return ValueError(f"metric {self.name!r} takes {wanted}, not {shown}")
