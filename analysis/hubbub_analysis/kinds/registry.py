"""The types of metric, by their name in a schema."""

from typing import Any

from hubbub.core.metrics.base import Metric
from hubbub_analysis.kinds.base import Kind
from hubbub_analysis.kinds.choice import ChoiceKind
from hubbub_analysis.kinds.flag import FlagKind
from hubbub_analysis.kinds.histogram import HistogramKind
from hubbub_analysis.kinds.joint import JointKind
from hubbub_analysis.kinds.number import NumberKind
from hubbub_analysis.kinds.set import SetKind
from hubbub_analysis.kinds.text import TextKind
from hubbub_analysis.kinds.vector import VectorKind

KINDS: dict[str, Kind[Any, Any]] = {
    "set": SetKind(),
    "choice": ChoiceKind(),
    "flag": FlagKind(),
    "number": NumberKind(),
    "histogram": HistogramKind(),
    "text": TextKind(),
    "joint": JointKind(),
    "vector": VectorKind(),
}


def kind_of(metric: Metric) -> Kind[Any, Any]:
    """Return the server's side of a metric's type."""
    return KINDS[metric.type]
