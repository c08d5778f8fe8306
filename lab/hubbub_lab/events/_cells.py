"""Turning a cell's text into the value that an app would record."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.metrics.base import OTHER, Metric
from hubbub.core.segments import loosely
from hubbub_analysis.kinds import kind_of
from hubbub_lab.events._json_lines import as_cell, decode
from hubbub_lab.events._problems import BadCell

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
# How logs spell what the SDK would fill in for an automatic segment.
_AUTOMATIC = {
    "os": [
        (re.compile(r"(darwin|mac ?os|os ?x)\b.*"), "macos"),
        (re.compile(r"(win32|win64|windows)(\b|_).*"), "windows"),
        (re.compile(r"linux\b.*"), "linux"),
    ],
    "python": [(re.compile(r"(?:c?python|pypy)?[ /-]?(\d)[.,](\d+)(\D.*)?"), r"\1.\2")],
}


class Content(NamedTuple):
    """What a cell holds."""

    value: Any  # a metric's held value or a segment's value; None for nothing
    unread: tuple[tuple[str, str], ...] = ()  # parts not taken as written, and what became of them


Reader = Callable[[str], Content]  # of a cell that is not empty
NumberReader = Callable[[str], float | None]


def segment_reader(plan: Plan, name: str) -> Reader:
    """Return a function that reads a cell of a segment's column. An unlisted value is "other"."""
    match = _item_matcher(plan.segments[name])
    spellings = _AUTOMATIC.get(name, []) if name in plan.auto_segments else []

    def read(cell: str) -> Content:
        found = ((pattern.fullmatch(_loosely(cell)), value) for pattern, value in spellings)
        spelled = next((each.expand(value) for each, value in found if each), cell)
        if (value := match(spelled)) is not None:
            return Content(value)
        return Content(OTHER, ((cell.strip(), f"not among its values, counted as {OTHER!r}"),))

    return read


class _CellTextReader:
    """The `TextReader` for the cells of one metric's column."""

    def __init__(self, items: Sequence[str], read_number: NumberReader) -> None:
        self._match_item = _item_matcher(items)
        self._read_number = read_number

    def item(self, text: str) -> str | None:
        return self._match_item(text)

    def number(self, text: str) -> float | None:
        return self._read_number(text)

    def boolean(self, text: str) -> bool | None:
        return _FLAGS.get(_loosely(text))

    def numbers(self, text: str) -> list[float] | None:
        with suppress(ValueError):
            return list(map(float, _json_list(text) or text.strip().strip("[]").split()))
        return None


def metric_reader(metric: Metric, number: NumberReader) -> Reader:
    """Return a function that reads a cell of this metric's column, in the format of its type.

    A cell has one record, or several in a JSON list.
    """
    value_format = kind_of(metric).value_format
    if value_format is None:
        raise ValueError(f"nothing is recorded for {metric.name!r}, so it has no column")
    reader = _CellTextReader(metric.items, number)

    def record(text: str) -> Content:
        value = value_format.parse(reader, text)
        with suppress(ValueError):
            if value is not None:
                return Content(metric.hold(value))
            if metric.other:
                outcome = f"{value_format.problem}, counted as {OTHER!r}"
                return Content(metric.hold(text.strip()), ((text.strip(), outcome),))
        return Content(None, ((text.strip(), f"{value_format.problem}, left out"),))

    def read(cell: str) -> Content:
        members = None if value_format.is_list else _json_list(cell)
        if members is None or reader.item(cell) is not None:
            return record(cell)
        records = [record(text) for text in members if text.strip()]
        held = [each.value for each in records if each.value is not None]
        unread = tuple(part for each in records for part in each.unread)
        return Content(reduce(metric.merge, held) if held else None, unread)

    return read


def _json_list(cell: str) -> list[str] | None:
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(as_cell, decode(cell)))
    return None


def _loosely(text: str) -> str:
    """As the SDK reads a segment, and with the wide letters of East Asian keyboards as plain."""
    return loosely(unicodedata.normalize("NFKC", text))


def _item_matcher(items: Sequence[str]) -> Callable[[str], str | None]:
    exact = frozenset(items)
    alike: dict[str, list[str]] = {}
    for item in items:
        alike.setdefault(_loosely(item), []).append(item)

    def match(cell: str) -> str | None:
        for spelling in (cell, cell.strip()):
            if spelling in exact:
                return spelling
        matches = alike.get(_loosely(cell), [])
        if len(matches) > 1:
            raise BadCell(f"could be {' or '.join(map(repr, matches))}. Spell it as one of them.")
        return matches[0] if matches else None

    return match
