"""Numbers and times, which are spelled by conventions that differ between countries.

A cell has a reading under each convention that fits it. Where its readings differ, the file's
other cells or an option must settle which convention is in use; nothing is guessed.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from hubbub.core.periods import DAY, HOUR
from hubbub_lab.events._problems import BadCell

Readings = dict[str, float]  # by convention
DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("dmy", "mdy", "ymd")


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other}\s'’])(?:\d{{2,3}}(?P=gap))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][+-]?\d+)?"
    )


_NUMBERS = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_CLOCK = re.compile(
    r"(?:t|\b)(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?"
    r"\s*(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?\b)?"
)
_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=\d)(?:st|nd|rd|th)")
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_ORDERED_DATES = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_LONGEST_TIME = 64
_UNIX_SECONDS = (1e8, 1e10)  # 1973 to 2286
_SERIAL_DAYS = (30_000, 80_000)  # 1982 to 2119, as a spreadsheet counts days
_SERIAL_EPOCH = 25_569
_LAST_MOMENT = 2.5e11  # leaves room for a period's end before the year 10000


def number_readings(cell: str) -> Readings:
    """Return the number that `cell` stands for under each decimal mark that fits it."""
    if cell.isdecimal():
        return dict.fromkeys(DECIMAL_MARKS, float(cell))
    readings = {}
    for convention, pattern in _NUMBERS.items():
        if match := pattern.fullmatch(cell.replace("\N{MINUS SIGN}", "-")):
            sign, whole, gap, fraction, power = match.groups("")
            readings[convention] = float(f"{sign}0{whole.replace(gap, '')}.{fraction}{power}")
    return readings


def time_readings(cell: str) -> Readings:
    """Return the Unix time that `cell` stands for under each date order that fits it. A time with
    no zone is in UTC.
    """
    if len(cell) > _LONGEST_TIME:
        return {}
    moment = None
    if cell[4:5] != "-" and (moment := _counted_time(cell)) is None:
        cell = re.sub(r"^(\d{8})(?=\d{4})", r"\1T", cell)
    if moment is None:
        with suppress(ValueError):
            parsed = datetime.fromisoformat(cell)
            moment = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    readings = _written_time(cell.lower()) if moment is None else dict.fromkeys(DATE_ORDERS, moment)
    return {order: moment for order, moment in readings.items() if 0 <= moment < _LAST_MOMENT}


def _counted_time(cell: str) -> float | None:
    """A Unix time in seconds or their thousandths and so on, or a spreadsheet's count of days."""
    if re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?|.*[eE]\+?\d+", cell):
        return None  # digits of a date, or a number that a spreadsheet has rounded
    for number in number_readings(cell).values():
        if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
            return round((number - _SERIAL_EPOCH) * DAY)
        for per_second in (1, 1e3, 1e6, 1e9):
            if _UNIX_SECONDS[0] <= number / per_second < _UNIX_SECONDS[1]:
                return number / per_second
    return None


def _written_time(cell: str) -> Readings:
    seconds = 0.0
    if clock := _CLOCK.search(cell):
        hour = int(clock["hour"])
        if hour > (12 if clock["half"] else 23):
            return {}
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"] == "p")
        ahead = int(clock["hours"] or 0) * HOUR + int(clock["minutes"] or 0) * 60
        seconds = hour * HOUR + int(clock["minute"]) * 60
        seconds += float((clock["second"] or "0").replace(",", "."))
        seconds += ahead if clock["sign"] == "-" else -ahead
        cell = f"{cell[: clock.start()]} {cell[clock.end() :]}"
    return {order: day + seconds for order, day in _written_day(cell).items()}


@lru_cache(maxsize=4096)
def _written_day(text: str) -> Readings:
    words = re.sub(r"[\s,./-]+", " ", _FILLER.sub("", text)).strip()
    words = re.sub(r"\bsept\b", "sep", words)
    readings = {}
    for order, forms in _ORDERED_DATES.items():
        for form in (*_PLAIN_DATES, *(form.replace("%b", "%B") for form in _PLAIN_DATES), *forms):
            with suppress(ValueError):
                readings[order] = datetime.strptime(words, form).replace(tzinfo=UTC).timestamp()
                break
    return readings


class Spelling:
    """Reads cells under the conventions that fit all of them, or under the one that was given.

    Which fit is known only at the end of the file. So `observe` each cell, and then `settle`.
    """

    def __init__(
        self,
        read: Callable[[str], Readings],
        given: str | None,
        option: str,
        show: Callable[[float], str],
    ) -> None:
        self._read, self._given, self._option, self._show = read, given, option, show
        self._fitting: set[str] | None = None
        # Ambiguous cells, one for each way of being ambiguous. Settling it settles those like it.
        self._doubts: dict[object, tuple[int, str, str]] = {}

    def observe(self, line: int, column: str, cell: str) -> set[float]:
        """Return the values that `cell` could have, and note which conventions fit it."""
        readings = self._read(cell.strip())
        if self._given:
            return {readings[self._given]} if self._given in readings else set()
        if readings:
            self._fitting = readings.keys() & (readings if self._fitting is None else self._fitting)
        values = list(readings.values())
        if len(distinct := set(values)) > 1:
            self._doubts.setdefault((*readings, *map(values.index, values)), (line, column, cell))
        return distinct

    def value(self, cell: str) -> float | None:
        """Return the value of `cell`, or None if it has none. Until all cells are observed, this
        may be any of its readings.
        """
        readings = self._read(cell.strip())
        if self._given:
            return readings.get(self._given)
        return next(iter(self._left(readings).values()), None)

    def settle(self) -> None:
        """Raise `EventsError` for the first cell that still has more than one reading."""
        for line, column, cell in sorted(self._doubts.values()):
            left = self._left(self._read(cell.strip()))
            if len(set(left.values())) > 1:
                ways = (f"{self._show(way)} ({self._option} {name})" for name, way in left.items())
                doubt = BadCell(f"could be {' or '.join(ways)}. Add the option that is right.")
                raise doubt.at(line, column, cell)

    def _left(self, readings: Readings) -> Readings:
        fitting = self._fitting or ()
        return {name: readings[name] for name in readings if name in fitting} or readings


def numbers(decimal: str | None) -> Spelling:
    """Return a reader of numbers. `decimal` is the mark that the user named, if any."""
    return Spelling(number_readings, decimal, "--decimal", "{:.15g}".format)


def times(date_order: str | None) -> Spelling:
    """Return a reader of times. `date_order` is the order that the user named, if any."""

    def show(moment: float) -> str:
        return datetime.fromtimestamp(moment, UTC).strftime("%d %B %Y").lstrip("0")

    return Spelling(time_readings, date_order, "--date-order", show)
