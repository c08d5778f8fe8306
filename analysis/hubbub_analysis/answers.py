"""Totals as the objects that the query API returns. Nothing here reads a store or a clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY, period_end
from hubbub_analysis.kinds.base import Asked, Figures, Json, Kind, Part
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.query import iso_day
from hubbub_analysis.selection import Total

# An upload arrives when the app next runs, and most people come back within a week.
SETTLING_DAYS = 7


def is_provisional(period: str, start: int, now: float) -> bool:
    return now < period_end(period, start) + SETTLING_DAYS * DAY


def merge_by_plan(totals: Sequence[Total], plans: Sequence[Plan]) -> list[Total]:
    """One total for each plan that has any, in the order of `plans`."""
    merged: dict[bytes, Total] = {}
    for total in totals:
        before = merged.get(total.plan.digest)
        merged[total.plan.digest] = (
            total
            if before is None
            else Total(
                plan=total.plan,
                group=None,
                uploads=before.uploads + total.uploads,
                first_period=min(before.first_period, total.first_period),
                last_period=max(before.last_period, total.last_period),
                reports=before.reports + total.reports,
                counts=before.counts + total.counts,
            )
        )
    return [merged[plan.digest] for plan in plans if plan.digest in merged]


@dataclass(frozen=True)
class Evidence:
    """All that a selection holds about one metric."""

    plans: Sequence[Plan]  # those that were selected, oldest first
    name: str
    totals: Sequence[Total]  # at most one for each plan, in their order

    @property
    def metric(self) -> Metric:
        return self.plans[-1].metrics[self.name]

    @property
    def kind(self) -> Kind[Any]:
        return KINDS[self.metric.type]

    @property
    def parts(self) -> list[Part[Any]]:
        return [
            Part(total.plan.metrics[self.name], total.uploads, total.reports, total.counts)
            for total in self.totals
        ]

    @property
    def reports(self) -> int:
        return sum(total.reports for total in self.totals)

    @property
    def min_crowd(self) -> int:
        merged = [total.plan for total in self.totals] or self.plans[-1:]
        return max(plan.min_crowd for plan in merged)

    @property
    def suppressed(self) -> bool:
        return self.reports < max(self.min_crowd, 1)

    def figures(self, asked: Asked) -> Figures:
        return self.kind.figures(self.parts, replace(asked, min_crowd=self.min_crowd))


def answer(evidence: Evidence, asked: Asked, now: float) -> Json:
    plan, totals = evidence.plans[-1], evidence.totals
    first = min((total.first_period for total in totals), default=None)
    last = max((total.last_period for total in totals), default=None)
    if evidence.suppressed:
        keys, warnings = evidence.kind.withheld(evidence.metric), []
    else:
        asked = replace(asked, min_crowd=evidence.min_crowd)
        estimate = evidence.kind.estimate(evidence.parts, asked)
        keys, warnings = estimate.keys, estimate.warnings
    return {
        "app": plan.app,
        "metric": evidence.name,
        "type": evidence.metric.type,
        "from": None if first is None else iso_day(first),
        "to": None if last is None else iso_day(period_end(plan.period, last) - 1),
        "uploads": sum(total.uploads for total in totals),
        "reports": evidence.reports,
        "confidence": asked.confidence,
        "min_crowd": evidence.min_crowd,
        "suppressed": evidence.suppressed,
        "provisional": last is not None and is_provisional(plan.period, last, now),
        "warnings": warnings,
        **keys,
    }


def changes(current: Evidence, baseline: Evidence, asked: Asked) -> list[Json]:
    """Current less baseline, for each figure that both have, the largest change first.

    `low` and `high` hold for that figure alone. `real` says that 0 is ruled out even by intervals
    that hold for all the figures together, so noise alone marks any of them with a chance of at
    most 1 - confidence.
    """
    if current.suppressed or baseline.suppressed:
        return []
    ours, theirs = current.figures(asked), baseline.figures(asked)
    if current.kind.open_ended and asked.items is None:
        asked = replace(asked, items=tuple(dict.fromkeys(ours.names + theirs.names)))
        ours, theirs = current.figures(asked), baseline.figures(asked)
    names, difference, low, high = _subtract(ours, theirs)
    if not names:
        return []
    joint = replace(asked, confidence=1 - (1 - asked.confidence) / len(names))
    _, _, joint_low, joint_high = _subtract(current.figures(joint), baseline.figures(joint))
    real = (joint_low > 0) | (joint_high < 0)
    widest = current.kind.span(current.metric)
    difference, low, high = np.clip([difference, low, high], -widest, widest)
    return [
        {
            "name": names[at],
            "difference": float(difference[at]),
            "low": float(low[at]),
            "high": float(high[at]),
            "real": bool(real[at]),
        }
        for at in np.lexsort((-np.abs(difference), ~real))
    ]


def _subtract(ours: Figures, theirs: Figures) -> Figures:
    """Independent errors add in squares, each taken on the side that matters (Newcombe)."""
    position = {name: at for at, name in enumerate(theirs.names)}
    mine = [at for at, name in enumerate(ours.names) if name in position]
    names = [ours.names[at] for at in mine]
    value, low, high = np.array(ours[1:])[:, mine]
    base, base_low, base_high = np.array(theirs[1:])[:, [position[name] for name in names]]
    difference = value - base
    return Figures(
        names,
        difference,
        difference - np.hypot(value - low, base_high - base),
        difference + np.hypot(high - value, base - base_low),
    )
