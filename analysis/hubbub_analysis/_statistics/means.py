"""The mean of a number, and its interval. Here the range is always [0, 1].

Each outcome of the mechanism has a *value score* and a *count score*, whose expectations are the
device's number and 1 if it has one, and 0 and 0 if it has none. The mean is the ratio of their
sums. Under a true mean m, value - m * count sums to 0 on average; the interval is the m for which
the observed sum is not rare, which is Fieller's. With a default every count score is 1.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub.core.laplace import Laplace
from hubbub.core.metrics.number import NumberMetric
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._statistics.tails import SIDES, anchors, critical_score, reach, tail_score
from hubbub_analysis.kinds.base import Floats, Part


class Channel(NamedTuple):
    """A mechanism as a matrix. The inputs are the levels, then perhaps "nothing recorded"."""

    chances: Floats  # [input, outcome]
    inverse: Floats
    values: Floats  # each input's number
    counts: Floats  # 1 for each level
    value_scores: Floats  # by outcome
    count_scores: Floats
    spacing: float


class Mean(NamedTuple):
    unbiased: float
    low: float
    high: float
    std_error: float
    known: bool  # false where too few have a value to bound the ratio


@lru_cache(maxsize=256)
def channel(metric: NumberMetric) -> Channel:
    mechanism = metric.mechanism
    if isinstance(mechanism, Laplace):
        rows = [mechanism.weights(level) for level in range(metric.levels)]
        total = sum(rows[0])
        chances = np.array([[weight / total for weight in row] for row in rows])
    else:
        held, other = rates(mechanism)
        chances = np.where(np.eye(mechanism.symbols, dtype=bool), held, other)
    counts = (np.arange(mechanism.symbols) < metric.levels).astype(float)
    values = counts * np.arange(mechanism.symbols) / (metric.levels - 1)
    inverse = np.linalg.inv(chances)
    spacing = 1 / (metric.levels - 1)
    return Channel(chances, inverse, values, counts, inverse @ values, inverse @ counts, spacing)


def worst_variance(metric: NumberMetric) -> float:
    """n times the variance of the mean at the worst input, when every device has a value."""
    own = channel(metric)
    squares = own.chances @ (own.value_scores - 0.5 * own.count_scores) ** 2
    numbers = np.linspace(0, 1, 32 * (metric.levels - 1) + 1)
    levels = slice(metric.levels)
    return float(
        (np.interp(numbers, own.values[levels], squares[levels]) - (numbers - 0.5) ** 2).max()
    )


class _Heard:
    """One plan's reports. `inputs` are the unbiased shares of the mechanism's inputs."""

    def __init__(self, part: Part[NumberMetric], weight: float) -> None:
        self.channel = channel(part.metric)
        self.levels = part.metric.levels
        self.weight = weight
        self.reports = part.reports
        self.sampled = part.reports / part.uploads
        self.inputs = part.counts / part.reports @ self.channel.inverse
        self.value = weight * float(self.inputs @ self.channel.values)
        self.count = weight * float(self.inputs @ self.channel.counts)

    def count_variance(self) -> float:
        own = self.channel
        recorded = float(np.clip(self.count / self.weight, 0, 1))
        noise = own.chances @ own.count_scores**2 - own.counts
        per_report = (
            recorded * noise[0]
            + (1 - recorded) * noise[-1]
            + recorded * (1 - recorded) * (1 - self.sampled)
        )
        return self.weight**2 * max(float(per_report), 0) / self.reports

    def rounding(self, moved: float) -> float:
        """The most variance that random rounding can have added, which tallies don't show.

        Numbers between two levels that put shares a and b on them add at most ab / (a + b)
        squared spacings, and never more than a quarter of their own share. If the truth is
        `moved` from the estimate, rounding that happened to leave no trace may be the cause.
        """
        spacing = self.channel.spacing
        shares = np.maximum(self.inputs[: self.levels], 0)
        left, right = shares[:-1], shares[1:]
        pairs = float((left * right / np.maximum(left + right, 1e-12)).sum())
        recorded = min(float(shares.sum()), 1)
        return min(spacing**2 * pairs + spacing * moved * recorded, spacing**2 * recorded / 4)

    def moments(self, mean: float, estimate: float) -> Floats:
        """What this plan adds to the second, third and fourth moment of the sum, under `mean`.

        The inputs are taken as observed, with just enough of them moved to the far end of the
        range to give that mean. That allows for rare large numbers that no report has shown.
        """
        own = self.channel
        end = self.levels - 1 if mean > estimate else 0
        moved = abs(mean - estimate) / max(abs(own.values[end] - estimate), 1e-12)
        inputs = self.inputs * (1 - moved * own.counts)
        inputs[end] += moved * float(self.inputs @ own.counts)

        expected = own.values - mean * own.counts
        errors = (own.value_scores - mean * own.count_scores) - expected[:, None]
        squares = own.chances * errors**2
        noise = np.array([squares, squares * errors, squares * errors**2]).sum(axis=2)
        moments = np.clip(noise @ inputs, noise.min(axis=1), noise.max(axis=1))

        rounding = self.sampled * self.rounding(abs(mean - estimate))
        apart = expected - np.clip(inputs @ expected, -1, 1)
        spread = float(np.clip(inputs @ apart**2, 0, 0.25))
        skew = (1 - 2 * self.sampled) * (inputs @ apart**3) + 3 * (inputs @ (apart * noise[0]))
        moments += (1 - self.sampled) * np.array([spread, skew, max(inputs @ apart**4, 0)])
        moments += np.array([rounding, 0, rounding * own.spacing**2])
        scaled: Floats = moments * self.reports * (self.weight / self.reports) ** np.arange(2, 5)
        return scaled


def estimate_mean(parts: Sequence[Part[NumberMetric]], confidence: float) -> Mean:
    """The mean, with bounds that are not clipped to the range."""
    critical = critical_score(confidence)
    uploads = sum(part.uploads for part in parts)
    heard = [_Heard(part, part.uploads / uploads) for part in parts if part.reports]
    value, count = sum(each.value for each in heard), sum(each.count for each in heard)
    if count <= max(critical * np.sqrt(sum(each.count_variance() for each in heard)), 1e-12):
        return Mean(float(np.clip(value / count, 0, 1)) if count > 0 else 0.5, 0, 1, np.inf, False)
    unbiased = value / count
    estimate = float(np.clip(unbiased, 0, 1))

    def moments(mean: float) -> Floats:
        total: Floats = np.sum([each.moments(mean, estimate) for each in heard], axis=0)
        return np.maximum(total, [1e-30, -np.inf, 1e-50])

    std_error = np.sqrt(moments(estimate)[:1]) / count
    start = anchors(np.array([unbiased]), std_error)

    def score(distance: Floats) -> Floats:
        means = np.clip(start + SIDES * distance, 0, 1).ravel()
        variance, third, fourth = np.array([moments(mean) for mean in means]).T[:, :, None]
        return tail_score(distance * count, variance, -SIDES * third, np.sqrt(fourth / variance))

    guess = np.full((2, 1), 1.25 * critical * std_error[0] + 1 / uploads)
    low, high = (start + SIDES * reach(score, guess, critical)).ravel().tolist()
    # Uploads of a plan that has no report yet could have any number.
    unheard = max(1 - sum(each.weight for each in heard), 0)
    unheard /= unheard + count
    low, high = low - unheard * max(low, 0), high + unheard * max(1 - high, 0)
    return Mean(unbiased, low, high, float(std_error[0]), True)
