"""Did this happen?"""

from __future__ import annotations

from hubbub.core.metrics.base import Metric
from hubbub.core.subset import Subset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class FlagMetric(Metric):
    """Held as a bool. Symbol 0 is true; symbol 1 is false or nothing recorded."""

    items = ("true",)
    mechanism: Subset

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.mechanism = Subset.read(fields.child("mechanism"), 2)

    def hold(self, value: object) -> bool:
        if type(value) is not bool:
            raise self.refusal(value, "True or False")
        return value

    def merge(self, earlier: bool, later: bool) -> bool:
        """An event that happened stays happened; a sticky flag is a setting, and can be unset."""
        return later if self.sticky else earlier or later

    def report(self, held: bool | None, below: Below) -> bytes:
        return self.mechanism.report((0 if held else 1,), below)

    def question(self) -> str:
        return "yes or no"
