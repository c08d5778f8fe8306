"""Writing an events file that reads back as it was meant."""

import csv
import gzip
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from hubbub_lab.events._problems import EventsError
from hubbub_lab.events._table import DEVICE, TIME

_FORMULA = ("=", "+", "-", "@")  # how a spreadsheet knows one


def write_events(
    path: str | Path, columns: Sequence[str], rows: Iterable[tuple[object, Mapping[str, object]]]
) -> None:
    """Each row is a device, and by column what `record` would take. A set takes a row an item."""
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
    # Three decimals could be read as thousands.
    return (
        text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
    )
