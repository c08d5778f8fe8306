"""The pieces that answers are made of. Their docstrings and notes are the query API's own."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct


def note(text: str) -> Meta:
    """Describe a field of an answer, for the query API's documentation."""
    return Meta(description=text)


Fraction = Annotated[float, Meta(ge=0, le=1)]
Beyond = Literal["above", "below"] | None
Reason = Literal[
    "no_uploads",  # nothing is selected
    "not_collected",  # there are uploads, but their releases lack the metric
    "pending",  # secure mode has yet to reveal enough of the uploads
    "lost",  # there were enough, but too many can never be revealed
    "too_few_reports",  # fewer than min_crowd
    "not_listed",  # no release here has the item
    "too_few_devices",  # a string that fewer than ten devices may have sent
    "nobody_recorded",  # too few are known to have a value for there to be a mean or a quantile
]
Verdict = Literal["real", "differs", "noise"]
Certainty = Literal[
    "measured",  # the value and both bounds may be shown
    "at_most",  # a share that can't be told from zero, so only its upper bound says anything
    "beyond",  # a quantile in an open bucket, so its value is only that bucket's edge
    "missing",  # there is no value
]


class Interval(Struct, gc=False):
    """An estimate and its bounds."""

    value: float
    low: float
    high: float


class Quantile(Struct, gc=False):
    """Among devices that have a value. The bounds are bucket edges, and null is unbounded."""

    value: Annotated[float | None, note("Null where too few are known to have a value.")]
    low: float | None
    high: float | None
    beyond: Annotated[
        Beyond,
        note("It lies in an open bucket, on this side of `value`, which is that bucket's edge."),
    ] = None


class Quantiles(Struct, gc=False):
    median: Quantile
    p90: Quantile
    p99: Quantile


class Item(Struct, omit_defaults=True, gc=False):
    """The share that has one item, bucket, string or combination."""

    name: str
    share: Annotated[Fraction, note("The best figure to show, as a share of uploads.")]
    low: Fraction
    high: Fraction
    unbiased: Annotated[float, note("May lie outside 0 to 1. Use it for sums and averages.")]
    std_error: float
    uploads: Annotated[int, note("The uploads whose plan lists the item.")]
    rank_low: Annotated[int | None, note("The best rank that it could have.")] = None
    rank_high: Annotated[int | None, note("The worst rank that it could have.")] = None
    above_zero: Annotated[
        bool | None, note("Zero is ruled out, allowing for the number of items or groups.")
    ] = None
    cut: Annotated[bool, note("It may be cut, and stands for all strings that start so.")] = False
    counted_as: Annotated[
        str | None, note("A guess as devices would send it, if that differs.")
    ] = None
    values: Annotated[
        dict[str, str | None] | None, note("In a joint: each part's value, or null for none.")
    ] = None

    @property
    def is_seen(self) -> bool:
        """Whether it can be told from zero. One that was asked for by name is judged alone."""
        return self.low > 0 if self.above_zero is None else self.above_zero


class LeftOut(Struct, omit_defaults=True, gc=False):
    """An item that has no estimate here, and why."""

    name: str
    reason: Reason
    below: Annotated[float | None, note("For a guessed string: its share is under this.")] = None


class Part(Struct):
    """One side of a joint's table."""

    name: str
    values: Annotated[list[str | None], note("Null is nothing recorded.")]


class Contrast(Struct):
    """A conditional share less that of the same outcome under another condition, as in an A/B test.

    The bounds allow for noise, and for chance in which devices meet each condition.
    """

    given: Annotated[dict[str, str | None], note("The other condition: the part's first value.")]
    difference: float
    low: float
    high: float
    real: Annotated[bool, note("Zero is ruled out, allowing for the number of contrasts.")]
    beyond_noise: Annotated[bool, note("The privacy noise alone does not explain it.")]

    @property
    def verdict(self) -> Verdict:
        """Which of the three verdicts to show."""
        return verdict_of(self.real, self.beyond_noise)


class Conditional(Struct):
    """Of the uploads that match `given`, the share in which `part` has `value`."""

    given: dict[str, str | None]
    part: str
    value: str | None
    share: Annotated[Fraction | None, note("Null where `given` can't be told from nobody.")]
    low: Fraction
    high: Fraction
    name: Annotated[
        str, note("What `item` takes to ask for it, and what its change is called.")
    ] = ""
    versus: Annotated[Contrast | None, note("Only given one part, and not in a group.")] = None

    def __post_init__(self) -> None:
        self.name = f"{_named({self.part: self.value})} given {_named(self.given)}"


def verdict_of(real: bool, beyond_noise: bool) -> Verdict:
    """Name the verdict: real; differs, but that may be who ran the app; or could be noise."""
    return "real" if real else "differs" if beyond_noise else "noise"


def _named(values: dict[str, str | None]) -> str:
    return ", ".join(f"{part}={'(none)' if it is None else it}" for part, it in values.items())


class Figure(NamedTuple):
    """Any estimate in an answer, in one form, for exports and for scoring."""

    figure: str  # item, quantile, mean, vector, conditional, at_cap, unrecorded or undiscovered
    name: str
    value: float | None
    low: float | None
    high: float | None
    is_share: bool = True
    item: Item | None = None
    beyond: Beyond = None
    conditional: Conditional | None = None

    @property
    def certainty(self) -> Certainty:
        """How sure the figure is, which decides how any page, chart or export may show it."""
        if self.value is None:
            return "missing"
        if self.beyond:
            return "beyond"
        is_seen = self.item.is_seen if self.item else not self.is_share or bool(self.low)
        return "measured" if is_seen else "at_most"
