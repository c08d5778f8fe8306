"""Unbiased shares, and their intervals, from counts of reports.

The uploads are the population. So each report adds its mechanism's noise, and where only some
uploads carried the metric, the number of holders among those is hypergeometric. That makes the
variance of a stratum's estimate a quadratic in its true share, and the third cumulant a cubic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import comb
from typing import Any, Self

import numpy as np

from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.tails import (
    SIDES,
    anchors,
    shrinkage_weight,
    solve_distance,
    tail_score,
)
from hubbub_analysis.arrays import Counts, Floats, Mask
from hubbub_analysis.noise import coin_cumulants
from hubbub_analysis.sample import Sample, unsampled

Polynomial = Sequence[Floats]  # its coefficients, from the constant up
_TINY = 1e-30
_MANY = 2000


@dataclass(frozen=True)
class Shares:
    """Several items in several groups. Fields are [stratum, item], or broadcast to that, and
    results are [group, item]. Where an item has no report in a group, its results mean nothing.
    """

    groups: Groups
    stratum_uploads: Floats  # 0 where the plan does not list the item
    stratum_reports: Floats
    stratum_shares: Floats
    step: Floats  # what one more hit adds to an estimated number of holders
    noise: Floats  # [order, holder, ...], as in `Noise.share_cumulants`
    unsampled: Floats
    added: Floats  # a variance of the number of holders that no report explains
    devices: Floats  # [group, item]; see `Sample.devices`
    extra_variance: Floats  # [group, item]: a further variance of the estimate

    @classmethod
    def of(cls, sample: Sample[Any], symbols: Sequence[Counts]) -> Self:
        """Estimate the shares of some items in a sample.

        `symbols` has an array for each of the sample's strata: each item's symbol there, or -1 if
        those plans don't list the item.
        """
        at = {id(each): row for each, row in zip(sample.strata, symbols, strict=True)}

        def listed(uploads: Floats, row: Counts) -> Floats:
            uploads = uploads if uploads.shape[1] == 1 else uploads[:, row]
            return uploads if (row >= 0).all() else uploads * (row >= 0)

        uploads = sample.stack(lambda each: listed(each.uploads, at[id(each)]))
        return cls(
            sample.groups,
            uploads,
            sample.stack(lambda each: each.reports) * (uploads > 0),
            sample.stack(lambda each: each.shares[:, at[id(each)]]),
            sample.stack(lambda each: np.full((1, 1), 1 / each.noise.gap)),
            sample.stack(lambda each: each.noise.stratum_cumulants(each.counts, each.reports)),
            sample.stack(lambda each: each.unsampled),
            sample.stack(lambda each: each.noise.added_variance(each.batches)),
            sample.devices(sample.groups.sum(uploads)),
            np.zeros((1, 1)),
        )

    @classmethod
    def of_coins(
        cls, groups: Groups, uploads: Floats, reports: Floats, shares: Floats, rates: Floats
    ) -> Self:
        """Build shares from reports that are each a hit or a miss, with no batch noise.

        `rates` is [holder, stratum, item]: the probability of a hit for a device that lacks the
        item, then for one that holds it.
        """
        step, nothing = 1 / (rates[1] - rates[0]), np.zeros((1, 1))
        noise, sampling = coin_cumulants(rates), unsampled(uploads, reports)
        return cls(
            groups,
            uploads,
            reports,
            shares,
            step,
            noise,
            sampling,
            nothing,
            nothing + np.inf,
            nothing,
        )

    def take(self, items: Counts) -> Self:
        """Return only the items at these indexes."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        taken = {name: each[..., items] for name, each in arrays.items() if each.shape[-1] > 1}
        taken["stratum_shares"] = self.stratum_shares[:, items]
        return replace(self, **taken)

    def complement(self, flipped: Mask) -> Self:
        """Return the shares that lack each item in the `flipped` strata, and hold it in the rest.

        `flipped` is [stratum, 1].
        """
        mirrored = self.noise[:, ::-1] * np.array([1, -1])[:, None, None, None]
        return replace(
            self,
            stratum_shares=np.where(flipped, 1 - self.stratum_shares, self.stratum_shares),
            noise=np.where(flipped, mirrored, self.noise),
        )

    @cached_property
    def uploads(self) -> Floats:
        """The uploads whose plan lists each item."""
        return self.groups.sum(self.stratum_uploads)

    @cached_property
    def reports(self) -> Floats:
        """How many of those uploads carried the metric."""
        return self.groups.sum(self.stratum_reports)

    @cached_property
    def _reporting_uploads(self) -> Floats:
        """Each stratum's uploads, or 0 if it has no report and so can't be estimated."""
        return np.where(self.stratum_reports > 0, self.stratum_uploads, 0.0)

    @cached_property
    def _weights(self) -> Floats:
        heard: Floats = np.maximum(self.groups.sum(self._reporting_uploads), _TINY)
        return self._reporting_uploads / self.groups.spread(heard)

    @cached_property
    def _report_weights(self) -> Floats:
        return self._weights / np.maximum(self.stratum_reports, 1)

    @cached_property
    def unbiased(self) -> Floats:
        """The strata's shares, averaged with their uploads as weights."""
        return self.groups.sum(self._weights * self.stratum_shares)

    @cached_property
    def _pooled(self) -> Floats:
        return np.clip(self.unbiased, 0, 1)

    @cached_property
    def jump(self) -> Floats:
        """The most that one report, or in a comparison one device, moves the estimate."""
        jump = self.groups.reduce(np.maximum, self._report_weights * self.step)
        return np.where(jump > 0, np.maximum(jump, 1 / self.devices), 1)

    @cached_property
    def _polynomials(self) -> tuple[Polynomial, Polynomial]:
        """What each stratum adds to the variance and the third cumulant, by its true share s.

        With weight w, n reports and the correction f of `unsampled`, the variance is w² / n * ((1 -
        s) base + s held + f s (1 - s)) + (w / n)² added. Here base and held are one report's
        variance for a device that lacks the item and for one that holds it.
        """
        (base, held), (base3, held3) = self.noise
        second = self.stratum_reports * self._report_weights**2
        third = second * self._report_weights
        sampling, cross = second * self.unsampled, 3 * third * self.unsampled * (held - base)
        skew = third * self.unsampled * (2 * np.minimum(self.unsampled, 1) - 1)
        constant = second * base + self._report_weights**2 * self.added
        return (
            (constant, second * (held - base) + sampling, -sampling),
            (third * base3, third * (held3 - base3) + cross + skew, -cross - 3 * skew, 2 * skew),
        )

    def _stratum_offsets(self) -> Floats:
        """How far each stratum's true share seems to lie from the pooled one."""
        reports = np.maximum(self.stratum_reports, 1)
        trust = shrinkage_weight((self.step**2 / 4 + self.added / reports) / reports)
        return trust * (np.clip(self.stratum_shares, 0, 1) - self.groups.spread(self._pooled))

    def _centered(self, shares: Floats) -> Floats:
        """The strata's shares within [0, 1], drawn towards one end until they pool rightly."""
        shares = np.clip(shares, 0, 1)
        pooled = self.groups.sum(self._weights * shares)
        down: Floats = np.minimum(self._pooled / np.maximum(pooled, _TINY), 1)
        up: Floats = np.minimum((1 - self._pooled) / np.maximum(1 - pooled, _TINY), 1)
        return 1 - (1 - shares * self.groups.spread(down)) * self.groups.spread(up)

    @cached_property
    def _likely_shares(self) -> Floats:
        return self._centered(self.groups.spread(self._pooled) + self._stratum_offsets())

    @cached_property
    def _paths(self) -> list[tuple[Polynomial, Polynomial]]:
        """The cumulants on each side, as polynomials in the distance from the estimate.

        To test a pooled share other than the estimate, the difference must be divided among the
        strata. One path moves all strata alike. The other moves mostly those with few reports for
        their weight, in proportion to a report's squared weight, since their noise grows with their
        share. A bound uses the path with more variance. This is Hubbub's own rule, and
        benchmarks/coverage.py checks it.
        """
        views = (
            (self._likely_shares, 1.0),
            (self._centered(self.stratum_shares), self._report_weights**2),
        )
        paths: list[tuple[Polynomial, Polynomial]] = []
        for start, mobility in views:
            room = np.stack([start, 1 - start]) * mobility + _TINY
            pace = room / self.groups.spread(self.groups.sum(self._weights * room) + _TINY)
            variance, third = (
                [self.groups.sum(term) for term in _along(each, start, pace)]
                for each in self._polynomials
            )
            paths.append((variance, third))
        return paths

    def _cumulants(self, share: Floats) -> tuple[Floats, Floats]:
        """The estimate's variance and third cumulant if `share`, [side, ...], were true."""
        if self.groups.merges:
            moved = share - self._pooled
            alike, few = ([_at(each, moved) for each in path] for path in self._paths)
            variance, third = np.where(few[0] > alike[0], few, alike)
        else:
            variance, third = (_at(list(map(self.groups.sum, p)), share) for p in self._polynomials)
        if np.isinf(self.devices).all():
            return variance + self.extra_variance, third
        chance = share * (1 - share) / self.devices
        return variance + self.extra_variance + chance, third + chance * (
            1 - 2 * share
        ) / self.devices

    def cumulants(self, share: Floats) -> Floats:
        """Return the estimate's variance and third cumulant if `share` were the truth."""
        below, above = np.swapaxes(self._cumulants(np.stack([share, share])), 0, 1)
        cumulants: Floats = np.where(share < self._pooled, below, above)
        return cumulants

    @cached_property
    def std_error(self) -> Floats:
        """The standard error of `unbiased`, at the strata's estimated shares."""
        own = self._likely_shares if self.groups.merges else np.clip(self.stratum_shares, 0, 1)
        return np.sqrt(
            np.maximum(self.groups.sum(_at(self._polynomials[0], own)), 0) + self.extra_variance
        )

    @cached_property
    def _distinct(self) -> tuple[Self, Counts] | None:
        """Where items differ only in their counts, many in a group have the same. Each group's
        distinct shares, and [group, item] the position among them; None if that saves little.
        """
        widths = [getattr(self, each.name).shape[-1] for each in fields(self)[1:]]
        if self.groups.merges or self.stratum_shares.size < _MANY or sorted(widths)[-2] > 1:
            return None
        order = np.argsort(self.stratum_shares)
        rising = np.take_along_axis(self.stratum_shares, order, axis=1)
        ranks = np.cumsum(np.diff(rising, prepend=rising[:, :1]) > 0, axis=1).astype(np.int64)
        if ranks.max() + 1 > 0.8 * ranks.shape[1]:
            return None
        distinct, at = np.zeros((len(ranks), ranks.max() + 1)), np.empty_like(ranks)
        np.put_along_axis(distinct, ranks, rising, axis=1)
        np.put_along_axis(at, order, ranks, axis=1)
        return replace(self, stratum_shares=distinct), self.groups.sum(at)

    def bounds(self, critical: Floats | float) -> Floats:
        """Return [side, group, item]: the bounds at the normal score `critical`, not clipped.

        Each is the true share under which the estimate's `tail_score` equals `critical`. The
        variance is taken at that share and not at the estimate, as in Wilson's score interval (JASA
        1927).
        """
        if self._distinct:
            fewer, at = self._distinct
            return np.take_along_axis(fewer.bounds(critical), at[None], axis=2)
        start = anchors(self.unbiased, self.std_error)

        def score(distance: Floats) -> Floats:
            variance, third = self._cumulants(np.clip(start + SIDES * distance, 0, 1))
            return tail_score(distance, variance, -SIDES * third, self.jump)

        guess = 1.25 * critical * self.std_error + self.jump
        low, high = start + SIDES * solve_distance(score, np.stack([guess, guess]), critical)
        # Uploads of a stratum that has no report yet could have any share.
        unreported = 1 - self.groups.sum(self._reporting_uploads) / np.maximum(self.uploads, _TINY)
        return np.array(
            [low - unreported * np.maximum(low, 0), high + unreported * np.maximum(1 - high, 0)]
        )

    def rare_above(self, share: float, critical: float) -> Floats:
        """Return the estimate that lies `critical` normal scores above a true `share`."""
        variance, third = self.cumulants(np.full_like(self.unbiased, share))
        guess = critical * np.sqrt(variance) + self.jump
        return share + solve_distance(
            lambda by: tail_score(by, variance, third, self.jump), guess, critical
        )

    def impossible(self, critical: float) -> Mask:
        """Return [group]: whether an estimate is further outside [0, 1] than noise explains."""
        suspects = np.abs(self.unbiased - self._pooled) > self.std_error * critical / 2
        if not suspects.any():
            return np.zeros(self.groups.count, dtype=bool)
        some = self.take(np.flatnonzero(suspects.any(axis=0)))
        excess = some.unbiased - some._pooled
        variance, third = some.cumulants(some._pooled)
        score = tail_score(np.abs(excess), variance, np.sign(excess) * third, some.jump)
        return np.asarray((score > critical).any(axis=1))


def _at(polynomial: Polynomial, x: Floats) -> Floats:
    value = polynomial[-1]
    for coefficient in polynomial[-2::-1]:
        value = value * x + coefficient
    return value


def _along(polynomial: Polynomial, start: Floats, pace: Floats) -> Polynomial:
    """The polynomial in t whose value is this one's at start + pace * t."""
    return [
        _at([comb(at, order) * each for at, each in enumerate(polynomial)][order:], start)
        * (pace**order if order else 1)
        for order in range(len(polynomial))
    ]
