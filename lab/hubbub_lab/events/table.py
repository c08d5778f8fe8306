"""Finding the header and the rows in a file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from hubbub_lab.events.problems import EventsError, UnreadLog

DEVICE, TIME = "device", "time"
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_TOTALS = ("total", "totals", "grand_total", "sum")


class Row(NamedTuple):
    line: int
    cells: list[str]  # as many as the header has


class Table(NamedTuple):
    header: Row
    rows: list[Row]


def header_key(name: str) -> str:
    """What is left of a column's name without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(path: str | Path, names: Collection[str], unread: UnreadLog) -> Table:
    """The rows that hold anything. `names` are the columns to expect beside `device`."""
    try:
        text = Path(path).read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise EventsError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise EventsError(f'{path}: is not UTF-8 text. Save it as "CSV UTF-8".') from None
    lines = io.StringIO(text, newline="").readlines()
    found = _find_header(lines, {header_key(name) for name in names})
    if found is None:
        first = f"Its first line is {lines[0].strip()!r:.80}." if lines else "It is empty."
        raise EventsError(
            f"{path}: has no header with a {DEVICE!r} column. {first} Start it with a line like: "
            f"{','.join([DEVICE, *names][:4])}"
        )
    at, delimiter = found
    for number, line in enumerate(lines[:at], 1):
        if (title := line.strip(delimiter + " \r\n")) and not _declared_delimiter(line):
            unread.add("", "above the header, left out", number, title)
    header, *rows = _rows(path, lines, at, delimiter)
    width = len(header.cells)
    for line_number, cells in rows:
        if len(cells) != width:
            if extra := "".join(cells[width:]).strip():
                raise EventsError(
                    f"{path}: line {line_number}: {extra!r:.60} is past the header's last column. "
                    f"Put a value that holds {delimiter!r} in double quotes, or name the column."
                )
            cells[:] = cells[:width] + [""] * (width - len(cells))
    # Files that were joined end to end repeat their header.
    rows = [row for row in rows if row.cells != header.cells]
    device = [header_key(cell) for cell in header.cells].index(DEVICE)
    if rows and header_key(rows[-1].cells[device].rstrip(": ")) in _TOTALS:
        line_number, cells = rows.pop()
        unread.add("", "row of totals, left out", line_number, delimiter.join(cells))
    return Table(header, rows)


def _declared_delimiter(line: str) -> str | None:
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\s]*', line, re.IGNORECASE)
    return declared[1] if declared else None


def _find_header(lines: list[str], keys: set[str]) -> tuple[int, str] | None:
    """The first line with `device` and the most other known names, and its delimiter."""
    delimiters = (lines and _declared_delimiter(lines[0])) or _DELIMITERS
    best, found = 0, None
    for at, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in delimiters:
            cells = set(map(header_key, _split(line, delimiter)))
            if DEVICE in cells and (known := len(cells & {DEVICE, TIME, *keys})) > best:
                best, found = known, (at, delimiter)
    return found


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _rows(path: str | Path, lines: list[str], start: int, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(line, cells)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise EventsError(
            f"{path}: line {line}: can't be split into cells ({error}): "
            f"{lines[line - 1].strip()!r:.60}. Close each double quote at the end of its cell, "
            'and write one inside a cell as "".'
        ) from None
