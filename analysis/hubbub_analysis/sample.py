"""What a type of metric estimates from: counts, each with a model of its noise."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from hubbub.core.metrics.base import Metric
from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.period_uploads import PeriodUploads
from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.noise import Noise

M = TypeVar("M", bound=Metric)


def unsampled(uploads: Floats, reports: Floats) -> Floats:
    """Return the finite population correction, for a sample of `reports` among `uploads`.

    For n drawn from N without replacement, a mean's variance is multiplied by (N - n) / (N - 1), as
    in the hypergeometric distribution. It is 0 if every upload has a report.
    """
    return np.maximum(uploads - reports, 0) / np.maximum(uploads - 1, 1)


@dataclass(frozen=True)
class Strata(Generic[M]):
    """The strata whose plans ask a metric in the same way. Arrays are [stratum, 1 or symbol].

    A stratum is a row of a `Tally`. Each is debiased apart and then weighted by its exact number of
    uploads, however few of those carried a report: the stratified estimator of Cochran, Sampling
    Techniques, chapter 5. A device whose turn it is not to answer is like one that did not draw the
    metric, since neither depends on what it did.
    """

    metric: M
    noise: Noise
    group: Counts  # [stratum]
    uploads: Floats  # by symbol, where several joints divide the answering for a part among them
    reports: Floats
    unsampled: Floats
    batches: Floats
    counts: Floats

    @cached_property
    def shares(self) -> Floats:
        """The unbiased share of the reports whose device holds each symbol."""
        return self.noise.unbiased_shares(self.counts, self.reports)


@dataclass(frozen=True)
class Sample(Generic[M]):
    """All that a type of metric estimates from. Every group has enough reports to be shown."""

    strata: list[Strata[M]]  # from the oldest plan to the newest
    min_crowd: Counts  # [group, 1]
    period_uploads: PeriodUploads  # of all the groups together
    confidence: float
    items: tuple[str, ...] | None  # estimate only these, without ranks
    is_breakdown: bool = False  # it splits another answer, which checked that `items` may be shown
    compared: bool = False  # bounds are also to allow for chance in who ran the app

    @property
    def metric(self) -> M:
        """The metric as the newest plan has it."""
        return self.strata[-1].metric

    @cached_property
    def groups(self) -> Groups:
        """The group of each stratum, in the order of `stack`."""
        return Groups(np.concatenate([each.group for each in self.strata]))

    def of_groups(self, kept: Counts) -> "Sample[M]":
        """Return only the groups `kept`, which are in rising order, numbered again from 0."""
        if len(kept) == len(self.min_crowd):
            return self
        strata = []
        for each in self.strata:
            if (rows := np.flatnonzero(np.isin(each.group, kept))).size:
                arrays = {field.name: getattr(each, field.name)[rows] for field in fields(each)[2:]}
                strata.append(
                    replace(each, **arrays | {"group": kept.searchsorted(arrays["group"])})
                )
        return replace(self, strata=strata, min_crowd=self.min_crowd[kept])

    def stack(self, rows_of: Callable[[Strata[M]], Floats]) -> Floats:
        """Return [stratum, figure]: the results of `rows_of` for all the strata, as one array."""
        parts = [rows_of(each) for each in self.strata]
        (width,) = np.broadcast_shapes(*{part.shape[-1] for part in parts})
        parts = [
            np.broadcast_to(part, (*part.shape[:-2], len(each.group), width))
            for part, each in zip(parts, self.strata, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)

    def devices(self, uploads: Floats) -> Floats:
        """Return how many independent devices these `uploads` are worth.

        A comparison allows for chance in who ran the app, with a variance of s (1 - s) / devices
        for a share s. Elsewhere the uploads are the whole population, so this is infinite and that
        variance is 0.
        """
        return (
            self.period_uploads.independent(uploads)
            if self.compared
            else np.full_like(uploads, np.inf)
        )
