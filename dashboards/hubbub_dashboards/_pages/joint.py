"""A table of combinations as a grid, and its conditional shares."""

from itertools import groupby
from typing import NamedTuple

from hubbub_analysis.shapes import Table
from hubbub_dashboards.readings import Reading, condition, conditionals, value_label


class Grid(NamedTuple):
    """The part with the fewest values gives the columns, and the others the rows."""

    across: str
    columns: list[str]
    down: list[str]
    rows: list[tuple[list[str], list[Reading | None]]]


class Outcome(NamedTuple):
    """One part's value, and its share under each condition."""

    label: str
    readings: list[Reading]


def grid_of(table: Table, readings: list[Reading]) -> Grid:
    """`readings` are those of the table's items."""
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


def outcomes_of(table: Table) -> list[Outcome]:
    """Yes-or-no parts come first, as "who exports?" is the usual question."""
    sizes = {part.name: (len(part.values), -at) for at, part in enumerate(table.parts)}
    places = {(part.name, it): at for part in table.parts for at, it in enumerate(part.values)}
    found = sorted(
        conditionals(table), key=lambda it: (sizes[it[0].part], places[it[0].part, it[0].value])
    )
    outcomes = []
    for (part, value), members in groupby(found, lambda it: (it[0].part, it[0].value)):
        readings = [reading for _, reading in members]
        if value is not None or any(each.figure and each.is_seen for each in readings):
            outcomes.append(Outcome(condition(table, {part: value}), readings))
    return outcomes
