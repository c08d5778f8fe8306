"""Numbers: their mean."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from hubbub.core.fields import Fields, decimal
from hubbub.core.metrics.number import MAX_LEVELS, NumberMetric, read_range
from hubbub.core.metrics.numeric import COMBINES
from hubbub_analysis._statistics.means import estimate_mean, outcome_shares, worst_variance
from hubbub_analysis._statistics.subsets import subset_table
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Interval
from hubbub_analysis.kinds.base import (
    IF_ALL_RECORD,
    ComparedFigures,
    Design,
    Forecast,
    Json,
    Kind,
    Truth,
)
from hubbub_analysis.listing import warn_if_forged
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Mean
from hubbub_analysis.value_formats import NUMBER
from hubbub_analysis.variables import Variable

_MOST_STEPS = 32  # between the levels of a synthetic number
FAR = 1e18  # past any range or bucket
_MAX_LEVELS = 64
_LAPLACE_LEVELS = 33  # rounding to these adds under 5% to the jitter's variance at any epsilon
_STEP_PRECISION = 10**12
_EVEN_SPREAD = 1 / 12  # the variance of numbers spread evenly over [0, 1]


def read_combining(fields: Fields) -> Json:
    """Return the lock's `combine` and `default`, for a number or a histogram."""
    keys = {"combine": fields.one_of("combine", COMBINES, default="last")}
    if "default" in fields:
        keys["default"] = decimal(fields.number("default"))
    return keys


@lru_cache(maxsize=256)
def _design_levels(odds: Fraction, dummies: int) -> Design:
    """Choose the number of levels that has the least variance at the worst input.

    More levels mean less rounding, but more false levels for randomized response to report. The
    worst input lies between the two outermost levels. `dummies` is 1 if there is a symbol for no
    value.
    """
    levels = np.arange(2, _MAX_LEVELS + 1)[:, None]
    spacing, along = 1 / (levels - 1), np.linspace(0, 1, 33)
    other_rate = 1 / (float(odds) + levels + dummies - 1)
    gap = float(odds - 1) * other_rate
    number, rounding = 0.5 - along * spacing, along * (1 - along) * spacing**2
    squares = levels * (levels + 1) * spacing / 12  # of all the levels, from the middle
    variance = other_rate * squares / gap**2 + (number**2 + rounding) / gap - number**2
    worst = variance.max(axis=1)
    best = int(np.argmax(worst <= worst.min() * (1 + 1e-6)))
    keys = {"levels": best + 2, "mechanism": subset_table(1, 1, odds)}
    return Design(keys, float(worst[best]), _EVEN_SPREAD)


@lru_cache(maxsize=256)
def _design_laplace(odds: Fraction) -> Design:
    steps = _LAPLACE_LEVELS - 1
    # Down from just above the root, so that the exact test and not a float picks the numerator.
    near = int(float(odds) ** (1 / steps) * _STEP_PRECISION) + 2
    while Fraction(near, _STEP_PRECISION) ** steps > odds:
        near -= 1
    mechanism = {"name": "laplace", "step_odds": f"{near}/{_STEP_PRECISION}"}
    keys = {"levels": _LAPLACE_LEVELS, "mechanism": mechanism}
    return Design(keys, 2 / math.log(odds) ** 2, _EVEN_SPREAD)


class NumberKind(Kind[NumberMetric, Mean]):
    title = "Average"
    value_format = NUMBER
    schema_keys = ("min", "max", "combine", "default", "mechanism")
    shared_keys: ClassVar[Json] = {"levels": MAX_LEVELS}

    def read(self, fields: Fields) -> Json:
        low, high = read_range(fields)
        keys: Json = {"min": decimal(low), "max": decimal(high), **read_combining(fields)}
        if "mechanism" in fields:
            keys["mechanism"] = fields.one_of("mechanism", ("laplace",))
            if "default" not in fields:
                raise fields.error("mechanism", "needs a default. Add one, or remove this key.")
        return keys

    def design(self, keys: Json, odds: Fraction) -> Design:
        if "mechanism" in keys:
            return _design_laplace(odds)
        return _design_levels(odds, int("default" not in keys))

    def forecast(self, metric: NumberMetric, uploads: int, reports: float) -> Forecast:
        variance = worst_variance(metric) + _EVEN_SPREAD * (1 - reports / uploads)
        margin = min(critical_score(0.95) * math.sqrt(variance / reports), 1)
        notes = (IF_ALL_RECORD,) if metric.default is None else ()
        return Forecast(margin * self.span(metric), is_share=False, notes=notes)

    def span(self, metric: NumberMetric) -> float:
        return metric.max - metric.min

    def shape(self, metric: NumberMetric) -> Callable[..., Mean]:
        return partial(Mean, min=metric.min, max=metric.max, default=metric.default)

    def estimate(self, sample: Sample[NumberMetric], answers: Sequence[Mean]) -> None:
        for each in sample.strata:
            for shares in outcome_shares(each):
                warn_if_forged([answers[at] for at in each.group], shares)
        mean = estimate_mean(sample, critical_score(sample.confidence))
        numbers = np.interp(np.hstack(mean[:3]), (0, 1), (sample.metric.min, sample.metric.max))
        for answer, row, known in zip(answers, numbers.tolist(), mean.known[:, 0], strict=True):
            answer.mean = Interval(*row)
            if not known:
                answer.reason = "nobody_recorded"
                answer.warnings.append(
                    "Too few devices are known to have recorded a value, so the mean could be "
                    "anywhere in its range."
                )

    def compared(self, sample: Sample[NumberMetric]) -> list[ComparedFigures]:
        low, span = sample.metric.min, self.span(sample.metric)

        def at(critical: float) -> Floats:
            return np.vstack([low + span * each for each in estimate_mean(sample, critical)[:3]])

        return [ComparedFigures(["mean"], at(1.0)[0], lambda critical: at(critical)[1:], span)]

    def true_figures(self, metric: NumberMetric, held: Iterable[list[float] | None]) -> Truth:
        numbers = np.fromiter((n for n in map(metric.number, held) if n is not None), float)
        return {("mean", "mean"): math.fsum(numbers) / len(numbers)} if numbers.size else {}

    def variables(self, metric: NumberMetric, answer: Mean) -> list[Variable]:
        """Return evenly spaced levels: steps of 1 if the range is short, and otherwise 32 steps."""
        span = answer.max - answer.min
        steps = int(span) if float(span).is_integer() and span <= _MOST_STEPS else _MOST_STEPS
        levels = np.linspace(answer.min, answer.max, steps + 1).tolist()
        return [Variable(metric.name, levels, levels, is_number=True)]

    def variable_value(self, metric: NumberMetric, variable: Variable, held: Any) -> object:
        """Return the level that is nearest to the device's number."""
        number, levels = metric.number(held), variable.values
        if number is None:
            return None
        return levels[round(float(np.interp(number, levels, range(len(levels)))))]

    def probes(self, metric: NumberMetric) -> tuple[object, object, object]:
        return metric.max, metric.min, FAR

    def example(self, metric: NumberMetric) -> object:
        return (metric.min + metric.max) / 2
