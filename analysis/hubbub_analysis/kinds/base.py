"""What every type of metric does on the server's side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from hubbub.core.fields import Fields
from hubbub.core.metrics.base import Metric
from hubbub_analysis.arrays import Floats
from hubbub_analysis.figures import Item
from hubbub_analysis.sample import M, Sample
from hubbub_analysis.shapes import AnyAnswer
from hubbub_analysis.value_formats import ValueFormat
from hubbub_analysis.variables import Variable

Json = dict[str, Any]
Truth = dict[tuple[str, str], float]  # by a `Figure`'s `figure` and `name`
A = TypeVar("A", bound=AnyAnswer)
LIKELY = 0.84  # the normal score of an 80% chance
IF_ALL_RECORD = "That is if every device records it; if half do, the margin about doubles."


class Design(NamedTuple):
    """The best way to ask a metric within some odds."""

    keys: Json  # what it adds to the metric's table in the lock, `mechanism` among them
    variance: float  # n times the variance of a typical figure, when every device reports
    spread: float  # that figure's variance between devices, which sampling metrics adds


class Forecast(NamedTuple):
    """What to expect of a metric before any report exists, at 95% confidence."""

    margin: float  # a share, or in the metric's own unit where `is_share` is false
    is_share: bool = True
    smallest_share: float | None = None  # likely to be told from zero, or to be found
    notes: tuple[str, ...] = ()
    std_error: Callable[[float], float] | None = None  # of a listed item that has a given share


class ComparedFigures(NamedTuple):
    """Unbiased figures, as a comparison subtracts them."""

    names: Sequence[str]
    values: Floats
    bounds: Callable[[float], Floats]  # [side, figure] at a normal score; not clipped
    span: float = 1.0  # how far apart two true figures can be


class Kind(ABC, Generic[M, A]):
    """Pure functions for one type of metric, whose answers have the shape A."""

    title: str  # what a page calls the type
    value_format: ValueFormat | None  # of its values in an events file; None if none is recorded
    schema_keys: tuple[str, ...] = ()  # this type's own keys in a schema
    has_parts = False  # whether it reads other metrics, so that its keys depend on theirs
    shared_keys: ClassVar[Json] = {}  # its further keys in secure mode
    needs_secure = ""  # why local mode can't carry it, if it can't
    open_ended = False  # whether its items are found in the reports, not listed in the plan

    @abstractmethod
    def read(self, fields: Fields) -> Json:
        """Check a schema's table, and return this type's keys for the lock."""

    def link(self, fields: Fields, metric: M, metrics: Mapping[str, Metric]) -> Json:
        """Find the metric's parts among drafts of all `metrics`, and return further lock keys.

        It is called for every metric of a schema in which any type `has_parts`.
        """
        return {}

    @abstractmethod
    def design(self, keys: Json, odds: Fraction) -> Design:
        """Choose the mechanism for the keys from `read`. Called often, so it must be quick."""

    @abstractmethod
    def forecast(self, metric: M, uploads: int, reports: float) -> Forecast:
        """Return the accuracy to expect in local mode, if `reports` of `uploads` carry it."""

    def variants(self, keys: Json) -> list[tuple[str, int]]:
        """Return other values of one key, whose forecasts are worth showing too."""
        return []

    def span(self, metric: M) -> float:
        """Return how far apart two true figures can be."""
        return 1.0

    @abstractmethod
    def shape(self, metric: M) -> Callable[..., A]:
        """Return a function that makes an empty answer from the fields that all shapes have."""

    @abstractmethod
    def estimate(self, sample: Sample[M], answers: Sequence[A]) -> None:
        """Put each group's figures and warnings in its answer."""

    @abstractmethod
    def compared(self, sample: Sample[M]) -> list[ComparedFigures]:
        """Return the figures to compare, for a sample of one group. Omit any that it can't tell."""

    def incomparable(self, metrics: Sequence[M]) -> str | None:
        """Return a warning if these versions of a metric can differ with no change in use."""
        return None

    def names(self, metric: M) -> Sequence[str]:
        """Return the names of the items that the plan lists, in its order."""
        return metric.items

    @abstractmethod
    def true_figures(self, metric: M, held: Iterable[Any]) -> Truth:
        """Return the exact figures for devices with these `held` values, to score estimates.

        None is a device that recorded nothing. `held` is read once. A share that is absent is 0.
        """

    @abstractmethod
    def variables(self, metric: M, answer: A) -> list[Variable]:
        """Return the variables that stand for `metric` in synthetic data, given its estimates."""

    def item_values(self, metric: M, item: Item) -> Mapping[str, str | None]:
        """Return the values, by variable name, of the devices that an answer's `item` counts."""
        return item.values or {metric.name: item.name}

    def variable_value(self, metric: M, variable: Variable, held: Any) -> object:
        """Return which of the variable's values a real device with this held value has."""
        return metric.part_value(held, variable.item)

    @abstractmethod
    def probes(self, metric: M) -> tuple[object, object, object]:
        """Return values for the audit to record: two with nothing in common, and an unusual one.

        None stands for recording nothing.
        """

    def example(self, metric: M) -> object:
        """Return a value that an app might record, or None if apps don't record this type."""
        return self.probes(metric)[0]
