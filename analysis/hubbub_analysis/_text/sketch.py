"""A text metric's tallies as one table of shares, in which each string adds to one cell a row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hubbub.core.metrics.text import (
    CELL_BITS,
    CELLS,
    MULTIPLIERS,
    NOTHING,
    STRIDE,
    TextMetric,
    nibbles_hashed,
    prefix_hashes,
)
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis.arrays import Floats
from hubbub_analysis.sample import Sample

Hashes = NDArray[np.uint64]
Cells = NDArray[np.intp]
_MAD_TO_DEVIATION = 1.4826


def mix_all(words: Hashes) -> Hashes:
    """Apply the SDK's `mix` hash to every word of an array."""
    words = words ^ words >> np.uint64(30)
    words *= np.uint64(MULTIPLIERS[0])
    words ^= words >> np.uint64(27)
    words *= np.uint64(MULTIPLIERS[1])
    words ^= words >> np.uint64(31)
    return words


def cells_of(hashes: Hashes, rows: NDArray[np.intp]) -> Cells:
    """Apply the SDK's `cell_of` to arrays of hashes and rows, which broadcast together."""
    salts = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(STRIDE)
    return (mix_all(hashes + salts) >> np.uint64(64 - CELL_BITS)).view(np.int64)


@lru_cache(maxsize=256)
def depths(length: int, spelling_rows: int, rows: int) -> NDArray[np.intp]:
    """Return how many nibbles each row hashes, for a string of `length` bytes."""
    return np.array([nibbles_hashed(row, length, spelling_rows) for row in range(rows)])


@lru_cache(maxsize=4096)
def _path(text: str, spelling_rows: int, rows: int) -> Cells:
    encoded = text.encode()
    hashes = np.array(prefix_hashes(encoded), dtype=np.uint64)
    return cells_of(hashes[depths(len(encoded), spelling_rows, rows)], np.arange(rows))


def paths(metric: TextMetric, texts: Sequence[str]) -> Cells:
    """Return [text, row]: the cell to which each row hashes each normalized string."""
    rows = metric.mechanism.rows
    cells = [_path(text, metric.spelling_rows, rows) for text in texts]
    return np.array(cells, dtype=np.intp).reshape(len(texts), rows)


class Sketch:
    """One group's strata, debiased apart and weighted by uploads. They share `max_length`."""

    def __init__(self, sample: Sample[TextMetric]) -> None:
        self.sample, self.metric = sample, sample.metric
        self.rows = self.metric.mechanism.rows
        # [stratum]
        self.uploads = sample.stack(lambda each: each.uploads)[:, 0]
        self.reports = sample.stack(lambda each: each.reports)[:, 0]
        self.held_rate, self.other_rate, sizes = sample.stack(
            lambda each: np.array([[each.noise.held, each.noise.other, each.noise.size]])
        ).T
        heard = self.uploads * (self.reports > 0)
        self.weights: Floats = heard / heard.sum()
        # [stratum, row, symbol] and [stratum, row]
        self.counts = sample.stack(lambda each: each.counts).reshape(-1, self.rows, CELLS + 1)
        self.row_reports: Floats = self.counts.sum(axis=2) / sizes[:, None]

        # Scaled by the reports that a row expects, since a row may have none.
        gap, expected = self.held_rate - self.other_rate, np.maximum(self.reports, 1) / self.rows
        jumps = self.weights / (gap * expected)
        surplus = self.counts[..., :CELLS] - (self.other_rate * self.row_reports.T).T[..., None]
        self.table: Floats = np.tensordot(jumps, surplus, 1)  # [row, cell]
        # A cell that holds a share s has a variance of about noise + jump * s.
        self.noise = float(jumps**2 @ (expected * self.other_rate * (1 - self.other_rate)))
        self.jump = float(jumps @ self.weights)

    def shares(self, reports: Floats, shares: Floats, other_rate: Floats) -> Shares:
        """Combine the strata's estimates of some strings. The arrays are [stratum, item]."""
        rates = np.array(np.broadcast_arrays(other_rate, self.held_rate[:, None]))
        coins = Shares.of_coins(self.sample.groups, self.uploads[:, None], reports, shares, rates)
        return replace(coins, devices=self.sample.devices(coins.uploads))

    def unrecorded(self) -> Shares:
        """Estimate the share that recorded nothing. Every row has a symbol for that."""
        observed = self.counts[..., NOTHING].sum(axis=1) / np.maximum(self.reports, 1)
        shares = (observed - self.other_rate) / (self.held_rate - self.other_rate)
        return self.shares(self.reports[:, None], shares[:, None], self.other_rate[:, None])


def level_and_variance(cells: Floats) -> tuple[Floats, Floats]:
    """Return the median and a robust variance along the last axis.

    The variance is (1.4826 * median absolute deviation)², which is right for normal noise and
    ignores the few cells that hold popular strings.
    """
    level = np.median(cells, axis=-1, keepdims=True)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(cells - level), axis=-1, keepdims=True)
    return level, deviation**2
