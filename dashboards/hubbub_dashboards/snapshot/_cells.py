"""What a snapshot publishes of some days, and how the store keeps it for good.

    cell/SERIES/FIRST/LAST    the cell, as JSON, compressed with zlib
    day/SERIES/DAY            FIRST/LAST of the cell that has this day

A series is `metric:NAME`, `devices:day`, `devices:week` or `devices:month`. The store keeps the
first value that a key is given, and a cell counts only if it got all of its days. So the cells of a
series never overlap, even if two snapshots cut time differently at the same moment.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct, field

from hubbub.core.periods import DAY
from hubbub_analysis.query import day_start, iso_day
from hubbub_store import StoreError

FORMAT = 1
METRIC, DEVICES = "metric:", "devices:"


class Estimate(Struct, omit_defaults=True, gc=False):
    """An item's share, a mean or a coordinate, with its 95% range."""

    name: str
    value: float
    low: float
    high: float
    unbiased: float | None = None  # these two are for adding up a share's cells
    std_error: float | None = None
    label: str | None = None  # for a reader, if it is not the name


class Cell(Struct, omit_defaults=True, kw_only=True):
    first_day: str = field(name="from")
    last_day: str = field(name="to")
    by: str  # it is all or part of one such period
    count: int | None = None  # of uploads or devices, jittered; None if the cell is left out
    new: int | None = None  # devices
    figures: list[Estimate] = []
    suspect: bool = False  # its tallies were impossible for honest devices

    @property
    def days(self) -> range:
        return range(day_start(self.first_day), day_start(self.last_day) + DAY, DAY)


class _Stored(Struct):
    format: int
    cell: msgspec.Raw


def values_of(series: str, cells: Iterable[Cell]) -> dict[bytes, bytes]:
    values = {}
    for cell in cells:
        stored = _Stored(FORMAT, msgspec.Raw(msgspec.json.encode(cell)))
        values[b"cell/%s/%s" % (series.encode(), _span(cell))] = zlib.compress(
            msgspec.json.encode(stored)
        )
        values |= {day_key(series, day): _span(cell) for day in cell.days}
    return values


def day_key(series: str, day: int) -> bytes:
    return f"day/{series}/{iso_day(day)}".encode()


def cells_of(frozen: Mapping[bytes, bytes]) -> defaultdict[str, list[Cell]]:
    """Each series' cells, oldest first, with those that are left out."""
    cells = defaultdict[str, list[Cell]](list)
    for key in sorted(key for key in frozen if key.startswith(b"cell/")):
        series, cell = key.split(b"/")[1].decode(), _decoded(frozen[key])
        if all(frozen.get(day_key(series, day)) == _span(cell) for day in cell.days):
            cells[series].append(cell)
    return cells


def _span(cell: Cell) -> bytes:
    return f"{cell.first_day}/{cell.last_day}".encode()


def _decoded(value: bytes) -> Cell:
    try:
        stored = msgspec.json.decode(zlib.decompress(value), type=_Stored)
        if stored.format > FORMAT:
            raise StoreError("A newer Hubbub has taken a snapshot of this app. Upgrade this one.")
        return msgspec.json.decode(stored.cell, type=Cell)
    except (zlib.error, msgspec.DecodeError):
        raise StoreError(
            "A frozen cell is damaged. Restore a backup into a new store with `hubbub restore`."
        ) from None
