"""The rows of a table: searching them, paging them, and the scale of their bars."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hubbub_dashboards._visible import visible
from hubbub_dashboards.readings import Reading

PAGE_ROWS = 50
_SHADES = 5
_SEPARATORS = re.compile(r"[\s_.:/␣-]+")


class Scale(NamedTuple):
    """The span of a column of bars, which always takes in 0."""

    start: float
    end: float

    def at(self, value: float) -> float:
        """Return the position of `value`, in percent of the column's width."""
        return round(100 * (value - self.start) / ((self.end - self.start) or 1), 2)


class TablePage(NamedTuple):
    """The rows that a table shows, of those that match the search."""

    rows: Sequence[Any]
    number: int
    last: int
    before: int  # how many rows the earlier pages hold
    total: int


def scale_of(bounds: Iterable[float | None]) -> Scale:
    """Return the smallest scale that includes 0 and all of `bounds` that are not None."""
    known = [0, *(bound for bound in bounds if bound is not None)]
    return Scale(min(known), max(known))


def scale_for(readings: Iterable[Reading]) -> Scale:
    """Return a scale that fits the intervals of the readings that can be told from zero."""
    figures = (each.figure for each in readings if each.figure and each.is_seen)
    return scale_of(bound for it in figures for bound in (it.value, it.low, it.high))


def heat(fraction: float) -> int:
    """Choose a CSS shade, from 0 to 5, for a figure that is `fraction` of the largest."""
    return min(math.ceil(fraction * _SHADES), _SHADES)


def search(
    rows: Iterable[Any], options: Mapping[str, str], text: Callable[[Any], str]
) -> list[Any]:
    """Keep the rows whose `text` contains each word of the page's `q` option.

    Case and separators are ignored, so "windows 95" finds "Windows95" and "windows95" finds
    "windows_95".
    """
    words = options.get("q", "").casefold().split()

    def matches(name: str) -> bool:
        joined = _SEPARATORS.sub("", name)
        return all(word in name or (_SEPARATORS.sub("", word) or word) in joined for word in words)

    return [row for row in rows if not words or matches(visible(text(row)).casefold())]


def page_of(rows: Sequence[Any], options: Mapping[str, str], option: str) -> TablePage:
    """Return the page of `rows` whose number is in `options[option]`, by default the first.

    A number past the end gives the last page, as a filter may have shortened the list.
    """
    try:
        number = int(options.get(option, 1))
    except ValueError:
        number = 1
    last = max(math.ceil(len(rows) / PAGE_ROWS), 1)
    number = min(max(number, 1), last)
    before = (number - 1) * PAGE_ROWS
    return TablePage(rows[before : before + PAGE_ROWS], number, last, before, len(rows))
