"""Unbiased shares, and their intervals, from counts of reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hubbub_analysis._statistics.tails import SIDES, anchors, reach, tail_score
from hubbub_analysis.kinds.base import Floats

# How far one plan's share is expected to lie from the pooled one, as a variance. It only decides
# when a plan has enough reports to have its noise judged at its own share.
_BETWEEN_PLANS = 0.05


@dataclass(frozen=True)
class Shares:
    """Several items' counts under several plans. Every array is [plan, item].

    A plan's own estimate is (hits / reports - other_rate) / (held_rate - other_rate), and an
    item's estimate is the mean of those, weighted by uploads. Each item needs one report at least.
    """

    plan_uploads: Floats  # 0 where the plan does not list the item
    plan_reports: Floats  # likewise
    hits: Floats  # the reports that hold the item
    held_rate: Floats
    other_rate: Floats

    def take(self, items: NDArray[np.intp] | list[int]) -> "Shares":
        arrays = (self.plan_uploads, self.plan_reports, self.hits, self.held_rate, self.other_rate)
        return Shares(*(array[:, items] for array in arrays))

    @cached_property
    def uploads(self) -> Floats:
        return np.asarray(self.plan_uploads.sum(axis=0))

    @cached_property
    def _weights(self) -> Floats:
        heard = np.where(self.plan_reports > 0, self.plan_uploads, 0.0)
        weights: Floats = heard / heard.sum(axis=0)
        return weights

    @cached_property
    def _jumps(self) -> Floats:
        """How far one more hit under a plan moves the estimate."""
        gap = self.held_rate - self.other_rate
        return self._weights / (np.maximum(self.plan_reports, 1) * gap)

    @cached_property
    def _plan_shares(self) -> Floats:
        observed = self.hits / np.maximum(self.plan_reports, 1)
        return (observed - self.other_rate) / (self.held_rate - self.other_rate)

    @cached_property
    def unbiased(self) -> Floats:
        return np.asarray((self._weights * self._plan_shares).sum(axis=0))

    @cached_property
    def _plan_offsets(self) -> Floats:
        """How far each plan's true share seems to lie from the pooled share."""
        noisiest = 0.25 / np.maximum(self.plan_reports, 1) / (self.held_rate - self.other_rate) ** 2
        trust = _BETWEEN_PLANS / (_BETWEEN_PLANS + noisiest)
        return trust * (np.clip(self._plan_shares, 0, 1) - np.clip(self.unbiased, 0, 1))

    @cached_property
    def _terms(self) -> tuple[Floats, ...]:
        """The coefficients of `_cumulants`, which is called many times."""
        held, other = self.held_rate, self.other_rate
        gap, held_noise, other_noise = held - other, held * (1 - held), other * (1 - other)
        sampled = self.plan_reports / np.maximum(self.plan_uploads, 1)
        unsampled = (self.plan_uploads - self.plan_reports) / np.maximum(self.plan_uploads - 1, 1)
        second = self.plan_reports * self._jumps**2
        third = second * self._jumps
        return (
            second * other_noise,
            second * (held_noise - other_noise),
            second * unsampled * gap**2,
            third * other_noise * (1 - 2 * other),
            third * (held_noise * (1 - 2 * held) - other_noise * (1 - 2 * other)),
            third * unsampled * 3 * gap * (held_noise - other_noise),
            third * unsampled * (1 - 2 * sampled) * gap**3,
        )

    def _cumulants(self, share: Floats) -> tuple[Floats, Floats]:
        """The variance and third cumulant of the estimate if `share`, [..., item], were true.

        The uploads are the population. So each report adds a coin's noise, at the held or the
        other rate, and where only some uploads carried the metric, the number of holders among
        those is hypergeometric.
        """
        base, slope, sampling, base3, slope3, cross3, sampling3 = self._terms
        own = np.clip(share[..., None, :] + self._plan_offsets, 0, 1)
        mixed = own * (1 - own)
        variance = base + slope * own + sampling * mixed
        third = base3 + slope3 * own + mixed * (cross3 + sampling3 * (1 - 2 * own))
        return variance.sum(axis=-2), third.sum(axis=-2)

    @cached_property
    def std_error(self) -> Floats:
        return np.sqrt(self._cumulants(np.clip(self.unbiased, 0, 1))[0])

    @cached_property
    def jump(self) -> Floats:
        """The most that one report moves the estimate."""
        return np.asarray(self._jumps.max(axis=0))

    def bounds(self, critical: float) -> tuple[Floats, Floats]:
        """Lower and upper bounds at that normal score, not clipped to [0, 1]."""
        start = anchors(self.unbiased, self.std_error)

        def score(distance: Floats) -> Floats:
            variance, third = self._cumulants(np.clip(start + SIDES * distance, 0, 1))
            return tail_score(distance, variance, -SIDES * third, self.jump)

        guess = 1.25 * critical * self.std_error + self.jump
        low, high = start + SIDES * reach(score, np.stack([guess, guess]), critical)
        # Uploads of a plan that has no report yet could have any share.
        unheard = np.where(self.plan_reports > 0, 0, self.plan_uploads).sum(axis=0) / self.uploads
        return low - unheard * np.maximum(low, 0), high + unheard * np.maximum(1 - high, 0)

    def impossible(self, critical: float) -> NDArray[np.bool_]:
        """Which estimates lie further outside [0, 1] than honest noise would put them."""
        nearest = np.clip(self.unbiased, 0, 1)
        excess = self.unbiased - nearest
        if not (np.abs(excess) > self.std_error * critical / 2).any():
            return np.zeros(len(excess), dtype=bool)
        variance, third = self._cumulants(nearest)
        return tail_score(np.abs(excess), variance, np.sign(excess) * third, self.jump) > critical


def rank_ranges(low: Floats, high: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The best and worst rank of each item, given bounds that all hold together."""
    surely_above = len(low) - np.searchsorted(np.sort(low), high, side="right")
    perhaps_above = len(high) - np.searchsorted(np.sort(high), low, side="left")
    return surely_above + 1, perhaps_above
