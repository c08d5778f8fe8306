"""An answer's figures as a summary holds them: rounded, and without any exact count."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hubbub.core.metrics.base import Metric
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.shapes import Answer, Mean, Share, Vector
from hubbub_dashboards.readings import by_name, reading
from hubbub_dashboards.snapshot._jitter import SCALE, jittered
from hubbub_dashboards.snapshot._summaries import Estimate

MOST_FIGURES = 1000  # in a summary
_STEPS = 1000  # a figure's whole range is divided into at least this many steps when rounding
_CROWD_MARGIN = 5 * SCALE
_DERIVED = ("quantile", "conditional")  # these can't be added up over summaries


class Rounding(NamedTuple):
    """How finely a metric's figures are published: shares to 0.1 points, and others alike."""

    places: int

    @classmethod
    def of(cls, metric: Metric) -> "Rounding":
        """Choose the decimal places that divide the metric's range into at least 1,000 steps."""
        return cls(math.ceil(math.log10(_STEPS / kind_of(metric).span(metric)) - 1e-9))

    @property
    def step(self) -> float:
        return 10.0**-self.places

    def to(self, value: float, direction: Callable[[float], int] = round) -> float:
        """Round `value` to a step: the nearest, or with `math.floor` or `math.ceil` down or up."""
        return round(direction(round(value / self.step, 6)) * self.step, self.places)

    def bounded(self, value: float, low: float, high: float) -> tuple[float, float, float]:
        """Round a value to the nearest step, and its interval outwards."""
        return self.to(value), self.to(low, math.floor), self.to(high, math.ceil)


def is_long(metric: Metric) -> bool:
    """Return whether the metric can have more figures than a summary holds.

    A summary then keeps only the largest. Such summaries must not be added up: an item is kept more
    often when its noise is positive, so the sum would be too high.
    """
    kind = kind_of(metric)
    return kind.open_ended or len(kind.names(metric)) > MOST_FIGURES


def limits_of(answer: Answer) -> tuple[float, float]:
    """Return the least and the greatest value that any figure of this answer can take."""
    if isinstance(answer, Mean):
        return answer.min, answer.max
    return (-answer.clip, answer.clip) if isinstance(answer, Vector) else (0, 1)


def figures_of(answer: Answer, metric: Metric) -> Iterator[Estimate]:
    """Yield the answer's figures as they are published: rounded, and without exact counts.

    `answer` must be estimated from a tally that `resized` has scaled to a jittered count.
    """
    rounding, is_enough = Rounding.of(metric), {answer.uploads: True}
    # The true number of uploads may be a little below the jittered one, and its range wider.
    wider = 1 + SCALE / answer.uploads
    least, most = limits_of(answer)
    figures = [each for each in by_name(answer).values() if each.figure not in _DERIVED]
    for figure in figures[:MOST_FIGURES]:
        _, name, value, low, high, _, item, *_ = figure
        if value is None or low is None or high is None:
            continue
        # An item that only a small release lists rests on that release's uploads alone. Resizing
        # shares the jitter among releases by size, so that count is nearly exact. Publish the item
        # only if the count, with jitter of its own, is well above the minimum.
        if item and item.uploads not in is_enough:
            is_enough[item.uploads] = jittered(item.uploads) >= answer.min_crowd + _CROWD_MARGIN
        if item and not is_enough[item.uploads]:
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
