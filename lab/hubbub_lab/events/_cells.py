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
    match = _item_matcher(plan.segments[name])
    spellings = _AUTOMATIC[name] if name in plan.auto_segments else []

    def read(cell: str) -> Content:
        found = ((pattern.fullmatch(_loosely(cell)), value) for pattern, value in spellings)
        spelled = next((each.expand(value) for each, value in found if each), cell)
        if (value := match(spelled)) is not None:
            return Content(value)
        return Content(OTHER, ((cell.strip(), f"not among its values, counted as {OTHER!r}"),))

    return read


def metric_reader(metric: Metric, number: NumberReader) -> Reader:
    """A cell is one record, or several in a JSON list."""
    match = _item_matcher(metric.items)
    parsers: dict[str | None, tuple[Callable[[str], object], str]] = {
        "item": (match, "not among its items"),
        "items": (match, "not among its items"),
        "number": (number, "not a finite number"),
        "boolean": (lambda cell: _FLAGS.get(_loosely(cell)), "not true or false"),
        "text": (str.strip, "not a value that it takes"),
        "numbers": (_vector, "not a list of as many finite numbers as its length"),
    }
    parse, fault = parsers[metric.takes]

    def record(text: str, value: object) -> Content:
        with suppress(ValueError):
            if value is not None:
                return Content(metric.hold(value))
            if metric.other:
                outcome = f"{fault}, counted as {OTHER!r}"
                return Content(metric.hold(text.strip()), ((text.strip(), outcome),))
        return Content(None, ((text.strip(), f"{fault}, left out"),))

    def read(cell: str) -> Content:
        members = None if metric.takes == "numbers" else _json_list(cell)
        if members is None or match(cell) is not None:
            return record(cell, parse(cell))
        records = [record(text, parse(text)) for text in members if text.strip()]
        held = [each.value for each in records if each.value is not None]
        unread = tuple(part for each in records for part in each.unread)
        return Content(reduce(metric.merge, held) if held else None, unread)

    return read


def _json_list(cell: str) -> list[str] | None:
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(as_cell, decode(cell)))
    return None


def _vector(cell: str) -> list[float] | None:
    """A JSON list, or numbers with spaces between them, as numpy prints them."""
    with suppress(ValueError):
        return list(map(float, _json_list(cell) or cell.strip().strip("[]").split()))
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
