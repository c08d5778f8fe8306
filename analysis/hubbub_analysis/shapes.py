"""The few shapes that an answer takes. Every surface shows these, whatever the metric's type."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import UNSET, Struct, UnsetType, field

from hubbub_analysis.figures import (
    Conditional,
    Figure,
    Interval,
    Item,
    LeftOut,
    Part,
    Quantiles,
    Reason,
    note,
)

Trust = Literal["local", "secure"]
Covers = Literal["period", "first_run", "mixed"]
_Optional = Interval | UnsetType | None  # absent where the metric has no such figure; always falsy


class Answer(Struct, tag_field="shape", kw_only=True):
    """What every shape says about the uploads behind it."""

    group: Annotated[str | UnsetType | None, note("In a group: its name.")] = UNSET
    app: str
    metric: str
    type: str
    first_day: Annotated[str | None, note("The first day that has uploads.")] = field(name="from")
    last_day: Annotated[str | None, note("The last day that has uploads.")] = field(name="to")
    period: Annotated[str, note("How often a device reports this metric.")]
    of: Annotated[Literal["devices", "uploads"], note("Devices, if none has two uploads here.")]
    trust: Annotated[Trust, note("Secure if any of the plans merged is.")]
    followed: Annotated[bool, note("Devices check in through the period, under any plan merged.")]
    covers: Annotated[
        Covers,
        note("All that a device did in a period, a reading at its first run, or some of each."),
    ]
    whom: Annotated[str, note("Whom the figures are of, as a phrase.")] = ""
    what: Annotated[str, note("What they cover of those devices' use, as a sentence.")] = ""
    uploads: Annotated[int, note("The uploads selected in which the metric was due.")]
    new: Annotated[int, note("The uploads that are a device's first ever.")]
    reports: Annotated[int, note("The uploads that carried this metric.")]
    check_ins: Annotated[int, note("Those that carried it if followed, the first ones included.")]
    unanswered: Annotated[
        int, note("Uploads of a kind from which no report came. Intervals allow for any answer.")
    ]
    spanning: Annotated[
        int, note("The uploads, or if followed the check-ins, that span a change of release.")
    ]
    pending: Annotated[int, note("Uploads accepted and not yet revealed; not in `uploads`.")]
    lost: Annotated[int, note("Uploads accepted that can never be revealed; not in `uploads`.")]
    omitted: Annotated[int, note("Uploads in batches too small for their noise; not in `uploads`.")]
    confidence: float
    min_crowd: Annotated[int, note("The fewest reports from which estimates are given.")]
    suppressed: Annotated[bool, note("There are too few reports, so no estimate is given.")]
    reason: Annotated[Reason | None, note("Why there is no estimate, or no mean or quantile.")]
    why_missing: Annotated[str | None, note("The `reason`, as a sentence.")] = None
    so_far: Annotated[bool, note("The latest period is not over.")]
    provisional: Annotated[bool, note("Uploads for the latest period are still arriving.")]
    warnings: Annotated[list[str], note("What to know before relying on the figures.")]
    notes: Annotated[list[str], note("What the figures mean. Nothing is wrong.")]
    filters: Annotated[dict[str, str], note("The parameters that select it; not in a group.")] = {}
    by: str | UnsetType = UNSET
    groups: "list[AnyAnswer] | UnsetType" = UNSET

    def figures(self) -> Iterator[Figure]:
        """Yield every estimate in the answer, but none from its groups."""
        raise NotImplementedError

    def figure(self, name: str | None) -> Figure | None:
        """Return the item, quantile, mean or coordinate of that name, or the first for None."""
        return next((each for each in self.figures() if name in (None, each.name)), None)


class Itemized(Answer, kw_only=True):
    """What the shapes with a share for each item have in common."""

    items: list[Item] = []
    left_out: list[LeftOut] = []

    def figures(self) -> Iterator[Figure]:
        for item in self.items:
            yield Figure("item", item.name, item.share, item.low, item.high, item=item)


class Share(Itemized, tag="share", kw_only=True):
    """One share, as the only item."""


class Ranking(Itemized, tag="ranking", kw_only=True):
    """Shares of items, the largest first."""

    open_ended: Annotated[bool, note("Its items are found in the reports, not listed.")] = False
    max_length: Annotated[int | None, note("The bytes to which devices cut a string.")] = None
    max_items: Annotated[int | None, note("The lowest cap on a set among the plans.")] = None
    at_cap: Annotated[
        _Optional,
        note("The share whose set had more than max_items; unless followed, or just that many."),
    ] = UNSET
    undiscovered: Annotated[_Optional, note("The share with a string not listed here.")] = UNSET
    unrecorded: Annotated[_Optional, note("The share with no value recorded.")] = UNSET

    def figures(self) -> Iterator[Figure]:
        yield from super().figures()
        yield from _shares(
            at_cap=self.at_cap, unrecorded=self.unrecorded, undiscovered=self.undiscovered
        )


class Distribution(Itemized, tag="distribution", kw_only=True):
    """Shares of a number's buckets, in order, and its quantiles."""

    edges: Annotated[list[float], note("Inclusive upper edges; one more bucket lies above.")]
    unrecorded: Annotated[Interval | None, note("The share with no value recorded.")] = None
    quantiles: Quantiles | None = None

    def figures(self) -> Iterator[Figure]:
        yield from super().figures()
        for name in Quantiles.__struct_fields__ if self.quantiles else ():
            at = getattr(self.quantiles, name)
            yield Figure("quantile", name, at.value, at.low, at.high, False, beyond=at.beyond)
        yield from _shares(unrecorded=self.unrecorded)


class Table(Itemized, tag="table", kw_only=True):
    """Shares of each combination of some parts, with the last part varying fastest."""

    parts: list[Part]
    conditionals: Annotated[
        list[Conditional],
        note(
            "Each part given all the others, then given one. In a group, those that `item` names."
        ),
    ] = []

    def figures(self) -> Iterator[Figure]:
        yield from super().figures()
        for each in self.conditionals:
            yield Figure(
                "conditional", each.name, each.share, each.low, each.high, conditional=each
            )


class Mean(Answer, tag="mean", kw_only=True):
    """The mean of a number. Where `reason` is nobody_recorded, its value says nothing."""

    min: float
    max: float
    default: Annotated[float | None, note("What a device that recorded nothing counts as.")]
    mean: Interval | None = None

    def figures(self) -> Iterator[Figure]:
        if mean := self.mean:
            value = None if self.reason else mean.value
            yield Figure("mean", "mean", value, mean.low, mean.high, is_share=False)


class Vector(Answer, tag="vector", kw_only=True):
    """The mean of a vector. A coordinate's name is its position, from 0."""

    clip: Annotated[float, note("Devices scale a longer vector down to this L2 norm.")]
    vector: list[Interval] | None = None

    def figures(self) -> Iterator[Figure]:
        for at, each in enumerate(self.vector or ()):
            yield Figure("vector", str(at), each.value, each.low, each.high, is_share=False)


AnyAnswer = Share | Ranking | Distribution | Table | Mean | Vector


def _shares(**named: _Optional) -> Iterator[Figure]:
    for name, share in named.items():
        if isinstance(share, Interval):
            yield Figure(name, name, share.value, share.low, share.high)
