"""What every type of metric does on the aggregator's side."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hubbub.core.fields import Fields
from hubbub.core.metrics.base import Metric

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Reports = NDArray[np.uint8]  # one report to a row
Json = dict[str, Any]
M = TypeVar("M", bound=Metric)


class Design(NamedTuple):
    """The best way to ask a metric within some odds."""

    keys: Json  # what it adds to the metric's table in the lock, `mechanism` among them
    variance: float  # n times the variance of a typical figure, when every device reports
    spread: float  # that figure's variance between devices, which sampling metrics adds


@dataclass(frozen=True)
class Part(Generic[M]):
    """One plan's tally of a metric. Plans are debiased apart, then weighted by their uploads."""

    metric: M
    uploads: int
    reports: int
    counts: Counts


@dataclass(frozen=True)
class Asked:
    """What a query wants of an estimate."""

    confidence: float = 0.95
    min_crowd: int = 0
    items: tuple[str, ...] | None = None  # estimate only these, without ranks


class Figures(NamedTuple):
    """Independent of display: unbiased figures with unclipped bounds, for taking differences."""

    names: list[str]
    values: Floats
    low: Floats
    high: Floats


@dataclass
class Estimate:
    """A type's keys in the query's answer, and what the reader should be told about them."""

    keys: Json
    warnings: list[str] = field(default_factory=list)


class Forecast(NamedTuple):
    """What to expect of a metric before any report exists, at 95% confidence."""

    margin: float  # a share, or in the metric's own unit where `is_share` is false
    is_share: bool = True
    smallest_share: float | None = None  # likely to be told from zero, or to be found
    notes: tuple[str, ...] = ()


class Kind(ABC, Generic[M]):
    """Pure functions for one type of metric. `parts` run from the oldest plan to the newest."""

    schema_keys: tuple[str, ...] = ()  # this type's own keys in a schema
    has_parts = False  # whether it reads other metrics, so that its keys depend on theirs
    shared_keys: ClassVar[Json | None] = {}  # its further keys in secure mode; None to stay local
    needs_secure = ""  # why local mode can't carry it, if it can't
    open_ended = False  # whether its items are found in the reports, not listed in the plan

    @abstractmethod
    def read(self, fields: Fields) -> Json:
        """Check a schema's table, and return this type's keys for the lock."""

    def link(self, fields: Fields, metric: M, metrics: Mapping[str, Metric]) -> Json:
        """With `has_parts`: find them among drafts of all metrics, and return further keys."""
        return {}

    @abstractmethod
    def design(self, keys: Json, odds: Fraction) -> Design:
        """Choose the mechanism for the keys from `read`. Called often, so it must be quick."""

    @abstractmethod
    def tally_length(self, metric: M) -> int: ...

    @abstractmethod
    def tally(self, metric: M, reports: Reports) -> Counts:
        """The sum of the reports' vectors, `tally_length` long."""

    @abstractmethod
    def estimate(self, parts: Sequence[Part[M]], asked: Asked) -> Estimate:
        """At least one part has a report."""

    def names(self, metric: M) -> Sequence[str]:
        """The items that the plan lists, in its order."""
        return ()

    def span(self, metric: M) -> float:
        """How far apart two true figures can be."""
        return 1.0

    def incomparable(self, metrics: Sequence[M]) -> str | None:
        """Why a difference between these versions of a metric may not be one of use."""
        return None

    def withheld(self, metric: M) -> Json:
        """The keys of `estimate`, empty, for an answer from too few reports."""
        return {"items": []}

    @abstractmethod
    def figures(self, parts: Sequence[Part[M]], asked: Asked) -> Figures:
        """The figures that a comparison subtracts. At least one part has a report."""

    @abstractmethod
    def forecast(self, metric: M, uploads: int, reports: float) -> Forecast: ...

    @abstractmethod
    def truth(self, metric: M, held: Sequence[Any]) -> dict[str, float]:
        """The exact figures of these devices' held values (None for nothing), by the names that
        `figures` gives them. A name that is absent has a true share of 0.
        """
