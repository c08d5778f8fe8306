"""Did this happen?"""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.following import followed_alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.base import Metric
from hubbub.core.scalars import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.subset import Subset


class FlagMetric(Metric):
    """Held as a bool. Symbol 0 is true; symbol 1 is false or nothing recorded. A followed flag
    is a set of one item.
    """

    items = ("true",)
    can_be_followed = True
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.alphabet = followed_alphabet(1, 1) if self.followed else Alphabet(2, blanks=1)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value: object) -> bool:
        held = value if type(value) is bool else plain(value)
        if type(held) is not bool:
            raise self.refusal(value, "True or False")
        return held

    def merge(self, earlier: bool, later: bool) -> bool:
        """An event that happened stays happened; a sticky flag is a setting, and can be unset."""
        return later if self.sticky else earlier or later

    def used(self, held: bool | None) -> list[int]:
        return [0] if held else []

    def newly_used(self, held: bool | None, earlier: bool | None) -> bool | None:
        return (held and not earlier) or None

    def symbols(self, held: bool | None, below: Below) -> list[int]:
        return self.used(held) if self.followed else [0 if held else 1]

    def part_values(self, item: str | None) -> tuple[str | None, ...]:
        return ("true", "false") if item is None else self.refuse_item()

    def part_value(self, held: bool | None, item: str | None) -> str:
        return "true" if held else "false"

    def question(self) -> str:
        return "yes or no"
