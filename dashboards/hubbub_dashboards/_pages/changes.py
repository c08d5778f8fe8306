"""What changed: every metric compared since the last release, and since the last range."""

from dataclasses import dataclass, field

from aiohttp import web

from hubbub_analysis.changes import Comparison
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.query import BASELINE, BadQuery
from hubbub_dashboards._pages.differences import Difference, differences, unmatched
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.suggestions import Suggestion, over_time
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards.readings import Reading

routes = web.RouteTableDef()
_CHANGES_OF_A_METRIC = 3
_NOT_ON_BOTH = "Not collected on both sides"


@dataclass
class Panel:
    suggestion: Suggestion
    # For each metric: its largest real changes, and how many more it has.
    found: dict[str, tuple[list[Difference], int]] = field(default_factory=dict)
    added: dict[str, list[Reading]] = field(default_factory=dict)
    removed: dict[str, list[Reading]] = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)  # metrics, by the reason
    warnings: list[str] = field(default_factory=list)
    compared: int = 0
    provisional: bool = False


@routes.get("/apps/{app}/changes")
async def changes(request: web.Request) -> web.Response:
    view = await open_view(request)
    panels = [await _panel(view, suggestion) for suggestion in await over_time(view)]
    return render(request, "changes.html", view=view, panels=panels)


async def _panel(view: View, suggestion: Suggestion) -> Panel:
    panel = Panel(suggestion)
    for name in view.metrics:
        try:
            # Searching every metric gives noise more chances, so each must pass a stricter test.
            comparison = await view.compare(name, suggestion.parameters, len(view.metrics))
        except BadQuery as error:
            why = _one_period(view, name) if error.problem == "same_sides" else _NOT_ON_BOTH
            panel.skipped.setdefault(why, []).append(name)
            continue
        if why := _why_not(view, comparison, suggestion):
            panel.skipped.setdefault(why, []).append(name)
            continue
        panel.compared += 1
        panel.provisional |= comparison.provisional
        every = comparison.quantile_changes + comparison.changes
        if real := differences(comparison, [each for each in every if each.real]):
            first = real[:_CHANGES_OF_A_METRIC]
            if quantiles := [each for each in real if each.change in comparison.quantile_changes]:
                first = quantiles  # a changed quantile sums up the changes in the buckets
            panel.found[name] = first, len(real) - len(first)
            panel.warnings += [f"{name}: {warning}" for warning in comparison.warnings]
        for each, reading in unmatched(comparison):
            if each.reason == "not_listed":
                side = panel.added if each.side == "current" else panel.removed
                side.setdefault(name, []).append(reading)
    return panel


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
