"""Estimates as the rows of a table, each with its text and its bar."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BadQuery
from hubbub_dashboards import digits
from hubbub_dashboards._visible import visible

PAGE_ROWS = 50


class Figure(NamedTuple):
    value: float
    low: float
    high: float
    shown: digits.Shown


class Scale(NamedTuple):
    """The span of a column of bars, which always takes in 0."""

    start: float
    end: float

    def at(self, value: float) -> float:
        """In percent of the column's width."""
        return round(100 * (value - self.start) / ((self.end - self.start) or 1), 2)


class Page(NamedTuple):
    """The rows that a table shows, of those that match the search."""

    rows: Sequence[Json]
    number: int
    last: int
    before: int  # how many rows the earlier pages hold
    total: int


def share_figure(item: Json) -> Figure:
    bounded = item["share"], item["low"], item["high"]
    return Figure(*bounded, digits.share(*bounded))


def figure_of(answer: Json, name: str | None) -> Figure | None:
    """The mean, or else the named item's share. None where the answer withholds it."""
    if mean := answer.get("mean"):
        bounded = mean["value"], mean["low"], mean["high"]
        return Figure(*bounded, digits.number(*bounded))
    items = answer.get("items", ())
    return next((share_figure(item) for item in items if item["name"] == name), None)


def change_figure(change: Json, metric_type: str) -> Figure:
    bounded = change["difference"], change["low"], change["high"]
    if metric_type == "number":
        return Figure(*bounded, digits.number(*bounded, signed=True))
    return Figure(*bounded, digits.points(*bounded))


def is_seen(item: Json) -> bool:
    """Whether an item can be told from zero. One that was asked for by name is judged alone."""
    return bool(item.get("above_zero", item["low"] > 0))


def scale_of(bounds: Sequence[float]) -> Scale:
    return Scale(min([0, *bounds]), max([0, *bounds]))


def search(rows: Sequence[Json], text: str) -> list[Json]:
    wanted = text.strip().casefold()
    return [row for row in rows if wanted in visible(row["name"]).casefold()]


def page_of(rows: Sequence[Json], options: dict[str, str], option: str) -> Page:
    """A page past the end is the last one, as a filter may have shortened the list."""
    try:
        number = int(options.get(option) or 1)
    except ValueError:
        raise BadQuery(option, "must be the number of a page.") from None
    last = max(math.ceil(len(rows) / PAGE_ROWS), 1)
    number = min(max(number, 1), last)
    before = (number - 1) * PAGE_ROWS
    return Page(rows[before : before + PAGE_ROWS], number, last, before, len(rows))
