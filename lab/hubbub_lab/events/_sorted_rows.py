"""Rows kept in a temporary SQLite file, which sorts any number of them in little memory."""

import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hubbub_lab.events._problems import EventsError


class SortedRows:
    """Rows that each have a line, a device, a time and some cells. SQLite deletes the file."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("CREATE TABLE rows (line INTEGER PRIMARY KEY, device, time)")
        self._width = 0

    def add(self, columns: Sequence[Sequence[object]]) -> None:
        """Add rows, given as columns: the lines, the devices, the times, and then the cells. A
        later call may have more columns.
        """
        with _explained():
            while self._width < len(columns) - 3:
                self._db.execute(f"ALTER TABLE rows ADD COLUMN cell{self._width}")
                self._width += 1
            marks = ",".join("?" * len(columns))
            self._db.executemany(f"INSERT INTO rows VALUES ({marks})", zip(*columns, strict=True))

    def settle_times(self, read: Callable[[str], float | None]) -> None:
        """Replace each time that was added as text with what `read` makes of it."""
        self._db.create_function("read", 1, read)
        with _explained():
            self._db.execute("UPDATE rows SET time = read(time) WHERE typeof(time) = 'text'")

    def fill_times(self, now: float) -> None:
        """Give the time `now` to each row that has none."""
        with _explained():
            self._db.execute("UPDATE rows SET time = ? WHERE time IS NULL", [now])

    def untimed(self) -> Iterator[tuple[int, str]]:
        """Yield the line and the device of each row that has no time."""
        return self._select("line, device FROM rows WHERE time IS NULL")

    def count_devices(self) -> int:
        """Return the number of different devices."""
        return int(next(self._select("count(*) FROM (SELECT 1 FROM rows GROUP BY device)"))[0])

    def some_devices(self, limit: int) -> list[str]:
        """Return the ids of up to `limit` different devices."""
        return [device for (device,) in self._select(f"DISTINCT device FROM rows LIMIT {limit}")]

    def times(self) -> Iterator[tuple[str, float]]:
        """Yield each row's device and time, sorted by both."""
        return self._select("device, time FROM rows ORDER BY device, time")

    def __iter__(self) -> Iterator[Any]:
        """Yield the rows by device, time and line. Ids that are numbers sort as numbers."""
        return self._select("* FROM rows ORDER BY length(device), device, time, line")

    def _select(self, query: str) -> Iterator[Any]:
        with _explained():
            cursor = self._db.execute(f"SELECT {query}")
            while rows := cursor.fetchmany(100):
                yield from rows


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise EventsError(
            f"can't sort the rows in a temporary file ({error}). Free up three times the size of "
            "the events, or set TMPDIR to a folder that has the room."
        ) from None
