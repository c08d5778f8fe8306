"""Which combination of two or three other metrics' answers does the device have?"""

from __future__ import annotations

import itertools
import math

from hubbub.core.alphabet import Alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics.base import Metric

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.subset import Subset

MAX_COMBINATIONS = 1000


class JointPart:
    """A metric, or one `item` of it, and the `values` that it can have."""

    def __init__(self, name: str, metrics: Mapping[str, Metric]) -> None:
        metric, colon, item = name.partition(":")
        if metric not in metrics:
            raise ValueError(f"there is no metric {metric!r}. Use one of: {', '.join(metrics)}.")
        self.name = name
        self.metric = metrics[metric]
        self.item = item if colon else None
        self.values = self.metric.part_values(self.item)


class JointMetric(Metric):
    """Nothing is recorded for it: its value is read from its parts, before any cap, and held as
    the item. The symbols are the combinations, with the last part changing fastest.
    """

    keys = ("of", "combinations")
    parts: tuple[JointPart, ...]
    mechanism: Subset

    def link(self, fields: Fields, metrics: Mapping[str, Metric]) -> None:
        self.parts = read_parts(fields, metrics, self.period)
        combinations = list(itertools.product(*(part.values for part in self.parts)))
        fields.integer("combinations", len(combinations), len(combinations))
        names = [part.name for part in self.parts]
        self.values = [dict(zip(names, combination)) for combination in combinations]
        self.items = tuple(" & ".join(map(_word, combination)) for combination in combinations)
        self.symbol_of = {item: symbol for symbol, item in enumerate(self.items)}
        self.alphabet = Alphabet(len(self.items))
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value: object) -> Any:
        parts = " and ".join(part.metric.name for part in self.parts)
        raise ValueError(f"metric {self.name!r} is read from {parts}; record those instead")

    def value_in(self, held: Mapping[str, Any]) -> str:
        if self.name in held:  # worked out already
            return str(held[self.name])
        values = (p.metric.part_value(held.get(p.metric.name), p.item) for p in self.parts)
        return " & ".join(map(_word, values))

    def symbols(self, held: str | None, below: Below) -> list[int]:
        return [self.symbol_of[self.value_in({}) if held is None else held]]

    def question(self) -> str:
        return "how these go together: " + ", ".join(part.name for part in self.parts)

    def meaning(self) -> dict[str, object]:
        # A combination's share would be of other devices if a part had other values.
        of = [[part.name, list(part.values), part.metric.meaning()] for part in self.parts]
        return {**super().meaning(), "of": of}


def read_parts(fields: Fields, metrics: Mapping[str, Metric], period: str) -> tuple[JointPart, ...]:
    """Return the parts that a joint's table names."""
    names = fields.items("of")
    if not 2 <= len(names) <= 3:
        raise fields.error("of", f"must name two or three parts, not {len(names)}.")
    try:
        parts = tuple(JointPart(name, metrics) for name in names)
    except ValueError as error:
        raise fields.error("of", str(error)) from None
    for part in parts:
        if part.metric.period != period:
            raise fields.error(
                "of",
                f"{part.metric.name!r} is sent each {part.metric.period}, and the joint each "
                f"{period}. Give the joint and its parts one period.",
            )
    combinations = math.prod(len(part.values) for part in parts)
    if combinations > MAX_COMBINATIONS:
        sizes = " x ".join(f"{len(part.values):,}" for part in parts)
        raise fields.error(
            "of",
            f"the parts make {sizes} = {combinations:,} combinations. Use fewer parts, items or "
            f"buckets, to keep it to {MAX_COMBINATIONS:,}.",
        )
    return parts


def _word(value: str | None) -> str:
    """Quoted where it could be mistaken, so that each combination has a name of its own."""
    if value is None:
        return "(none)"
    if value == "(none)" or "&" in value or '"' in value:
        return '"' + value.replace('"', '""') + '"'
    return value
