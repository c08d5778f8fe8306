"""A table of combinations as a grid, and its conditional shares."""

from itertools import groupby
from typing import NamedTuple

from hubbub_analysis.figures import Conditional, Contrast
from hubbub_analysis.shapes import Table
from hubbub_dashboards import digits
from hubbub_dashboards._pages.differences import VERDICTS
from hubbub_dashboards.readings import Reading, condition, conditionals, value_label


class Grid(NamedTuple):
    """A joint metric laid out in rows and columns. The part with the fewest values goes across."""

    across: str
    columns: list[str]
    down: list[str]
    rows: list[tuple[list[str], list[Reading | None]]]


class ContrastRow(NamedTuple):
    """How the share under one condition differs from that under another, as in an A/B test."""

    title: str
    shown: digits.FigureText
    verdict: str


class ConditionalShares(NamedTuple):
    """One value of one part of a joint metric, and its share under each condition."""

    label: str
    readings: list[Reading]
    contrasts: list[ContrastRow]


def grid_of(table: Table, readings: list[Reading]) -> Grid:
    """Lay out a joint metric as a grid. `readings` has one for each of `table.items`, in order."""
    across = min(reversed(table.parts), key=lambda part: len(part.values))
    down = [part for part in table.parts if part is not across]
    rows: dict[tuple[str | None, ...], dict[str | None, Reading]] = {}
    for item, reading in zip(table.items, readings, strict=True):
        values = item.values or {}
        row = rows.setdefault(tuple(values[part.name] for part in down), {})
        row[values[across.name]] = reading
    return Grid(
        across.name,
        [value_label(across, value) for value in across.values],
        [part.name for part in down],
        [
            (list(map(value_label, down, key)), [row.get(value) for value in across.values])
            for key, row in rows.items()
        ],
    )


def outcomes_of(table: Table) -> list[ConditionalShares]:
    """Group a table's conditional shares by the value that they are a share of.

    Parts with few values come first, since a yes-or-no question is the most usual.
    """
    sizes = {part.name: (len(part.values), -at) for at, part in enumerate(table.parts)}
    places = {(part.name, it): at for part in table.parts for at, it in enumerate(part.values)}
    found = sorted(
        conditionals(table), key=lambda it: (sizes[it[0].part], places[it[0].part, it[0].value])
    )
    outcomes = []
    for (part, value), members in groupby(found, lambda it: (it[0].part, it[0].value)):
        pairs = list(members)
        readings = [reading for _, reading in pairs]
        contrasts = [_contrast(table, each, each.versus) for each, _ in pairs if each.versus]
        if value is not None or any(each.figure and each.is_seen for each in readings):
            outcomes.append(ConditionalShares(condition(table, {part: value}), readings, contrasts))
    return outcomes


def _contrast(table: Table, own: Conditional, versus: Contrast) -> ContrastRow:
    bounded = versus.difference, versus.low, versus.high
    shown = digits.difference(*bounded, is_share=True, is_real=versus.real)
    title = f"{condition(table, own.given)} against {condition(table, versus.given)}"
    real = "Really higher" if versus.difference > 0 else "Really lower"
    return ContrastRow(title, shown, VERDICTS.get(versus.verdict, real))
