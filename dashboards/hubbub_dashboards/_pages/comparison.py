"""One metric under two selections, with the changes that are real set apart."""

import asyncio
from dataclasses import replace
from operator import attrgetter
from typing import Any

from aiohttp import web

from hubbub_analysis.changes import Comparison
from hubbub_analysis.query import BASELINE, BadQuery, parse_query
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.differences import differences, side_title, unmatched
from hubbub_dashboards._pages.problems import explain
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._pages.rows import page_of, search
from hubbub_dashboards._pages.suggestions import between_groups, over_time
from hubbub_dashboards._pages.view import View, open_view

routes = web.RouteTableDef()


@routes.get("/apps/{app}/metrics/{metric}/compare")
async def comparison_page(request: web.Request) -> web.Response:
    view = await open_view(request, "/compare", options=(BASELINE, "q", "page", "rest"))
    assert view.metric is not None
    baseline = view.filters if view.baseline is None else view.baseline
    context: dict[str, Any] = {"comparison": None, "suggestions": [], "exports": []}
    try:
        parse_query(view.app_plans, view.metric.name, view.filters.items())
        context["suggestions"] = suggestions = await _suggestions(view)
        if view.baseline is None and suggestions:
            return redirect(suggestions[0][1])
        comparison = await view.compare(view.metric.name, against(view.filters, baseline))
        context |= await asyncio.to_thread(_figures, view, comparison)
    except BadQuery as error:
        if error.problem != "same_sides":  # the page then asks for a difference
            context["problem"] = explain(view, error)
    swapped = view.url(view.path, against(baseline, view.filters) | view.options)
    context |= {"view": view, "metric": view.metric, "baseline": baseline, "swapped": swapped}
    return await asyncio.to_thread(render, request, "comparison.html", **context)


async def _suggestions(view: View) -> list[tuple[str, str]]:
    """Return titles and links of other comparisons, under the filters that both sides share."""
    view = replace(view, filters=view.shared, baseline=None)
    found = [*await over_time(view), *between_groups(view)]
    return [(each.title, view.url(view.path, each.parameters)) for each in found]


def _figures(view: View, comparison: Comparison) -> dict[str, Any]:
    rows = differences(comparison, comparison.changes)
    conditionals = differences(comparison, comparison.conditional_changes)
    # The answer's own filters have the dates that were chosen for a baseline that gave none.
    ours, theirs = comparison.current.filters, comparison.baseline.filters
    return {
        "comparison": comparison,
        "exports": [("Comparison", view.url(view.path, view.parameters, api=True))],
        "titles": {
            "current": side_title(ours, theirs, comparison.current),
            "baseline": side_title(theirs, ours, comparison.baseline),
        },
        "quantiles": differences(comparison, comparison.quantile_changes),
        "conditionals": page_of(
            search(conditionals, view.options, attrgetter("label")), view.options, "rest"
        ),
        "same_dates": all(ours.get(name) == theirs.get(name) for name in ("from", "to")),
        "unmatched": search(unmatched(comparison), view.options, lambda each: each[1].label),
        "page": page_of(search(rows, view.options, attrgetter("label")), view.options, "page"),
    }
