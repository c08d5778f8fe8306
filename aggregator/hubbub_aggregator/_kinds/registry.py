"""The types of metric, by their name in a schema."""

from typing import Any

from hubbub_aggregator._kinds.base import Kind
from hubbub_aggregator._kinds.choice import ChoiceKind
from hubbub_aggregator._kinds.flag import FlagKind
from hubbub_aggregator._kinds.histogram import HistogramKind
from hubbub_aggregator._kinds.number import NumberKind
from hubbub_aggregator._kinds.set import SetKind
from hubbub_aggregator._kinds.text import TextKind

KINDS: dict[str, Kind[Any]] = {
    "set": SetKind(),
    "choice": ChoiceKind(),
    "flag": FlagKind(),
    "number": NumberKind(),
    "histogram": HistogramKind(),
    "text": TextKind(),
}
