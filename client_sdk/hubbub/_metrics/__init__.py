"""The device's side of each type of metric, one to a file."""

from hubbub._metrics.base import Metric
from hubbub._metrics.choice import ChoiceMetric
from hubbub._metrics.flag import FlagMetric
from hubbub._metrics.histogram import HistogramMetric
from hubbub._metrics.number import NumberMetric
from hubbub._metrics.set import SetMetric
from hubbub._metrics.text import TextMetric

METRIC_TYPES: dict[str, type[Metric]] = {
    "set": SetMetric,
    "choice": ChoiceMetric,
    "flag": FlagMetric,
    "number": NumberMetric,
    "histogram": HistogramMetric,
    "text": TextMetric,
}
