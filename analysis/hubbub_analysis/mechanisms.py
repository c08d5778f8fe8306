"""The server's model of each mechanism: how its reports are counted, and how noisy the counts are.

This is the only module of the package that tells the SDK's mechanisms apart. To add a mechanism,
subclass `MechanismModel` and list it in `_MODELS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hubbub.core.laplace import Laplace
from hubbub.core.metrics.text import RowAndSubset
from hubbub.core.secure.shared import Shared
from hubbub.core.subset import Subset
from hubbub.core.token import Token
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis.arrays import Counts, Reports
from hubbub_analysis.noise import LaplaceNoise, LocalNoise, Noise, SecureNoise, TokenNoise

T = TypeVar("T")
Hits = NDArray[np.intp]
_BITS_AT_ONCE = 1 << 24


class MechanismModel(ABC, Generic[T]):
    """What a server knows of one metric's mechanism. It knows nothing of the metric's type."""

    def __init__(self, mechanism: T) -> None:
        self.mechanism = mechanism

    @abstractmethod
    def tally_length(self) -> int:
        """Return the number of counts in a tally of these reports."""

    @abstractmethod
    def noise(self) -> Noise:
        """Return the model of the noise in those counts."""

    @abstractmethod
    def hits(self, reports: Reports) -> Hits:
        """Return [report, hit]: the positions in the tally to which each report adds 1."""

    def count(self, reports: Reports) -> Counts:
        """Return the tally of `reports`: how often each position is among their `hits`."""
        return np.bincount(self.hits(reports).ravel(), minlength=self.tally_length())


class _SubsetModel(MechanismModel[Subset]):
    def tally_length(self) -> int:
        return self.mechanism.symbols

    def noise(self) -> Noise:
        return LocalNoise(self.mechanism.symbols, self.mechanism.size, *rates(self.mechanism))

    def hits(self, reports: Reports) -> Hits:
        subset = self.mechanism
        if not subset.bitmap:
            return np.ascontiguousarray(reports).view(f">u{subset.width}").astype(np.intp)
        found = np.flatnonzero(self._bits(reports).view(bool))
        return np.asarray(found % subset.symbols).reshape(len(reports), subset.size)

    def count(self, reports: Reports) -> Counts:
        if not self.mechanism.bitmap:
            return super().count(reports)
        # Adding up the bits directly is faster than listing their positions first.
        counts = np.zeros(self.mechanism.symbols, dtype=np.int64)
        rows = max(1, _BITS_AT_ONCE // len(counts))
        for start in range(0, len(reports), rows):
            counts += self._bits(reports[start : start + rows]).sum(axis=0, dtype=np.uint32)
        return counts

    def _bits(self, reports: Reports) -> Reports:
        return np.unpackbits(reports, axis=1, count=self.mechanism.symbols, bitorder="little")


class _RowAndSubsetModel(MechanismModel[RowAndSubset]):
    """The tally holds each row's counts in turn. A report's first byte names its row."""

    def tally_length(self) -> int:
        return self.mechanism.rows * self.mechanism.subset.symbols

    def noise(self) -> Noise:
        return _SubsetModel(self.mechanism.subset).noise()

    def hits(self, reports: Reports) -> Hits:
        subset, rows = self.mechanism.subset, reports[:, :1].astype(np.intp)
        return rows * subset.symbols + _SubsetModel(subset).hits(reports[:, 1:])


class _LaplaceModel(MechanismModel[Laplace]):
    def tally_length(self) -> int:
        return self.mechanism.symbols

    def noise(self) -> Noise:
        return LaplaceNoise(self.mechanism.symbols, step_odds=self.mechanism.step_odds)

    def hits(self, reports: Reports) -> Hits:
        return reports.astype(np.intp)


class _TokenModel(MechanismModel[Token]):
    """The tally has a count for each symbol, and a last one for check-ins that say nothing."""

    def tally_length(self) -> int:
        return self.mechanism.symbols + 1

    def noise(self) -> Noise:
        token = self.mechanism
        return TokenNoise.of(token.symbols, token.ranks, token.odds[0] / token.odds[1])

    def hits(self, reports: Reports) -> Hits:
        place_values = 256 ** np.arange(self.mechanism.report_length)[::-1]
        return (reports.astype(np.intp) @ place_values)[:, None]


class _SharedModel(MechanismModel[Shared]):
    def tally_length(self) -> int:
        return self.mechanism.length

    def noise(self) -> Noise:
        # Each of the two servers adds its own Gaussian of scale sigma.
        return SecureNoise(self.mechanism.length, batch_variance=2 * self.mechanism.sigma**2)

    def hits(self, reports: Reports) -> Hits:
        raise TypeError("one server can't read a secure report; reveal its batch with the partner")


_MODELS: dict[type, Callable[[Any], MechanismModel[Any]]] = {
    Subset: _SubsetModel,
    RowAndSubset: _RowAndSubsetModel,
    Laplace: _LaplaceModel,
    Token: _TokenModel,
    Shared: _SharedModel,
}


def model_of(mechanism: object) -> MechanismModel[Any]:
    """Return the model of a sent metric's mechanism."""
    return _MODELS[type(mechanism)](mechanism)


def noise_of(mechanism: object) -> Noise:
    """Return the noise in the tallies of a sent metric's mechanism."""
    return model_of(mechanism).noise()
