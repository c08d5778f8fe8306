"""Rows kept in a temporary SQLite file, which sorts any number of them in little memory."""

import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hubbub_lab.events._problems import EventsError


class SortedRows:
    """Rows that each have a line, a device, a time, a run's name, a release's number and some
    cells. SQLite deletes the file.
    """

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("CREATE TABLE rows (line INTEGER PRIMARY KEY, device, time, run, release)")
        self._width = 0

    def add(self, columns: Sequence[Sequence[object]]) -> None:
        """Add rows, given as columns: the lines, the devices, the times, the runs, the releases,
        and then the cells. A later call may have more columns.
        """
        with _explained():
            while self._width < len(columns) - 5:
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

    def runs_longer_than(self, seconds: float) -> Iterator[tuple[int, str]]:
        """Yield the first line and the name of each named run that lasts that long."""
        return self._select(
            "min(line), run FROM rows WHERE run != '' GROUP BY device, run "
            f"HAVING max(time) - min(time) > {seconds}"
        )

    def in_order(self, has_runs: bool) -> Iterator[Any]:
        """Yield the rows by device, time and line. Ids that are numbers sort as numbers.

        A row is its device, its release, its time, whether it is the last of its run, and its
        cells. The fourth is None if the row names no run.
        """
        is_last = "lead(line) OVER (PARTITION BY device, run ORDER BY time, line) IS NULL"
        ends_run = f"CASE WHEN run != '' THEN {is_last} END" if has_runs else "NULL"
        cells = "".join(f", cell{at}" for at in range(self._width))
        return self._select(
            f"device, release, time, {ends_run}{cells} FROM rows "
            "ORDER BY length(device), device, time, line"
        )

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
