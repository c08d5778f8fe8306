"""Numbers: their mean."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.number import MAX_LEVELS, NumberMetric, read_range
from hubbub.core.metrics.numeric import COMBINES
from hubbub_analysis._statistics.items import honesty_warnings
from hubbub_analysis._statistics.means import channel, estimate_mean, worst_variance
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.subsets import subset_table
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import (
    Asked,
    Counts,
    Design,
    Estimate,
    Figures,
    Forecast,
    Json,
    Kind,
    Part,
    Reports,
)

_MAX_LEVELS = 64
_LAPLACE_LEVELS = 33  # rounding to these adds under 5% to the jitter's variance at any epsilon
_STEP_PRECISION = 10**12
_EVEN_SPREAD = 1 / 12  # the variance of numbers spread evenly over [0, 1]


def decimal(number: float) -> str:
    """The shortest text that reads back as this float."""
    return repr(number + 0.0).removesuffix(".0")


def read_combining(fields: Fields) -> Json:
    keys = {"combine": fields.one_of("combine", COMBINES, default="last")}
    if "default" in fields:
        keys["default"] = decimal(fields.number("default"))
    return keys


@lru_cache(maxsize=256)
def _design_levels(odds: Fraction, dummies: int) -> Design:
    """More levels mean less rounding and more ways to lie. The worst number is in an outer gap."""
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


def _outcome_warnings(part: Part[NumberMetric]) -> list[str]:
    """No outcome can be rarer than its least likely input makes it, or commoner than its most."""
    chances = channel(part.metric).chances
    everyone = np.full((1, len(chances)), float(part.reports))
    rarest, commonest = chances.min(axis=0)[None], chances.max(axis=0)[None]
    return honesty_warnings(
        Shares(everyone, everyone, part.counts[None].astype(float), commonest, rarest)
    )


class NumberKind(Kind[NumberMetric]):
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

    def tally_length(self, metric: NumberMetric) -> int:
        return metric.mechanism.symbols

    def tally(self, metric: NumberMetric, reports: Reports) -> Counts:
        return np.bincount(reports[:, 0], minlength=metric.mechanism.symbols)

    def span(self, metric: NumberMetric) -> float:
        return metric.max - metric.min

    def withheld(self, metric: NumberMetric) -> Json:
        return {"mean": None}

    def estimate(self, parts: Sequence[Part[NumberMetric]], asked: Asked) -> Estimate:
        metric = parts[0].metric
        mean = estimate_mean(parts, asked.confidence)
        unit = np.array([mean.unbiased, mean.low, mean.high])
        value, low, high = np.interp(unit, (0, 1), (metric.min, metric.max)).tolist()
        found = (text for part in parts if part.reports for text in _outcome_warnings(part))
        warnings = list(dict.fromkeys(found))
        if not mean.known:
            warnings.append(
                "Too few devices are known to have recorded a value, so the mean could be "
                "anywhere in its range."
            )
        return Estimate({"mean": {"value": value, "low": low, "high": high}}, warnings)

    def figures(self, parts: Sequence[Part[NumberMetric]], asked: Asked) -> Figures:
        metric = parts[0].metric
        mean = estimate_mean(parts, asked.confidence)
        unit = np.array([[mean.unbiased], [mean.low], [mean.high]])
        return Figures(["mean"], *(metric.min + unit * (metric.max - metric.min)))

    def forecast(self, metric: NumberMetric, uploads: int, reports: float) -> Forecast:
        variance = worst_variance(metric) + _EVEN_SPREAD * (1 - reports / uploads)
        margin = min(critical_score(0.95) * math.sqrt(variance / reports), 1)
        notes: tuple[str, ...] = ()
        if metric.default is None:
            notes = ("That is if every device records it; if half do, the margin about doubles.",)
        return Forecast(margin * (metric.max - metric.min), is_share=False, notes=notes)

    def truth(self, metric: NumberMetric, held: Sequence[list[float] | None]) -> dict[str, float]:
        numbers = [number for value in held if (number := metric.number(value)) is not None]
        return {"mean": math.fsum(numbers) / len(numbers)} if numbers else {}
