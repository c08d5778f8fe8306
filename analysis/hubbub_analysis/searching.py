"""Searching all of an app's metrics for changes, among all devices and within each segment.

Each comparison is one more chance for a false alarm, so they share the allowed chance, which is 1 -
confidence. "What changed" makes two searches, between releases and between dates, and each gets
half. That is divided equally among the metrics. Half of a metric's part goes to the comparison of
all devices, and the other half is divided among the segment values.
"""

from typing import NamedTuple

from hubbub_analysis.changes import Change, Comparison
from hubbub_analysis.query import BadQuery

_SEARCHES = 2
SMALL_CHANGES_HIDE = (
    "Small changes can hide in the noise, most of all within a segment or a young release. What is "
    "not listed may still have changed."
)


class SegmentFinding(NamedTuple):
    """What comparing within one value of a segment adds to the comparison of all devices."""

    segment: str
    value: str
    comparison: Comparison
    changes: list[Change]


class Findings(NamedTuple):
    """All that a search found about one metric."""

    whole: Comparison | BadQuery  # or why the two sides can't be compared
    within: list[SegmentFinding]


def searched_comparisons(metrics: int, segment_values: int) -> tuple[int, int]:
    """Return `Options.comparisons` for a metric among all devices, and within one segment value."""
    parts = _SEARCHES * metrics
    return parts * (2 if segment_values else 1), parts * 2 * segment_values


def added_changes(whole: Comparison, within: Comparison) -> list[Change]:
    """Return the changes within a segment that say more than the comparison of all devices does.

    Such a change has a stronger verdict there, or is real and goes the other way or surely further.
    """
    overall = {change.name: change for change in whole.all_changes}
    return [
        change
        for change in within.all_changes
        if change.beyond_noise and _says_more(change, overall.get(change.name))
    ]


def _says_more(own: Change, overall: Change | None) -> bool:
    if overall is None or not overall.beyond_noise:
        return True
    if not (own.real and overall.real):
        return own.real
    here, everywhere = own.evidence, overall.evidence.difference
    if here.difference > 0:
        return not 0 < (here.low or 0) <= everywhere
    return not everywhere <= (here.high or 0) < 0
