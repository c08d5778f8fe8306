"""The answer to a comparison."""

from typing import Annotated, Literal

from msgspec import Struct

from hubbub_analysis.figures import Reason, note
from hubbub_analysis.shapes import AnyAnswer


class Change(Struct, gc=False):
    """How one figure differs. Its bounds allow for noise, and for chance in who ran the app."""

    name: Annotated[str, note('An item, a quantile, a coordinate or "mean".')]
    difference: Annotated[float, note("`current` less `baseline`.")]
    low: Annotated[float | None, note("Null, for unbounded, only in a quantile's change.")]
    high: float | None
    real: Annotated[bool, note("Zero is ruled out, allowing for the number of figures.")]
    current: float
    baseline: float
    is_share: Annotated[bool, note("Otherwise it is in the metric's own unit.")]


class Unmatched(Struct, gc=False):
    """An item that has an estimate on one side only."""

    name: str
    side: Annotated[Literal["current", "baseline"], note("The side that has it.")]
    reason: Annotated[Reason, note("Why the other side has none.")]
    share: float
    low: float
    high: float


class Comparison(Struct, kw_only=True):
    """One metric under two selections."""

    app: str
    metric: str
    type: str
    confidence: float
    suppressed: Annotated[bool, note("A side has too few reports. Its `reason` says more.")]
    provisional: Annotated[bool, note("Uploads for the latest period are still arriving.")]
    warnings: Annotated[list[str], note("About comparing. Each side has its own too.")]
    changes: Annotated[list[Change], note("The real ones first, then by size.")]
    quantile_changes: Annotated[
        list[Change],
        note(
            "A distribution's median and p90. Their bounds span whole buckets, and `real` says "
            "that the shares of the buckets around one have moved its way."
        ),
    ]
    unmatched: list[Unmatched]
    current: AnyAnswer
    baseline: AnyAnswer
