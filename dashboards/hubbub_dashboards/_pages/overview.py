"""An app at a glance. What is slow to work out is fetched as a fragment once the page is up."""

import asyncio
from dataclasses import replace

from aiohttp import web

from hubbub.core.metrics.base import Metric
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BadQuery
from hubbub_dashboards._pages.charts import activity_chart
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.setup import setup_page
from hubbub_dashboards._pages.suggestions import Suggestion, over_time
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards._pages.wording import odds_in_words

routes = web.RouteTableDef()
_CARDS_AT_ONCE = 9
_CHANGES_OF_A_METRIC = 3
_MOST_CONFIDENCE = 0.9999


@routes.get("/apps/{app}")
async def overview(request: web.Request) -> web.Response:
    view = await open_view(request, options=("q",))
    periods = await view.activity()
    if not periods and not await replace(view, filters={}).activity():
        return await setup_page(request, view)
    wanted = view.options.get("q", "").strip().casefold()
    metrics = [
        metric
        for metric in view.metrics.values()
        if wanted in f"{metric.name} {metric.description}".casefold()
    ]
    first = metrics[:_CARDS_AT_ONCE] if periods else []
    answers = await asyncio.gather(*(_answer(view, metric) for metric in first))
    settled = [period for period in periods if not period["provisional"]]
    epsilon = max(plan.epsilon for plan in view.plans)
    return render(
        request,
        "overview.html",
        view=view,
        periods=periods,
        typical=settled or periods,
        chart=activity_chart(periods),
        cards=list(zip(first, answers, strict=True)),
        later=metrics[len(first) :],
        comparable=bool(over_time(view, periods)),
        epsilon=epsilon,
        odds=odds_in_words(epsilon),
    )


@routes.get("/apps/{app}/metrics/{metric}/card")
async def card(request: web.Request) -> web.Response:
    view = await open_view(request)
    assert view.metric is not None
    answer = await _answer(view, view.metric)
    return render(request, "card.html", view=view, metric=view.metric, answer=answer)


@routes.get("/apps/{app}/changes")
async def changes(request: web.Request) -> web.Response:
    view = await open_view(request)
    suggestions = over_time(view, await view.activity())
    panels = [await _real_changes(view, suggestion) for suggestion in suggestions]
    return render(request, "changes.html", view=view, panels=panels)


async def _answer(view: View, metric: Metric) -> Json | None:
    """None where the chosen release or segment exists only in plans that lack the metric."""
    try:
        return await view.query(metric.name)
    except BadQuery:
        return None


async def _real_changes(view: View, suggestion: Suggestion) -> Json:
    """Searching every metric gives noise more chances, so each must pass a stricter test."""
    doubt = 1 - float(view.filters.get("confidence", 0.95))
    strict = {"confidence": str(min(1 - doubt / len(view.metrics), _MOST_CONFIDENCE))}
    found: list[tuple[Metric, Json]] = []
    warnings: list[str] = []
    compared, provisional = 0, False
    for metric in view.metrics.values():
        try:
            comparison = await view.compare(metric.name, suggestion.changes | strict)
        except BadQuery:  # one of the releases lacks the metric
            continue
        compared += not comparison["suppressed"]
        provisional |= comparison["provisional"]
        if real := {change["name"] for change in comparison["changes"] if change["real"]}:
            usual = await view.compare(metric.name, suggestion.changes)
            largest = [change for change in usual["changes"] if change["name"] in real]
            found += [(metric, change) for change in largest[:_CHANGES_OF_A_METRIC]]
            warnings += [f"{metric.name}: {warning}" for warning in usual["warnings"]]
    return {
        "suggestion": suggestion,
        "found": found,
        "compared": compared,
        "provisional": provisional,
        "warnings": warnings,
    }
