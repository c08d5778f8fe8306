"""An app at a glance. What is slow to work out is fetched as a fragment once the page is up."""

import asyncio
from dataclasses import replace
from typing import Any

from aiohttp import web

from hubbub.core.metrics.base import Metric
from hubbub_analysis.query import BadQuery, parse_selection
from hubbub_analysis.shapes import Answer
from hubbub_dashboards._pages.adoption import adoption_of
from hubbub_dashboards._pages.device_split import device_split_of
from hubbub_dashboards._pages.people import environments_of, people_of
from hubbub_dashboards._pages.problems import explain
from hubbub_dashboards._pages.ranges import presets
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.retention import retention_of
from hubbub_dashboards._pages.rows import search
from hubbub_dashboards._pages.setup import setup_page
from hubbub_dashboards._pages.view import View, open_view

routes = web.RouteTableDef()
_CARDS_AT_ONCE = 9
_OF_ONE_METRIC = ("release_lacks_metric", "not_counted", "not_split")


@routes.get("/apps/{app}")
async def overview(request: web.Request) -> web.Response:
    view = await open_view(request, options=("q", "by", "split"))
    context: dict[str, Any] = {"people": None, "exports": []}
    try:
        context |= await _figures(view)
    except BadQuery as error:
        context["problem"] = explain(view, error)
    unfiltered = replace(view, filters={})
    if not context["people"] and not await unfiltered.activity():
        return await setup_page(request, unfiltered)
    context |= {"view": view, "presets": await presets(view), **_promise(view)}
    return await asyncio.to_thread(render, request, "overview.html", **context)


@routes.get("/apps/{app}/metrics/{metric}/card")
async def card(request: web.Request) -> web.Response:
    view = await open_view(request)
    assert view.metric is not None
    answer = await _answer(view, view.metric)
    return render(request, "card.html", view=view, metric=view.metric, answer=answer)


async def _figures(view: View) -> dict[str, Any]:
    activity = await view.activity()
    if not activity:
        return {}
    # Raise here if the `devices` filter can't be used, so that each card need not say so.
    parse_selection(view.plans, [(it, view.filters.get(it, "")) for it in ("plan", "devices")])
    metrics = search(view.metrics.values(), view.options, lambda it: f"{it.name} {it.description}")
    first = metrics[:_CARDS_AT_ONCE]
    answers = await asyncio.gather(*(_answer(view, metric) for metric in first))
    people = await people_of(view, activity)
    exports = [(f"Uploads per {view.period}", view.url("", view.counting, api=True))]
    if people.is_counted:
        exports[:0] = [
            (f"Devices by {by}", view.url("/devices", view.counting | {"by": by}, api=True))
            for by in people.choices
        ]
    if divided := await device_split_of(view, people):
        parameters = view.counting | {"by": divided.by, "split": divided.split}
        title = f"Devices by {divided.choices[divided.split]}"
        exports.append((title, view.url("/devices", parameters, api=True)))
    return {
        "people": people,
        "device_split": divided,
        "environments": await environments_of(view, people.choices[-1])
        if people.is_counted
        else None,
        "adoption": await adoption_of(view, people.by),
        "retention": await retention_of(view),
        "exports": exports,
        "cards": list(zip(first, answers, strict=True)),
        "later": metrics[len(first) :],
        "confidence": next((each.confidence for each in answers if isinstance(each, Answer)), None),
    }


async def _answer(view: View, metric: Metric) -> Answer | str:
    """Query a metric, or say in a sentence why it lacks a filter that the app as a whole has."""
    try:
        return await view.query(metric.name)
    except BadQuery as error:
        if error.problem in _OF_ONE_METRIC:
            return explain(replace(view, metric=metric), error).title + "."
        raise


def _promise(view: View) -> dict[str, Any]:
    """Return the weakest privacy promise that any release makes, in each trust mode."""
    secure = [plan for plan in view.plans if plan.secure]
    local = [plan.secure.local_epsilon if plan.secure else plan.epsilon for plan in view.plans]
    return {
        "secure": secure[-1].secure if secure else None,
        "budgets": [plan.budget for plan in view.plans],
        "followed": [name for name, metric in view.metrics.items() if metric.followed],
        "is_secure": bool(view.plans[-1].secure),
        "secure_epsilon": max((plan.epsilon for plan in secure), default=None),
        "delta": max((plan.secure.delta for plan in secure if plan.secure), default=None),
        "local_epsilon": max(filter(None, local), default=None),
    }
