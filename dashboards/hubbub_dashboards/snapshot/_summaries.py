"""What a snapshot publishes about a range of days, and how the store keeps it for good.

    cell/SERIES/FIRST/LAST    the summary, as JSON, compressed with zlib
    day/SERIES/DAY            FIRST/LAST of the summary that has this day

A series is `metric:NAME`, `devices:day`, `devices:week` or `devices:month`. The store keeps the
first value that a key is given, and a summary is used only if all of its `day/` keys point to it.
So the summaries of a series never overlap, even if two snapshots divide time differently at the
same moment.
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
    unbiased: float | None = None  # this and `std_error` let shares be added up over summaries
    std_error: float | None = None
    label: str | None = None  # for a reader, if it is not the name


class PeriodSummary(Struct, omit_defaults=True, kw_only=True):
    """What a snapshot publishes about one metric, or about devices, for a range of days.

    The store's keys, `data.json` and the command's messages call it a cell.
    """

    first_day: str = field(name="from")
    last_day: str = field(name="to")
    by: str  # "day", "week" or "month"; the days lie within one such period
    count: int | None = None  # of uploads or devices, jittered; None if the summary is left out
    new: int | None = None  # devices
    figures: list[Estimate] = []
    lost: int | None = None  # secure uploads that were never revealed, jittered; None if few
    omitted: int | None = None  # those in batches too small for their noise, likewise
    suspect: bool = False  # its tallies were impossible for honest devices

    @property
    def days(self) -> range:
        return range(day_start(self.first_day), day_start(self.last_day) + DAY, DAY)


class _Stored(Struct):
    format: int
    summary: msgspec.Raw = field(name="cell")


def values_of(series: str, summaries: Iterable[PeriodSummary]) -> dict[bytes, bytes]:
    """Encode summaries as the keys and values that `Store.freeze` takes."""
    values = {}
    for summary in summaries:
        stored = _Stored(FORMAT, msgspec.Raw(msgspec.json.encode(summary)))
        values[b"cell/%s/%s" % (series.encode(), _span(summary))] = zlib.compress(
            msgspec.json.encode(stored)
        )
        values |= {day_key(series, day): _span(summary) for day in summary.days}
    return values


def day_key(series: str, day: int) -> bytes:
    """Return the key that says which summary of `series` covers the day starting at `day`."""
    return f"day/{series}/{iso_day(day)}".encode()


def summaries_of(frozen: Mapping[bytes, bytes]) -> defaultdict[str, list[PeriodSummary]]:
    """Decode what `Store.frozen` returns into each series' summaries, oldest first.

    Summaries that were too small to publish are included, with a `count` of None. Raises
    `StoreError` for one that is damaged or in a newer format.
    """
    summaries = defaultdict[str, list[PeriodSummary]](list)
    for key in sorted(key for key in frozen if key.startswith(b"cell/")):
        series, summary = key.split(b"/")[1].decode(), _decoded(frozen[key])
        if all(frozen.get(day_key(series, day)) == _span(summary) for day in summary.days):
            summaries[series].append(summary)
    return summaries


def _span(summary: PeriodSummary) -> bytes:
    return f"{summary.first_day}/{summary.last_day}".encode()


def _decoded(value: bytes) -> PeriodSummary:
    try:
        stored = msgspec.json.decode(zlib.decompress(value), type=_Stored)
        if stored.format > FORMAT:
            raise StoreError("A newer Hubbub has taken a snapshot of this app. Upgrade this one.")
        return msgspec.json.decode(stored.summary, type=PeriodSummary)
    except (zlib.error, msgspec.DecodeError):
        raise StoreError(
            "A frozen cell is damaged. Restore a backup into a new store with `hubbub restore`."
        ) from None
