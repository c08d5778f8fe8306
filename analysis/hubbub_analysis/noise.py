"""How a trust mode turns the symbols that devices hold into counts. It knows no type of metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hubbub.core.laplace import Laplace
from hubbub.core.subset import Subset
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis.arrays import Floats


def coin_cumulants(rates: Floats) -> Floats:
    """[order, holder, ...]: see `Noise.share_cumulants`. `rates` are the chances of a hit."""
    gap = rates[1] - rates[0]
    second = rates * (1 - rates) / gap**2
    return np.array([second, second * (1 - 2 * rates) / gap])


@dataclass(frozen=True)
class Noise:
    """A report adds 1 to the counts of `size` symbols, and each batch adds a Gaussian to all."""

    symbols: int
    size: int = 1
    held: float = 1.0  # the chance that a symbol is counted if the device holds it
    other: float = 0.0  # and if it does not
    batch_variance: float = 0.0
    fold: int = 1  # how many symbols stand behind each count, where a joint answers for a part

    @property
    def gap(self) -> float:
        return self.held - self.other

    def chances(self) -> Floats:
        """[held symbol, reported symbol], where a report is one symbol."""
        return np.where(np.eye(self.symbols, dtype=bool), self.held, self.other)

    def share_cumulants(self) -> Floats:
        """[order, holder]: the second and third cumulant that one report adds to an estimated
        number of holders, if its device is not one and if it is.
        """
        if self.fold > 1:
            return self.contrast_cumulants(np.ones(1), np.zeros(1), 0)[:, 0, ::-2]
        return coin_cumulants(np.array([self.other, self.held]))

    def contrast_cumulants(self, inside: Floats, outside: Floats, ratio: float) -> Floats:
        """[order, figure, held]: the same for a sum that scores 1 - ratio for each of `inside`
        counts, -ratio for each of `outside` more and 0 for the rest, by which of the three a device
        holds. Devices hold one symbol each.

        A report has the held symbol with chance `held`, and for the rest is a sample without
        replacement of the other symbols.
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
class _Jitter(Noise):
    step_odds: tuple[int, int] = (2, 1)

    def chances(self) -> Floats:
        rows = list(map(Laplace(self.symbols, self.step_odds).weights, range(self.symbols)))
        total = sum(rows[0])
        return np.array([[weight / total for weight in row] for row in rows])


def noise_of(mechanism: object) -> Noise:
    inner: Any = getattr(mechanism, "subset", mechanism)  # a report may name a row first
    if isinstance(inner, Subset):
        return Noise(inner.symbols, inner.size, *rates(inner))
    if isinstance(inner, Laplace):
        return _Jitter(inner.symbols, step_odds=inner.step_odds)
    return Noise(inner.length, batch_variance=2 * inner.sigma**2)  # each server adds its own
