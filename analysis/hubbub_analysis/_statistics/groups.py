"""Adding up rows by their group, so that any number of groups is one array operation."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hubbub_analysis.arrays import Counts

T = TypeVar("T", bound=np.generic)


class Groups:
    """Which group each row is in. Every group has a row. Arrays are [..., row or group, figure]."""

    def __init__(self, of_row: Counts) -> None:
        self.of_row = of_row
        in_order = (np.diff(of_row) >= 0).all()
        self._order = slice(None) if in_order else np.argsort(of_row, kind="stable")
        self._starts = np.flatnonzero(np.diff(of_row[self._order], prepend=-1))
        self.count = len(self._starts)
        self.merges = self.count < len(of_row)  # whether any has more than one row

    def reduce(self, how: np.ufunc, rows: NDArray[T]) -> NDArray[T]:
        """Combine the rows of each group with `how`, such as `np.maximum`."""
        rows = rows[..., self._order, :]
        if not self.merges:
            return rows
        reduced: NDArray[T] = (
            how.reduce(rows, axis=-2, keepdims=True)
            if self.count == 1
            else how.reduceat(rows, self._starts, axis=-2)
        )
        return reduced

    def sum(self, rows: NDArray[T]) -> NDArray[T]:
        """Add up the rows of each group."""
        return self.reduce(np.add, rows)

    def spread(self, groups: NDArray[T]) -> NDArray[T]:
        """Give each row its group's values. The result may only broadcast to that shape."""
        return groups if self.count == 1 else groups[..., self.of_row, :]
