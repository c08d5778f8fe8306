"""What every answer says about the uploads behind it, whatever its shape."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from hubbub import Plan
from hubbub.core.periods import DAY, period_end
from hubbub_analysis._strata import reports_of
from hubbub_analysis.arrays import Counts
from hubbub_analysis.counting import sources
from hubbub_analysis.figures import Reason
from hubbub_analysis.query import iso_day
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import AnyAnswer
from hubbub_analysis.tallies import Selected
from hubbub_analysis.words import counted

# An upload that is late arrives when the app next runs, and most people come back within a week.
SETTLING_DAYS = 7
_MANY_SPANNING = 0.2
_MANY_PENDING = 0.1
_MANY_OMITTED = 0.005  # fewer can't move a share by half a point
_EARLY = (
    "Each upload tells what a device did since its last report, which for a new device is its "
    "first run. What a device records after its last upload is never sent."
)
_FROM_JOINTS = "This metric is not sent alone. Its figures come from the joints that it is part of."
BOTH_SENDS = (
    'Some releases here send early and some after each period. With send = "after", a device that '
    "never runs again is not heard, so their shares are of different kinds of user."
)


def is_provisional(period: str, start: int, now: float) -> bool:
    """Return whether uploads may still arrive for the period that begins at `start`."""
    return now < period_end(period, start) + SETTLING_DAYS * DAY


def headings(
    selected: Selected, sample: Sample[Any], now: float, shape: Callable[..., AnyAnswer]
) -> list[AnyAnswer]:
    """Return an answer for each group, with its counts, dates and warnings but no estimate yet.

    `shape` makes an answer of the metric's shape from the fields that all shapes have.
    """
    tally, plans, name = selected.tally, selected.plans, selected.metric
    groups, metric = len(sample.min_crowd), selected.latest
    revealed = tally.uploads > 0

    def total(column: Counts) -> list[int]:
        return list(np.bincount(tally.group, column, groups).astype(np.int64).tolist())

    def ends(column: Counts) -> list[tuple[int, int]]:
        """Return each group's least and greatest value, which mean nothing without uploads."""
        least, most = np.full(groups, np.iinfo(np.int64).max), np.full(groups, -1)
        np.minimum.at(least, tally.group[revealed], column[revealed])
        np.maximum.at(most, tally.group[revealed], column[revealed])
        return list(zip(least.tolist(), most.tolist(), strict=True))

    releases = np.unique([plan.release for plan in plans], return_inverse=True)[1]
    is_secure = np.array([_is_secure(plan, name) for plan in plans])
    is_early = np.array([plan.send == "early" for plan in plans])
    is_part = np.array([not plan.metrics[name].sent for plan in plans])
    columns = zip(
        *map(total, (tally.uploads, reports_of(selected), tally.spanning, tally.pending)),
        *map(total, (tally.lost, tally.omitted)),
        *(total(each[tally.plan] * tally.uploads) for each in (is_early, is_part)),
        total(is_secure[tally.plan]),
        *map(ends, (tally.first_period, tally.last_period, releases[tally.plan])),
        sample.min_crowd[:, 0].tolist(),
        strict=True,
    )
    answers = []
    for uploads, reports, spanning, pending, lost, omitted, *others in columns:
        early, parts, secure, *ranges, crowd = others
        accepted = uploads + pending + lost + omitted
        (first, _), (_, last), (release, last_release) = ranges
        suppressed = reports < max(crowd, 1)
        answer = shape(
            app=plans[-1].app,
            metric=name,
            type=metric.type,
            first_day=_day(first // DAY) if uploads else None,
            last_day=_day((period_end(metric.period, last) - 1) // DAY) if uploads else None,
            period=metric.period,
            of="devices" if selected.first_uploads or first == last else "uploads",
            trust="secure" if secure or (not uploads and is_secure[-1]) else "local",
            uploads=uploads,
            reports=reports,
            spanning=spanning,
            pending=pending,
            lost=lost,
            omitted=omitted,
            confidence=sample.confidence,
            min_crowd=crowd,
            suppressed=suppressed,
            reason=_why_suppressed(uploads, reports, pending, lost, crowd) if suppressed else None,
            provisional=bool(uploads) and is_provisional(metric.period, last, now),
            warnings=[BOTH_SENDS] if 0 < early < uploads else [],
            notes=[_EARLY] * bool(early) + [_FROM_JOINTS] * bool(parts),
        )
        if release == last_release and spanning > _MANY_SPANNING * uploads:
            answer.warnings.append(
                f"{spanning / uploads:.0%} of these uploads span a change of release, so they also "
                "tell of what devices did under an earlier one."
            )
        if pending > _MANY_PENDING * (uploads + pending) and not suppressed:
            answer.warnings.append(
                f"The figures leave out {counted(pending, 'upload')} not yet revealed, which is "
                f"{pending / accepted:.0%} of those accepted."
            )
        if lost:
            answer.warnings.append(
                f"{counted(lost, 'upload')} of the {accepted:,} accepted can never "
                "be revealed, so the figures leave them out. The usual causes are that this store "
                "or the partner's was restored, or that the partner was away for too long."
            )
        if omitted:
            is_many = omitted > _MANY_OMITTED * (uploads + omitted)
            (answer.warnings if is_many else answer.notes).append(_omission(uploads, omitted))
        answers.append(answer)
    return answers


def _omission(uploads: int, omitted: int) -> str:
    points = math.ceil(1000 * omitted / (uploads + omitted)) / 10
    return (
        f"The figures and their ranges are of {uploads:,} of the {uploads + omitted:,} uploads "
        "revealed. The rest are in batches so small, as of an old release or a rare segment, that "
        f"their noise would swamp the answer. A share of all could differ by up to {points:.1f} "
        "points."
    )


def _is_secure(plan: Plan, name: str) -> bool:
    return bool(plan.secure) and plan.metrics[sources(plan, name)[0]].mechanism.trust == "secure"


def _why_suppressed(uploads: int, reports: int, pending: int, lost: int, crowd: int) -> Reason:
    if reports + pending >= max(crowd, 1):
        return "pending"
    if reports + pending + lost >= max(crowd, 1):
        return "lost"
    return "too_few_reports" if uploads or pending or lost else "no_uploads"


@lru_cache(maxsize=4096)
def _day(number: int) -> str:
    return iso_day(number * DAY)
