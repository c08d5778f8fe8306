"""Turning a cell's text into the value that an app would record."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from hubbub.core.metrics.base import OTHER, Metric
from hubbub_lab._takes import Takes, takes
from hubbub_lab.events._json_lines import as_cell, decode
from hubbub_lab.events._problems import BadCell

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


class Content(NamedTuple):
    """What a cell holds."""

    value: Any  # a metric's held value or a segment's value; None for nothing
    unread: tuple[tuple[str, str], ...] = ()  # parts not taken as written, and what became of them


Reader = Callable[[str], Content]  # of a cell that is not empty
NumberReader = Callable[[str], float | None]


def segment_reader(values: Sequence[str]) -> Reader:
    match = _item_matcher(values)

    def read(cell: str) -> Content:
        if (value := match(cell)) is not None:
            return Content(value)
        return Content(OTHER, ((cell.strip(), f"not among its values, counted as {OTHER!r}"),))

    return read


def metric_reader(metric: Metric, number: NumberReader) -> Reader:
    """A cell is one record, or several in a JSON list."""
    taken = takes(metric)
    match = _item_matcher(getattr(metric, "items", ()))
    parsers: dict[Takes | None, tuple[Callable[[str], object], str]] = {
        Takes.ITEM: (match, "not among its items"),
        Takes.NUMBER: (number, "not a finite number"),
        Takes.BOOLEAN: (lambda cell: _FLAGS.get(_loosely(cell)), "not true or false"),
        Takes.TEXT: (str.strip, "not a value that it takes"),
        Takes.NUMBERS: (_vector, "not a list of as many finite numbers as its length"),
    }
    parse, fault = parsers[taken]

    def record(text: str, value: object) -> Content:
        with suppress(ValueError):
            if value is not None:
                return Content(metric.hold(value))
            if taken is Takes.ITEM:
                outcome = f"{fault}, counted as {OTHER!r}"
                return Content(metric.hold(text.strip()), ((text.strip(), outcome),))
        return Content(None, ((text.strip(), f"{fault}, left out"),))

    def read(cell: str) -> Content:
        members = None if taken is Takes.NUMBERS else _json_list(cell)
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
    """The text without what a spreadsheet changes: case, spacing, zeros around a whole number.

    Fractions keep their zeros, since version 3.10 is not version 3.1.
    """
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole = re.fullmatch(r"(-?)(\d+)(?:[.,]00?)?", text)
    return whole[1] + (whole[2].lstrip("0") or "0") if whole else text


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
