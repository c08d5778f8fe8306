"""Matching a table's columns to a plan, and reading each."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hubbub import Plan
from hubbub_analysis.words import listed
from hubbub_lab.events.problems import BadCell, EventsError, UnreadLog
from hubbub_lab.events.table import DEVICE, TIME, Table, header_key

T = TypeVar("T")


class Columns:
    """Where the device and the time are, and each column of a metric or a segment by position."""

    def __init__(self, path: str | Path, table: Table, plan: Plan, unread: UnreadLog) -> None:
        self._path, self._table, self._unread = path, table, unread
        self._header = [cell.strip() for cell in table.header.cells]
        keys = [header_key(cell) for cell in self._header]
        names = [*plan.metrics, *plan.segments]
        self.device = keys.index(DEVICE)
        self.time = keys.index(TIME) if TIME in keys else None
        self.named: dict[int, str] = {}
        for at, (cell, key) in enumerate(zip(self._header, keys, strict=True)):
            matches = [cell] if cell in names else [n for n in names if header_key(n) == key]
            if at in (self.device, self.time):
                if matches and keys.count(key) == 1:
                    raise self._header_error(
                        f"{cell!r} could be the row's {key} or the plan's {matches[0]!r}. Give two "
                        f"columns of that name: first the row's {key}, then the plan's."
                    )
            elif len(matches) > 1:
                options = " or ".join(map(repr, matches))
                raise self._header_error(f"{cell!r} could be {options}. Spell it as one of them.")
            elif matches:
                self.named[at] = matches[0]
            elif cell or any(self.cells(at)):
                name = cell or f"unnamed column {at + 1}"
                unread.add("columns", "not in the plan, left out", table.header.line, name)
        if not self.named:
            raise self._header_error(
                f"no column of {', '.join(self._header)!r:.200} is a metric or a segment of "
                f"{plan.app}. Name the columns after them: {listed(names)}."
            )

    def _header_error(self, problem: str) -> EventsError:
        return EventsError(f"{self._path}: line {self._table.header.line}: {problem}")

    def cells(self, at: int) -> list[str]:
        return [row.cells[at].strip() for row in self._table.rows]

    def read(self, at: int, parse: Callable[[str], T | None], outcome: str) -> list[T | None]:
        """A value for each row: None for an empty cell, and for one that is counted as unread."""
        name = self.named.get(at, self._header[at])
        parsed: dict[str, T | None] = {}
        values = []
        for line, cells in self._table.rows:
            cell = cells[at]
            if cell not in parsed:
                try:
                    parsed[cell] = parse(cell) if cell.strip() else None
                except BadCell as problem:
                    raise EventsError(
                        f"{self._path}: line {line}: {name}: {cell.strip()!r:.60} {problem}"
                    ) from None
            if parsed[cell] is None and cell.strip():
                self._unread.add(name, outcome, line, cell.strip())
            values.append(parsed[cell])
        return values
