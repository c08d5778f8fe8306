"""Finding the header and the rows in a file as a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from hubbub_lab.events._problems import EventsError, Unread
from hubbub_lab.events._table import DEVICE, REMARKS, Row, TextTable, header_key

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_LONGEST_CELL = 10_000_000  # a quote that is never closed must not take in the whole file
_TOTALS = ("total", "totals", "grand_total", "sum")


def read_csv(lines: Iterator[str], device: str, names: Sequence[str], unread: Unread) -> TextTable:
    """Find the header and the delimiter, and return a table of the rows that are not blank.

    `device` is the heading of the ids, and `names` are the other headings to expect.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    found = _find_header(top, header_key(device), set(map(header_key, names)))
    if found is None:
        first = f"Its first line is {top[0].strip()!r:.200}." if top else "It is empty."
        raise EventsError(
            f"has no header with a {device!r} column. {first} Name the column of ids with "
            f"--column {DEVICE}=NAME, or start the file with a line like: "
            + ",".join([device, *names][:4])
        )
    at, delimiter = found
    for number, line in enumerate(top[:at], 1):
        if (title := line.strip(delimiter + " \r\n")) and not _declared_delimiter(line):
            unread.add("", "above the header, left out", number, title)
    rows = _rows(chain(top[at:], lines), at, delimiter)
    header_line, header = next(rows)
    device_at = list(map(header_key, header)).index(header_key(device))
    return TextTable(header_line, header, _body(rows, header, device_at, delimiter, unread))


def _declared_delimiter(line: str) -> str | None:
    declared = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\s]*', line, re.IGNORECASE)
    return declared[1] if declared else None


def _find_header(lines: list[str], device: str, keys: set[str]) -> tuple[int, str] | None:
    """The first line with the device's column and the most other known names, and its delimiter."""
    delimiters = (lines and _declared_delimiter(lines[0])) or _DELIMITERS
    best, found = 0, None
    for at, line in enumerate(lines):
        for delimiter in delimiters:
            cells = set(map(header_key, _split(line, delimiter)))
            if device in cells and (known := len(cells & {device, *keys})) > best:
                best, found = known, (at, delimiter)
    return found


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _rows(lines: Iterable[str], skipped: int, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise EventsError(
            f"line {line}: can't be split into cells ({error}). Close each double quote at the end "
            'of its cell, and write one inside a cell as "".'
        ) from None


def _body(
    rows: Iterable[Row], header: list[str], device_at: int, delimiter: str, unread: Unread
) -> Iterator[Row]:
    """Each row is held back until the next, since only the last can be one of totals."""
    width, last = len(header), None
    for line, cells in rows:
        if len(cells) != width:
            if cells[0].startswith(REMARKS):
                unread.add("", "remark, left out", line, delimiter.join(cells))
                continue
            if extra := "".join(cells[width:]).strip():
                raise EventsError(
                    f"line {line}: {extra!r:.60} is past the header's last column. Put a value "
                    f"that holds {delimiter!r} in double quotes, or name the column."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:  # files that were joined end to end repeat their header
            if last:
                yield last
            last = line, cells
    if last and header_key(last[1][device_at].rstrip(": ")) in _TOTALS:
        unread.add("", "row of totals, left out", last[0], delimiter.join(last[1]))
    elif last:
        yield last
