"""The variables that stand for a metric or a segment, and their values in an events file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import OTHER, Metric
from hubbub.core.metrics.numeric import NumericMetric
from hubbub_analysis.arrays import Counts
from hubbub_analysis.shapes import AnyAnswer, Distribution, Mean, Ranking, Share
from hubbub_lab.devices import DevicePeriod
from hubbub_lab.events import write_events

Devices = Mapping[str, Counts]  # by variable, the position of each device's value
_LEVELS = 33  # the most that a number takes


class Variable(NamedTuple):
    """A segment, a metric, or one `item` of a set."""

    column: str
    values: Sequence[Any]  # as an answer names them; None is nothing recorded
    written: Sequence[object]  # for each value, what `record` would take
    item: str | None = None
    is_number: bool = False

    @property
    def name(self) -> str:
        return self.column if self.item is None else f"{self.column}:{self.item}"


def variables_of(metric: Metric, answer: AnyAnswer) -> list[Variable]:
    """A joint has none of its own. Nor has a vector, since its mean says too little of a device."""
    match answer:
        case Share():
            return [Variable(metric.name, ("true", "false"), (True, False))]
        case Ranking() if metric.takes == "items":
            return [
                Variable(metric.name, ("true", "false"), (item, None), item)
                for item in metric.items
            ]
        case Ranking():
            names = [item.name for item in answer.items] if answer.open_ended else metric.items
            return [Variable(metric.name, (*names, None), (*names, None))]
        case Distribution():
            values = metric.part_values(None)
            return [Variable(metric.name, values, (*_inside(answer.edges), None)[: len(values)])]
        case Mean():
            span = answer.max - answer.min
            steps = int(span) if float(span).is_integer() and span < _LEVELS else _LEVELS - 1
            levels = np.linspace(answer.min, answer.max, steps + 1).tolist()
            return [Variable(metric.name, levels, levels, is_number=True)]
    return []


def _inside(edges: Sequence[float]) -> list[float]:
    """The middle of each bucket. The first starts at 0 if it can, and the last is as wide as the
    one before it.
    """
    bounds = [min(edges[0], 0), *edges]
    bounds.append(edges[-1] + (bounds[-1] - bounds[-2] or 1))
    return [(low + high) / 2 for low, high in pairwise(bounds)]


def write_devices(path: Path, variables: Sequence[Variable], batches: Iterable[Devices]) -> None:
    """An events file in which every device's name says that it is synthetic."""
    columns = list(dict.fromkeys(variable.column for variable in variables))
    rows = (row for devices in batches for row in _rows(variables, devices))
    write_events(path, columns, zip((f"synthetic-{at}" for at in count(1)), rows, strict=False))


def _rows(variables: Sequence[Variable], devices: Devices) -> Iterator[dict[str, object]]:
    length = len(devices[variables[0].name])
    columns: dict[str, list[Any]] = {}
    for variable in variables:
        drawn = devices[variable.name]
        if variable.item is None:
            columns[variable.column] = np.array(variable.written, object)[drawn].tolist()
            continue
        if variable.column not in columns:
            columns[variable.column] = [set() for _ in range(length)]
        for at in np.flatnonzero(drawn == 0):
            columns[variable.column][at].add(variable.item)
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def encode(plan: Plan, variables: Sequence[Variable], real: Sequence[DevicePeriod]) -> Devices:
    """Real devices in the terms of synthetic ones. A value that a variable lacks is -1."""
    return {variable.name: _positions(plan, variable, real) for variable in variables}


def _positions(plan: Plan, variable: Variable, real: Sequence[DevicePeriod]) -> Counts:
    metric = plan.metrics.get(variable.column)
    held = [each.held.get(variable.column) for each in real]
    if isinstance(metric, NumericMetric) and variable.is_number:
        numbers = np.array([metric.number(value) for value in held], float)
        nearest = np.interp(numbers, variable.values, range(len(variable.values))).round()
        return np.array(np.nan_to_num(nearest, nan=-1), np.int64)
    if metric is None:
        held = [each.segments.get(variable.column, OTHER) for each in real]
    elif metric.items:
        held = [metric.part_value(value, variable.item) for value in held]
    position = {value: at for at, value in enumerate(variable.values)}
    return np.array([position.get(value, position.get(None, -1)) for value in held], np.int64)
