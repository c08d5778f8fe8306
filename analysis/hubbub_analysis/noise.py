"""The noise in a tally, as the estimators see it. It knows no type of metric.

Estimators use only the interface `Noise`, so they never ask which trust mode made a tally.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub.core.following import CHECK_INS
from hubbub.core.laplace import Laplace
from hubbub_analysis._statistics.scores import ScoreNoise, as_polynomial
from hubbub_analysis.arrays import Floats


def coin_cumulants(rates: Floats) -> Floats:
    """Return [order, holder, ...]: the second and third cumulant of one debiased yes-or-no report.

    `rates` has the probability p of a hit for a device that lacks the symbol, then for one that
    holds it. A Bernoulli variable has the cumulants p (1 - p) and p (1 - p) (1 - 2 p). Debiasing
    divides it by the gap between the rates, and so its k-th cumulant by the gap's k-th power.
    """
    gap = rates[1] - rates[0]
    second = rates * (1 - rates) / gap**2
    return np.array([second, second * (1 - 2 * rates) / gap])


class OutcomeCheck(NamedTuple):
    """How often each outcome was reported, beside what honest devices can report."""

    shares: Floats  # [stratum, outcome]: 0 is as rare as any input makes it, and 1 as common
    rates: Floats  # [least or most, 1, outcome]: those two probabilities


@dataclass(frozen=True)
class Noise(ABC):
    """A report adds 1 to the counts of `size` symbols, and each batch adds a Gaussian to all.

    In the methods, `counts` is [stratum, symbol], and `reports` and `batches` are [stratum, 1].
    """

    symbols: int
    size: int = 1
    held: float = 1.0  # the probability that a symbol is counted if the device holds it
    other: float = 0.0  # the same if the device does not hold it
    batch_variance: float = 0.0
    fold: int = 1  # how many symbols stand behind each count, where a joint answers for a part

    @abstractmethod
    def read_levels(
        self, counts: Floats, reports: Floats, levels: int
    ) -> tuple[ScoreNoise, Floats]:
        """Return what a mean needs from the tally of a number that has that many `levels`.

        That is the noise of a report's score, and [input, stratum, 1] each input's unbiased share.
        """

    @abstractmethod
    def outcome_checks(self, counts: Floats, reports: Floats) -> list[OutcomeCheck]:
        """Return the checks that can reveal forged reports in the tally of a number."""

    @property
    def gap(self) -> float:
        """How much likelier a symbol is to be counted if the device holds it."""
        return self.held - self.other

    def unbiased_shares(self, counts: Floats, reports: Floats) -> Floats:
        """Return the share of the reporting devices that hold each symbol, without bias.

        With a true share s, a count averages reports * (other + s * gap). Solving for s gives the
        estimator of randomized response (Warner, JASA 1965), in the general form of Wang, Blocki,
        Li and Jha, "Locally Differentially Private Protocols for Frequency Estimation" (2017).
        """
        observed = counts / np.maximum(reports, 1)
        return (observed - self.fold * self.other) / self.gap

    def added_variance(self, batches: Floats) -> Floats:
        """Return the variance that so many independent batches add to each count."""
        return batches * self.batch_variance * self.fold

    def chances(self) -> Floats:
        """Return [held symbol, reported symbol] probabilities, where a report is one symbol."""
        return np.where(np.eye(self.symbols, dtype=bool), self.held, self.other)

    def share_cumulants(self) -> Floats:
        """Return [order, holder]: the cumulants that a report adds to a count of holders.

        The orders are the second and the third. The holders are a device that lacks the symbol,
        then one that holds it.
        """
        if self.fold > 1:
            return self.contrast_cumulants(np.ones(1), np.zeros(1), 0)[:, 0, ::-2]
        return coin_cumulants(np.array([self.other, self.held]))

    def stratum_cumulants(self, counts: Floats, reports: Floats) -> Floats:
        """Return [order, holder, stratum or 1, 1]: the `share_cumulants` of each stratum."""
        return self.share_cumulants()[..., None, None]

    def contrast_cumulants(self, inside: Floats, outside: Floats, ratio: float) -> Floats:
        """Return [order, figure, held]: the cumulants that a report adds to a weighted sum.

        The sum gives the weight 1 - ratio to `inside` counts, -ratio to `outside` more, and 0 to
        the rest. `held` says in which of these three the device's one symbol lies.

        A report has the held symbol with probability `self.held`, and its other symbols are a
        sample without replacement. For k drawn from N, such a sample's sum has k (N - k) / (N - 1)
        times the population's variance, and (N - 2 k) / (N - 2) times that factor of its third
        moment. The law of total cumulance joins the two cases.
        """
        scores = np.array([1 - ratio, -ratio, 0])
        sizes = self.fold * np.stack([inside, outside], axis=-1)
        others = self.symbols - 1
        mean, squares, cubes = (
            ((sizes @ scores[:2] ** power)[:, None] - scores**power) / others for power in (1, 2, 3)
        )
        spread, skew = squares - mean**2, cubes - 3 * mean * squares + 2 * mean**3
        drawn = np.array([self.size - 1, self.size])
        seconds = drawn * (others - drawn) / max(others - 1, 1)
        thirds = seconds * (others - 2 * drawn) / max(others - 2, 1)
        either = np.array([self.held, 1 - self.held])
        apart, coin = scores - mean, self.held * (1 - self.held)
        second = either @ seconds * spread + coin * apart**2
        third = either @ thirds * skew + coin * apart * (
            3 * (seconds[0] - seconds[1]) * spread + (1 - 2 * self.held) * apart**2
        )
        return np.array([second / self.gap**2, third / self.gap**3])


@dataclass(frozen=True)
class LocalNoise(Noise):
    """Each device randomizes its own report, and the server counts the reports exactly."""

    def read_levels(
        self, counts: Floats, reports: Floats, levels: int
    ) -> tuple[ScoreNoise, Floats]:
        inputs = counts / np.maximum(reports, 1) @ outcome_scores(self)
        return _local_score_noise(self, levels), inputs.T[:, :, None]

    def outcome_checks(self, counts: Floats, reports: Floats) -> list[OutcomeCheck]:
        chances = self.chances()
        rates = np.array([chances.min(axis=0), chances.max(axis=0)])[:, None]
        shares = (counts / np.maximum(reports, 1) - rates[0]) / (rates[1] - rates[0])
        return [OutcomeCheck(shares, rates)]


@dataclass(frozen=True)
class LaplaceNoise(LocalNoise):
    """Each device moves its level by a discrete Laplace variable, so near outcomes are likelier."""

    step_odds: tuple[int, int] = (2, 1)

    def chances(self) -> Floats:
        rows = list(map(Laplace(self.symbols, self.step_odds).weights, range(self.symbols)))
        total = sum(rows[0])
        return np.array([[weight / total for weight in row] for row in rows])


@dataclass(frozen=True)
class TokenNoise(LocalNoise):
    """A device names at most one symbol in all of a period's check-ins. See the SDK's `Token`.

    Each check-in names each symbol falsely with probability `other`, which is 1 / Z. A device that
    holds a symbol names it with a further probability `gap`, which is (R - 1) / Z. The tally has
    one more count, for "nothing", so its counts add up to the number of check-ins. `reports` are
    the first check-ins, which is to say the devices that answered.
    """

    @classmethod
    def of(cls, symbols: int, ranks: int, odds: float) -> "TokenNoise":
        """Return the noise of a token over D `symbols`, with m `ranks` and `odds` R."""
        total_weight = ranks * odds + CHECK_INS * symbols
        return cls(symbols, held=odds / total_weight, other=1 / total_weight)

    def unbiased_shares(self, counts: Floats, reports: Floats) -> Floats:
        """Return (t - c / Z) Z / ((R - 1) n), for t tokens in the c check-ins of n devices."""
        true_tokens: Floats = counts - counts.sum(axis=1, keepdims=True) * self.other
        return true_tokens / (self.gap * np.maximum(reports, 1))

    def stratum_cumulants(self, counts: Floats, reports: Floats) -> Floats:
        """Treat every device as if it had made its stratum's mean number of check-ins.

        A device's false rate is in proportion to its own check-ins. A sum of yes-or-no variables
        has the most variance when their probabilities are equal, so this can only overstate it.
        """
        check_ins = counts.sum(axis=1, keepdims=True) / np.maximum(reports, 1)
        false_rate = np.clip(check_ins, 1, CHECK_INS) * self.other
        return coin_cumulants(np.array([false_rate, false_rate + self.gap]))


@dataclass(frozen=True)
class SecureNoise(Noise):
    """Reports are exact, and the two servers add a Gaussian to each batch's sums."""

    def read_levels(
        self, counts: Floats, reports: Floats, levels: int
    ) -> tuple[ScoreNoise, Floats]:
        """Read the sum of the levels and, without a default, of their distances from the top.

        Sums hide the spread, so it is taken to be the widest: every number at one end. With both
        sums, a and b, the score is a - m (a + b), whose variance is (1 - m)² + m² = 1 - 2m + 2m²
        times that of one sum.
        """
        top = levels - 1
        value, *rest = self.unbiased_shares(counts, reports).T[:, :, None] / top
        inputs = np.array([rest[0], value, 1 - value - rest[0]] if rest else [1 - value, value])
        added = np.array([1.0, -2, 2] if rest else [1.0, 0, 0]) * self.batch_variance / top**2
        exact = np.zeros((3, 3, len(inputs), 1, 1))
        return ScoreNoise(2, 1 / top, exact, added[:, None, None]), inputs

    def outcome_checks(self, counts: Floats, reports: Floats) -> list[OutcomeCheck]:
        return []  # each report has proved that it is in range


@lru_cache(maxsize=256)
def outcome_scores(noise: Noise) -> Floats:
    """Return [outcome, input]: what a report adds to the unbiased count of each input.

    The expected counts of outcomes are the counts of inputs times the matrix `noise.chances()`, so
    its inverse removes the bias.
    """
    return np.asarray(np.linalg.inv(noise.chances()), float)


@lru_cache(maxsize=256)
def _local_score_noise(noise: Noise, levels: int) -> ScoreNoise:
    chances, inverse = noise.chances(), outcome_scores(noise)

    def moments(mean: float) -> Floats:
        expected = np.zeros(noise.symbols)
        expected[:levels] = np.linspace(0, 1, levels) - mean
        errors = inverse @ expected - expected[:, None]
        sums = [(chances * errors**power).sum(axis=1) for power in (2, 3, 4)]
        return np.array(sums)[:, :, None, None]

    return ScoreNoise(levels, 1 / (levels - 1), as_polynomial(moments), np.zeros((3, 1, 1)))
