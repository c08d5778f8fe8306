"""What stops the reading of an events file, and what is only counted."""

from collections import Counter
from dataclasses import dataclass, field

_NAMED = 5


class EventsError(ValueError):
    """The file can't be read without guessing. The message names the place and the fix."""


class BadCell(ValueError):
    """A cell can't be read without guessing. The message follows the cell's text in a sentence."""


@dataclass
class Unread:
    """Cells or rows that were set aside for one reason."""

    column: str
    outcome: str  # why, and what became of them
    line: int  # of the first
    values: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        named = [
            f"{value!r:.60}" + (f" ({count:,} times)" if count > 1 else "")
            for value, count in self.values.most_common(_NAMED)
        ]
        if len(self.values) > _NAMED:
            named.append(f"and {len(self.values) - _NAMED:,} more")
        where = f"{self.column}: " if self.column else ""
        count = self.values.total()
        return f"{where}{count:,} {self.outcome}, from line {self.line}: {', '.join(named)}"


class UnreadLog:
    """Gathers `Unread`, one for each column and outcome."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Unread] = {}

    def add(self, column: str, outcome: str, line: int, value: str) -> None:
        if (column, outcome) not in self._entries:
            self._entries[column, outcome] = Unread(column, outcome, line)
        self._entries[column, outcome].values[value] += 1

    def entries(self) -> list[Unread]:
        return sorted(self._entries.values(), key=lambda entry: entry.line)
