"""Variables, by which synthetic data stands for an app's metrics and segments."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Variable(NamedTuple):
    """Something of which each synthetic device has exactly one of a few values.

    column     The name of the metric or segment, and so of its column in an events file.
    values     The possible values, as an answer names them. None stands for nothing recorded.
    written    For each of `values`, what an app would pass to `record`.
    item       For a set, which has a yes-or-no variable for each item, the item.
    is_number  Whether `values` are evenly spaced numbers, and not categories.
    """

    column: str
    values: Sequence[Any]
    written: Sequence[object]
    item: str | None = None
    is_number: bool = False

    @property
    def name(self) -> str:
        """Return the name by which a joint or `--target` refers to this variable."""
        return self.column if self.item is None else f"{self.column}:{self.item}"
