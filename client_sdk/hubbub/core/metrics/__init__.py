"""The device's side of each type of metric, one to a file."""

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub.core.metrics.flag import FlagMetric
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub.core.metrics.joint import JointMetric
from hubbub.core.metrics.number import NumberMetric
from hubbub.core.metrics.set import SetMetric
from hubbub.core.metrics.text import TextMetric
from hubbub.core.metrics.vector import VectorMetric

METRIC_TYPES: dict[str, type[Metric]] = {
    "set": SetMetric,
    "choice": ChoiceMetric,
    "flag": FlagMetric,
    "number": NumberMetric,
    "histogram": HistogramMetric,
    "text": TextMetric,
    "joint": JointMetric,
    "vector": VectorMetric,
}
