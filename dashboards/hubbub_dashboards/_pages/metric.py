"""A metric's page: all its items, and for one figure its trend and who it is highest among."""

import asyncio
from collections.abc import Iterator
from datetime import date, timedelta

from aiohttp import web

from hubbub.core.metrics.set import SetMetric
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import SEGMENT, parse_question
from hubbub_dashboards._pages.charts import distribution_chart, trend_chart
from hubbub_dashboards._pages.precision import daily_pace, days_to_halve
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.rows import figure_of, is_seen, page_of, search
from hubbub_dashboards._pages.view import View, open_view

routes = web.RouteTableDef()
_TREND_DAYS = {"hour": 14, "day": 366, "week": 5 * 366, "month": 20 * 366}


@routes.get("/apps/{app}/metrics/{metric}")
async def metric_page(request: web.Request) -> web.Response:
    view = await open_view(request, options=("item", "q", "page", "rest", "check"))
    assert view.metric is not None
    answer = await view.query(view.metric.name)
    context: Json = {"view": view, "metric": view.metric, "answer": answer, "trend": []}
    context["exports"] = [("Estimates", view.link(view.path, api=True))]
    if answer["suppressed"]:
        return render(request, "metric.html", **context)
    name, items = view.metric.name, answer.get("items", [])
    largest: Json = max(items, key=lambda item: (is_seen(item), item["share"]), default={})
    focus = view.options.get("item") or largest.get("name")
    asked = [focus] if focus else []
    recent = _recent(view, answer)
    by_period, *breakdowns = await asyncio.gather(
        view.query(name, {"by": "period", **recent}, *asked),
        *(view.query(name, {"by": by}, *asked) for by in _splits(view)),
    )
    source = answer
    if focus and focus not in (item["name"] for item in items):  # a string that was not found
        source = await view.query(name, {}, focus)
    item = next((item for item in source.get("items", ()) if item["name"] == focus), None)
    guesses = [line for line in view.options.get("check", "").splitlines() if line]
    trend = [(group, figure_of(group, focus)) for group in by_period["groups"]]
    pace = daily_pace(by_period["groups"])
    context |= {
        "focus": focus,
        "figure": figure_of(source, focus),
        "uploads": (item or answer)["uploads"],
        "is_seen": item is None or is_seen(item),
        "pace": pace,
        "days_to_halve": days_to_halve(answer["uploads"], pace),
        "trend": trend,
        "trend_is_cut": bool(recent),
        "trend_chart": trend_chart(trend, view.period, shares="mean" not in answer),
        "breakdowns": breakdowns,
        "checked": (await view.query(name, {}, *guesses)).get("items") if guesses else [],
        "cap": _cap(view, name),
        **_tables(view, answer),
    }
    context["exports"] += _exports(view, focus or "", guesses)
    return render(request, "metric.html", **context)


def _recent(view: View, answer: Json) -> dict[str, str]:
    """The filter that keeps a trend to a few hundred points, if one is needed."""
    first = date.fromisoformat(answer["to"]) - timedelta(_TREND_DAYS[view.period] - 1)
    return {"from": first.isoformat()} if first.isoformat() > answer["from"] else {}


def _splits(view: View) -> Iterator[str]:
    options = [*["plan"] * (len(view.releases) > 1), *(SEGMENT + name for name in view.segments)]
    return (by for by in options if by not in view.filters)


def _cap(view: View, name: str) -> int | None:
    """The lowest `max_items` among the selected releases that have one."""
    chosen = parse_question(view.plans, view.filters.items()).selection.plans
    sets = [metric for plan in chosen if isinstance(metric := plan.metrics[name], SetMetric)]
    return min((each.max_items for each in sets if each.max_items < len(each.items)), default=None)


def _exports(view: View, focus: str, guesses: list[str]) -> Iterator[tuple[str, str]]:
    for by in ("period", *_splits(view)):
        split = {"period": view.period, "plan": "release"}.get(by, by.removeprefix(SEGMENT))
        title = f"{focus:.30} by {split}" if focus not in ("", "true") else f"By {split}"
        yield title, view.link(view.path, {"by": by, "item": focus}, api=True)
    if guesses:
        parameters = [*view.filters.items(), *(("item", guess) for guess in guesses)]
        yield "Your guesses", view.site.url(f"/v1/apps/{view.app}{view.path}", parameters)


def _tables(view: View, answer: Json) -> Json:
    items = search(answer.get("items", []), view.options.get("q", ""))
    if answer["type"] == "histogram":
        buckets = page_of(items, view.options, "page")
        return {"seen": buckets, "distribution_chart": distribution_chart(buckets.rows)}
    return {
        "seen": page_of([item for item in items if is_seen(item)], view.options, "page"),
        "unseen": page_of([item for item in items if not is_seen(item)], view.options, "rest"),
    }
