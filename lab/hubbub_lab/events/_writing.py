"""Writing an events file that reads back as it was meant."""

import csv
import gzip
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from hubbub_lab.events._problems import EventsError
from hubbub_lab.events._table import DEVICE, TIME

_FORMULA = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one of these


def write_events(
    path: str | Path, columns: Sequence[str], rows: Iterable[tuple[object, Mapping[str, object]]]
) -> None:
    """Write a CSV file, which is gzipped if `path` ends in .gz.

    Each of `rows` is a device's id and its values by column, as an app would pass them to `record`.
    A Python set is written as one row for each of its items.
    """
    opener = gzip.open if str(path).endswith(".gz") else open
    try:
        with opener(path, "wt", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([DEVICE, *columns])
            for device, values in rows:
                cells = [_cells(values.get(name)) for name in columns]
                if TIME in columns:
                    cells[columns.index(TIME)] *= max(map(len, cells))
                writer.writerows((device, *row) for row in zip_longest(*cells, fillvalue=""))
    except OSError as error:
        raise EventsError(f"{path}: {error.strerror}. Check the path.") from None


def _cells(value: object) -> list[str]:
    if isinstance(value, (set, frozenset)):
        return [_cell(item) for item in sorted(value)] or [""]
    return [_cell(value)]


def _cell(value: object) -> str:
    if isinstance(value, str):
        return json.dumps([value], ensure_ascii=False) if value.startswith(_FORMULA) else value
    if value is None:
        return ""
    text = json.dumps(value)
    # A number like 1.234 could be read as 1,234, so it gets a fourth decimal.
    return (
        text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
    )
