"""Devices as values of variables: writing synthetic ones to a file, and encoding real ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import OTHER
from hubbub_analysis.arrays import Counts
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.variables import Variable
from hubbub_lab.devices import DevicePeriod
from hubbub_lab.events import write_events

Devices = Mapping[str, Counts]  # by variable, the position of each device's value


def write_devices(path: Path, variables: Sequence[Variable], batches: Iterable[Devices]) -> None:
    """Write devices to an events file, under ids that say that they are synthetic."""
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
    """Return the index of each real device's value, by variable. A value that the variable lacks
    counts as nothing recorded, or as -1 if the variable has no value for that.
    """
    return {variable.name: _positions(plan, variable, real) for variable in variables}


def _positions(plan: Plan, variable: Variable, real: Sequence[DevicePeriod]) -> Counts:
    metric = plan.metrics.get(variable.column)
    values: list[object]
    if metric is None:
        values = [each.segments.get(variable.column, OTHER) for each in real]
    else:
        kind = kind_of(metric)
        values = [kind.variable_value(metric, variable, it.held.get(metric.name)) for it in real]
    position = {value: at for at, value in enumerate(variable.values)}
    return np.array([position.get(value, position.get(None, -1)) for value in values], np.int64)
