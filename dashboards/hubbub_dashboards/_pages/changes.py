"""What changed: every metric compared since the last release, and since the last range."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web

import hubbub_aggregator as aggregator
from hubbub_analysis.changes import Change, Comparison
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.query import BASELINE, SEGMENT, BadQuery
from hubbub_analysis.searching import SMALL_CHANGES_HIDE
from hubbub_dashboards._pages.differences import DifferenceRow, differences, unmatched
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.suggestions import Suggestion, over_time
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards.readings import Reading

routes = web.RouteTableDef()
_CHANGES_OF_A_METRIC = 3


class Found(NamedTuple):
    """A metric's changes of one verdict, among all devices or within one value of a segment."""

    metric: str
    filters: Mapping[str, str]  # that narrow it to the segment value; empty for all devices
    largest: list[DifferenceRow]
    more: int


@dataclass
class Panel:
    """All that differs between the two sides of one suggested comparison."""

    suggestion: Suggestion
    real: list[Found] = field(default_factory=list)
    differing: list[Found] = field(default_factory=list)  # beyond noise, but not real
    added: dict[str, list[Reading]] = field(default_factory=dict)
    removed: dict[str, list[Reading]] = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)  # metrics, by the reason
    warnings: list[str] = field(default_factory=list)
    compared: int = 0
    provisional: bool = False

    def add(self, comparison: Comparison, changes: list[Change], within: dict[str, str]) -> None:
        """List each of `changes` under its verdict, unless it could be noise."""
        for verdict, tier in (("real", self.real), ("differs", self.differing)):
            rows = differences(comparison, [each for each in changes if each.verdict == verdict])
            # A changed quantile sums up the changes in the buckets.
            quantiles = [each for each in rows if each.change in comparison.quantile_changes]
            if largest := quantiles or rows[:_CHANGES_OF_A_METRIC]:
                tier.append(Found(comparison.metric, within, largest, len(rows) - len(largest)))


@routes.get("/apps/{app}/changes")
async def changes(request: web.Request) -> web.Response:
    view = await open_view(request)
    panels = [await panel_of(view, suggestion) for suggestion in await over_time(view)]
    return render(request, "changes.html", view=view, panels=panels, caveat=SMALL_CHANGES_HIDE)


async def panel_of(view: View, suggestion: Suggestion) -> Panel:
    """Search the metrics of `view` for changes between the two sides of `suggestion`."""
    panel, parameters = Panel(suggestion), suggestion.parameters.items()
    found = await aggregator.find_changes(
        view.site.store, view.app, view.metrics, parameters, view.now
    )
    for name, (whole, within) in found.items():
        if isinstance(whole, BadQuery):
            panel.skipped.setdefault(_why_refused(view, name, whole), []).append(name)
            continue
        if why := _why_not(view, whole, suggestion):
            panel.skipped.setdefault(why, []).append(name)
            continue
        panel.compared += 1
        panel.provisional |= whole.provisional
        panel.add(whole, whole.all_changes, {})
        for part in within:
            panel.add(part.comparison, part.changes, {SEGMENT + part.segment: part.value})
        if any(each.metric == name for each in panel.real):
            panel.warnings += [f"{name}: {warning}" for warning in whole.warnings]
        for each, reading in unmatched(whole):
            if each.reason == "not_listed":
                side = panel.added if each.side == "current" else panel.removed
                side.setdefault(name, []).append(reading)
    return panel


def _why_refused(view: View, metric: str, error: BadQuery) -> str:
    if error.problem == "same_sides":
        return _one_period(view, metric)
    if error.problem == "not_split":
        return "Not split by these filters"
    return "Not collected on both sides"


def _why_not(view: View, comparison: Comparison, suggestion: Suggestion) -> str:
    ours, theirs = comparison.current, comparison.baseline
    by_dates = BASELINE + "from" in suggestion.parameters
    if by_dates and ours.first_day and theirs.last_day and ours.first_day <= theirs.last_day:
        return _one_period(view, comparison.metric)
    reason = ours.reason or theirs.reason
    return f"{REASONS[reason]} on one side" if reason else ""


def _one_period(view: View, metric: str) -> str:
    period = view.metrics[metric].period
    return f"Sent once a {period}, and the two ranges share a {period}"
