"""Means over those who have a value: of a number in [0, 1], or of whether a condition holds.

Each report has a *value score* and a *count score*, whose expectations are the device's number and
1 if it has one, and 0 and 0 if it has none. The mean is the ratio of their sums. Under a true mean
m, value - m * count sums to 0 on average; the interval is the m for which the observed sum is not
rare. See Fieller, "Some problems in interval estimation", JRSS B (1954).
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hubbub_analysis._statistics.scores import ScoreNoise
from hubbub_analysis._statistics.tails import (
    SIDES,
    anchors,
    shrinkage_weight,
    solve_distance,
    tail_score,
)
from hubbub_analysis.arrays import Floats, Mask
from hubbub_analysis.sample import Sample, Strata

_SOMEBODY = 3  # standard errors, and
_STRAYS = 2  # stray reports, by which the count must clear zero
_TINY = 1e-30


class Ratios(NamedTuple):
    """Each is [group, figure]. The bounds are not clipped."""

    unbiased: Floats
    low: Floats
    high: Floats
    known: Mask  # false where it could be that nobody has a value


class _Terms:
    """What some strata add to the sum. `inputs`, [input, stratum, figure], are unbiased shares."""

    def __init__(
        self, strata: Strata[Any], scores: ScoreNoise, inputs: Floats, weight: Floats
    ) -> None:
        self.strata, self.scores, self.inputs, self.weight = strata, scores, inputs, weight
        at = np.arange(len(inputs))[:, None, None, None]
        self.counted = (at < scores.levels).astype(float)
        self.values = self.counted * at / (scores.levels - 1)
        self.value = (inputs * self.values[:, 0]).sum(axis=0)
        self.count = inputs[: scores.levels].sum(axis=0)
        self.reports = np.maximum(strata.reports, 1)
        self.each = weight / self.reports  # the weight of one report

    def stray_variance(self) -> Floats:
        """The variance of the count if no device has a value."""
        per_report = np.maximum(self.scores.noise[2, 0, -1], 0)
        added = self.strata.batches * self.scores.added[2]
        variance: Floats = self.each**2 * (self.strata.reports * per_report + added)
        return variance

    def moments(
        self, mean: Floats, moved: Floats, of_all: bool, up: Mask, devices: Floats
    ) -> Floats:
        """[order, side, stratum, figure]: the second to fourth moment of the sum, under `mean`.

        The inputs are taken as observed, with the part `moved` of them put at the far end of the
        range. That allows for rare large numbers that no report has shown. It is a part of those
        that have a value, or else `of_all`.
        """
        scores, unsampled = self.scores, self.strata.unsampled
        movable, mass = (np.ones(1), moved) if of_all else (self.counted, moved * self.count)
        inputs = self.inputs[:, None] * (1 - moved * movable)
        inputs[0] += mass * ~up
        inputs[scores.levels - 1] += mass * up

        noise, added = _at(scores.noise[:, :, :, None], mean), _at(scores.added, mean)
        moments = np.clip((noise * inputs).sum(axis=1), noise.min(axis=1), noise.max(axis=1))
        expected = self.values - mean * self.counted
        if unsampled.any():
            # A stratum of few reports fits its own mean too well to show its spread.
            trust = shrinkage_weight((0.25 + noise[0].max(axis=0)) / self.reports)
            trust = np.where(self.weight < 1, trust, 1)
            apart = expected - trust * np.clip((inputs * expected).sum(axis=0), -1, 1)
            squares = inputs * apart**2
            skew = (2 * np.minimum(unsampled, 1) - 1) * squares + 3 * inputs * noise[0]
            moments[0] += unsampled * np.clip(squares.sum(axis=0), 0, 0.25)
            moments[1] += unsampled * (skew * apart).sum(axis=0)
            moments[2] += unsampled * np.maximum((squares * apart**2).sum(axis=0), 0)
        if scores.spacing:
            rounding = np.maximum(1 - unsampled, 0) * self._rounding(moved)
            moments[0] += rounding
            moments[2] += rounding * scores.spacing**2
        moments *= self.strata.reports * self.each ** np.arange(2, 5)[:, None, None, None]
        moments[0] += self.each**2 * self.strata.batches * added
        if np.isfinite(devices).any():
            second, third, fourth = ((inputs * expected**power).sum(axis=0) for power in (2, 3, 4))
            second = np.clip(second, 0, 1)
            chance = second, np.clip(third, -second, second) / devices, fourth.clip(0) / devices**2
            moments += self.weight * np.array(chance) / devices
        return np.asarray(moments)

    def _rounding(self, moved: Floats) -> Floats:
        """The most variance that random rounding can have added, which tallies don't show.

        Numbers between two inputs that put shares a and b on them add at most ab / (a + b) times
        the spacing and the gap between those inputs, and never more than a quarter of a squared
        spacing each. If the truth is far from the estimate, rounding that happened to leave no
        trace may be the cause.
        """
        spacing, shares = self.scores.spacing, np.maximum(self.inputs[: self.scores.levels], 0)
        left, right = shares[:-1], shares[1:]
        pairs = (left * right / np.maximum(left + right, 1e-12)).sum(axis=0)
        recorded = np.minimum(shares.sum(axis=0), 1)
        between = pairs / (self.scores.levels - 1) + moved * recorded
        return np.asarray(spacing * np.minimum(between, spacing * recorded / 4))


def estimate_ratios(
    sample: Sample[Any], readings: Sequence[tuple[ScoreNoise, Floats]], critical: float
) -> Ratios:
    """Estimate each group's ratio of value to count, with bounds at the score `critical`.

    `readings` has, for each of the sample's strata, the noise of its scores and its inputs'
    unbiased shares. With w a stratum's share of the uploads, the estimate is sum(w * value) / sum(w
    * count).
    """
    groups = sample.groups
    uploads = groups.sum(sample.stack(lambda each: each.uploads))
    terms = [
        _Terms(each, scores, inputs, each.uploads * (each.reports > 0) / uploads[each.group])
        for each, (scores, inputs) in zip(sample.strata, readings, strict=True)
    ]
    term_of = {id(term.strata): term for term in terms}

    def stack(rows_of: Callable[[_Terms], Floats]) -> Floats:
        return sample.stack(lambda each: rows_of(term_of[id(each)]))

    value = groups.sum(stack(lambda term: term.weight * term.value))
    count = groups.sum(stack(lambda term: term.weight * term.count))
    stray = groups.sum(stack(_Terms.stray_variance))
    step = groups.reduce(np.maximum, stack(lambda term: term.each))
    known = count > _SOMEBODY * np.sqrt(stray) + _STRAYS * step * (stray > 1e-12 * step**2)
    unbiased = np.where(count > 0, value / np.maximum(count, _TINY), 0.5)
    unbiased = np.where(known, unbiased, np.clip(unbiased, 0, 1))
    count, estimate = np.where(known, count, 1), np.clip(unbiased, 0, 1)
    devices = sample.devices(uploads)
    usual = groups.sum(stack(lambda term: term.weight * term.each**2))

    def moments(mean: Floats) -> Floats:
        """Return the moments of the sum of the scores, if `mean` were the truth.

        The error could come from all strata alike, or mostly from those with few reports for their
        weight, which may also have missed who has a value. Both are worked out, and the one with
        more variance is used. See `Shares._paths`.
        """
        up = mean > estimate
        gone, left = np.abs(mean - estimate), np.abs(up - mean)

        def view(term: _Terms, by_few: bool) -> Floats:
            at, mass = term.strata.group, gone * count if by_few else gone
            moved = (mass / np.maximum(mass + left, 1e-12))[:, at]
            own = np.minimum(moved * term.each**2 / usual[at], 1) if by_few else moved
            return term.moments(mean[:, at], own, by_few, up[:, at], devices[at])

        total = groups.sum(stack(lambda term: view(term, False)))
        if groups.merges:
            few = groups.sum(stack(lambda term: view(term, True)))
            total = np.where(few[0] > total[0], few, total)
        return total

    std_error = np.sqrt(np.maximum(moments(estimate[None])[0, 0], _TINY)) / count
    start = anchors(unbiased, std_error)

    def score(distance: Floats) -> Floats:
        variance, third, fourth = moments(np.clip(start + SIDES * distance, 0, 1))
        variance = np.maximum(variance, _TINY)
        jump = np.sqrt(np.maximum(fourth / variance, 1e-4 * variance))
        return tail_score(distance * count, variance, -SIDES * third, jump)

    guess = 1.25 * critical * std_error + 1 / uploads
    low, high = start + SIDES * solve_distance(score, np.stack([guess, guess]), critical)
    # Uploads of a stratum that has no report yet could have any number.
    unreported = np.maximum(1 - groups.sum(stack(lambda term: term.weight)), 0)
    unreported = unreported / (unreported + count)
    low, high = low - unreported * np.maximum(low, 0), high + unreported * np.maximum(1 - high, 0)
    return Ratios(unbiased, np.where(known, low, 0), np.where(known, high, 1), known)


def _at(polynomial: Floats, x: Floats) -> Floats:
    value: Floats = polynomial[-1]
    for coefficient in polynomial[-2::-1]:
        value = value * x + coefficient
    return value
