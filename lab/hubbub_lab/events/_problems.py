"""What stops the reading of an events file, and what is only counted."""

from collections import Counter
from dataclasses import dataclass, field

_NAMED = 5
_REMEMBERED = 1000  # distinct values, so that a column of nothing but mistakes takes little memory
_KEPT_LENGTH = 60


class EventsError(ValueError):
    """The file can't be read without guessing. The message names the place and the fix."""


class BadCell(ValueError):
    """A cell can't be read without guessing. The message follows the cell's text in a sentence."""

    def at(self, line: int, column: str, cell: str) -> EventsError:
        """Return this problem as an error that names the cell and its place."""
        return EventsError(f"line {line}: {column}: {cell.strip()!r:.60} {self}")


@dataclass
class _SetAside:
    line: int  # of the first
    count: int = 0
    values: Counter[str] = field(default_factory=Counter)

    def examples(self) -> str:
        named = [
            f"{value!r:.60}" + (f" ({count:,} times)" if count > 1 else "")
            for value, count in self.values.most_common(_NAMED)
        ]
        if self.count > self.values.total():
            named.append("and many more")
        elif len(self.values) > _NAMED:
            named.append(f"and {len(self.values) - _NAMED:,} more")
        return ", ".join(named)


class Unread:
    """The cells and rows that were set aside, by column and by what became of them."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], _SetAside] = {}

    def add(self, column: str, outcome: str, line: int, value: str, count: int = 1) -> None:
        """Note that `value`, first seen on `line`, was set aside `count` times with `outcome`."""
        if (column, outcome) not in self._entries:
            self._entries[column, outcome] = _SetAside(line)
        entry, value = self._entries[column, outcome], value[:_KEPT_LENGTH]
        entry.count += count
        if len(entry.values) < _REMEMBERED or value in entry.values:
            entry.values[value] += count

    def warnings(self) -> list[str]:
        """Return a warning with examples for each column and outcome, in the file's order."""
        return [
            f"{column and column + ': '}{entry.count:,} {outcome}, from line {entry.line}: "
            + entry.examples()
            for (column, outcome), entry in sorted(
                self._entries.items(), key=lambda item: item[1].line
            )
        ]
