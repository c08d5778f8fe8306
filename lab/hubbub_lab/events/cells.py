"""Turning a cell's text into the value that an app would record."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.flag import FlagMetric
from hubbub.core.metrics.numeric import NumericMetric
from hubbub_lab.events.problems import BadCell
from hubbub_lab.events.spellings import Spelling

Parser = Callable[[str], object]  # gives None for a cell that it does not understand
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


def _loosely(text: str) -> str:
    """The text without what a spreadsheet changes: case, spacing, zeros around a whole number.

    Fractions keep their zeros, since version 3.10 is not version 3.1.
    """
    text = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    whole = re.fullmatch(r"(-?)(\d+)(?:[.,]00?)?", text)
    return whole[1] + (whole[2].lstrip("0") or "0") if whole else text


def item_parser(items: Sequence[str]) -> Callable[[str], str | None]:
    exact = frozenset(items)
    alike: dict[str, list[str]] = {}
    for item in items:
        alike.setdefault(_loosely(item), []).append(item)

    def parse(cell: str) -> str | None:
        for spelling in (cell, cell.strip()):
            if spelling in exact:
                return spelling
        matches = alike.get(_loosely(cell), [])
        if len(matches) > 1:
            raise BadCell(f"could be {' or '.join(map(repr, matches))}. Spell it as one of them.")
        return matches[0] if matches else None

    return parse


def metric_parser(metric: Metric, numbers: Spelling) -> tuple[Parser, str]:
    """The parser of a metric's cells, and what a cell that it refuses is not."""
    if isinstance(metric, NumericMetric):
        return lambda cell: numbers.value(cell.strip()), "not a finite number"
    if isinstance(metric, FlagMetric):
        return lambda cell: _FLAGS.get(_loosely(cell)), "not true or false"
    if items := getattr(metric, "items", None):
        return item_parser(items), "not among its items"
    return str.strip, "not a value that it takes"
