"""What a type of metric estimates from: counts, each with a model of its noise."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from hubbub.core.metrics.base import Metric
from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.turnout import Turnout
from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.noise import Noise

M = TypeVar("M", bound=Metric)


def unsampled(uploads: Floats, reports: Floats) -> Floats:
    """The factor on the variance of sampling those reports; 0 if every upload has one."""
    return np.maximum(uploads - reports, 0) / np.maximum(uploads - 1, 1)


@dataclass(frozen=True)
class Strata(Generic[M]):
    """The strata whose plans ask a metric in the same way. Arrays are [stratum, 1 or symbol].

    Strata are debiased apart, then weighted by their uploads.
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
    """A type is given only groups that have a report, and enough of them to be shown."""

    strata: list[Strata[M]]  # from the oldest plan to the newest
    min_crowd: Counts  # [group, 1]
    turnout: Turnout  # of all the groups together
    confidence: float
    items: tuple[str, ...] | None  # estimate only these, without ranks
    follows: bool = False  # it adds detail to another answer, which vouched for any `items`
    compared: bool = False  # bounds are also to allow for chance in who ran the app

    @property
    def metric(self) -> M:
        return self.strata[-1].metric

    @cached_property
    def groups(self) -> Groups:
        return Groups(np.concatenate([each.group for each in self.strata]))

    def of_groups(self, kept: Counts) -> "Sample[M]":
        """Some of the groups, in rising order, which are numbered anew."""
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
        """[stratum, figure]: the rows of all the strata, in the order of `groups`."""
        parts = [rows_of(each) for each in self.strata]
        (width,) = np.broadcast_shapes(*{part.shape[-1] for part in parts})
        parts = [
            np.broadcast_to(part, (*part.shape[:-2], len(each.group), width))
            for part, each in zip(parts, self.strata, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)

    def devices(self, uploads: Floats) -> Floats:
        """How many independent draws from all possible users these uploads count as. Outside a
        comparison the uploads are the whole population, which is as good as infinitely many.
        """
        return self.turnout.independent(uploads) if self.compared else np.full_like(uploads, np.inf)
