"""An answer's figures as a cell holds them: rounded, and without any exact count."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hubbub.core.metrics.base import Metric
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.shapes import Answer, Mean, Share, Vector
from hubbub_dashboards.readings import by_name, reading
from hubbub_dashboards.snapshot._cells import Estimate
from hubbub_dashboards.snapshot._jitter import SCALE, jittered

MOST_FIGURES = 1000  # in a cell
_STEPS = 1000  # to which a figure's whole range is rounded, at least
_SURE_CROWD = 5 * SCALE


class Rounding(NamedTuple):
    """Shares go to a tenth of a point, and other figures as finely."""

    places: int

    @classmethod
    def of(cls, metric: Metric) -> "Rounding":
        return cls(math.ceil(math.log10(_STEPS / kind_of(metric).span(metric)) - 1e-9))

    @property
    def step(self) -> float:
        return 10.0**-self.places

    def to(self, value: float, direction: Callable[[float], int] = round) -> float:
        return round(direction(round(value / self.step, 6)) * self.step, self.places)

    def bounded(self, value: float, low: float, high: float) -> tuple[float, float, float]:
        return self.to(value), self.to(low, math.floor), self.to(high, math.ceil)


def is_long(metric: Metric) -> bool:
    """Whether a cell holds only its largest figures. A sum of such cells would lean upwards."""
    kind = kind_of(metric)
    return kind.open_ended or len(kind.names(metric)) > MOST_FIGURES


def limits_of(answer: Answer) -> tuple[float, float]:
    """Between which any of its figures lies."""
    if isinstance(answer, Mean):
        return answer.min, answer.max
    return (-answer.clip, answer.clip) if isinstance(answer, Vector) else (0, 1)


def figures_of(answer: Answer, metric: Metric) -> Iterator[Estimate]:
    """`answer` is from a `resized` tally."""
    rounding, verdicts = Rounding.of(metric), {answer.uploads: True}
    # The true number of uploads may be a little below the jittered one, and its range wider.
    wider = 1 + SCALE / answer.uploads
    least, most = limits_of(answer)
    figures = [each for each in by_name(answer).values() if each.figure != "quantile"]
    for figure in figures[:MOST_FIGURES]:
        _, name, value, low, high, _, item, _ = figure
        if value is None or low is None or high is None:
            continue
        # Resizing hardly jitters the uploads of a small release, which an item of its own is of.
        if item and item.uploads not in verdicts:
            verdicts[item.uploads] = jittered(item.uploads) >= answer.min_crowd + _SURE_CROWD
        if item and not verdicts[item.uploads]:
            continue
        low, high = (value + wider * (end - value) for end in (low, high))
        estimate = Estimate(name, *rounding.bounded(value, max(low, least), min(high, most)))
        if item:
            estimate.unbiased = rounding.to(item.unbiased)
            estimate.std_error = rounding.to(wider * item.std_error, math.ceil)
        if item and not isinstance(answer, Share):
            label = reading(answer, figure).label
            estimate.label = label if label != name else None
        yield estimate
