"""JSON lines: each line is an object, whose keys are the columns."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from hubbub_lab.events._problems import EventsError
from hubbub_lab.events._table import REMARKS, Row, TextTable

_MAX_KEYS = 10_000
# Numbers stay as they were written, since version 3.10 is not version 3.1.
decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def read_json_lines(lines: Iterable[str]) -> TextTable:
    """Return a table of the lines. Its header grows as its rows are read."""
    header: list[str] = []
    return TextTable(1, header, _rows(lines, header), decimal="point")


def as_cell(value: Any) -> str:
    """Return a JSON value as the text that a CSV file would have for it."""
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    return value if value.isascii() else value.encode(errors="replace").decode()  # half an emoji


def _rows(lines: Iterable[str], header: list[str]) -> Iterator[Row]:
    positions: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(REMARKS):
            continue
        cells = [""] * len(header)
        for key, cell in _cells(number, line):
            if key not in positions:
                if len(header) == _MAX_KEYS:
                    raise EventsError(
                        f"line {number}: there are over {_MAX_KEYS:,} different keys. Remove those "
                        "that the plan does not use."
                    )
                positions[key] = len(header)
                header.append(key)
                cells.append("")
            cells[positions[key]] = cell
        yield number, cells


def _cells(number: int, line: str) -> list[tuple[str, str]]:
    try:
        if isinstance(row := decode(line), dict):
            return list(_flat(row, ""))
    except (ValueError, RecursionError):
        pass
    raise EventsError(
        f"line {number}: {line.strip()!r:.60} is not a JSON object. Put one whole object on each "
        "line. `jq -c '.[]'` does that to a list."
    )


def _flat(row: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """The keys of an object inside another are joined to its own with a dot."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, as_cell(value)
