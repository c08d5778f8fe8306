"""A metric's page: all its figures, and for one of them its trend and who it is highest among."""

import asyncio
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from aiohttp import web

from hubbub_analysis.query import SEGMENT, BadQuery
from hubbub_analysis.shapes import Answer, AnyAnswer, Distribution, Itemized, Ranking, Table, Vector
from hubbub_dashboards._pages.breakdowns import breakdowns_of, splits
from hubbub_dashboards._pages.joint import grid_of, outcomes_of
from hubbub_dashboards._pages.precision import how_to_halve
from hubbub_dashboards._pages.problems import explain
from hubbub_dashboards._pages.ranges import presets
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._pages.rows import page_of, search
from hubbub_dashboards._pages.trend import api_grouping, trend_of
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards.readings import Reading, by_name, leading, reading_of, readings

routes = web.RouteTableDef()
_MOST_GUESSES = 100


@routes.get("/apps/{app}/metrics/{metric}")
async def metric_page(request: web.Request) -> web.Response:
    view = await open_view(request, options=("item", "by", "q", "page", "rest", "check"))
    assert view.metric is not None
    try:
        context = await _figures(view, await view.query(view.metric.name))
    except BadQuery as error:
        context = {"problem": explain(view, error), "exports": []}
    context["presets"] = await presets(view)
    return await asyncio.to_thread(
        render, request, "metric.html", view=view, metric=view.metric, **context
    )


async def _figures(view: View, answer: AnyAnswer) -> dict[str, Any]:
    exports = [("Estimates", view.link(view.path, api=True))]
    context: dict[str, Any] = {"answer": answer, "exports": exports, "focus": None, "trend": None}
    if answer.suppressed:
        return context
    context |= _tables(view, answer) | {"advice": how_to_halve(view, answer)}
    if isinstance(answer, Ranking) and answer.open_ended and (guesses := _guesses(view)):
        checked = await view.query(answer.metric, {}, *guesses)
        context |= {"checked": checked, "guesses": [reading_of(checked, it) for it in guesses]}
        parameters = [*view.filters.items(), *(("item", guess) for guess in guesses)]
        exports.append(
            ("Your guesses", view.site.url(f"/v1/apps/{view.app}{view.path}", parameters))
        )
    source, focus = await _focus(view, answer)
    if focus is None:
        return context
    context |= {"source": source, "focus": focus}
    if focus.figure is None:
        return context
    items = [focus.name] if focus.figure.item or focus.figure.conditional else []
    trend, breakdowns = await asyncio.gather(
        trend_of(view, source, focus, items), breakdowns_of(view, answer.metric, focus.name, items)
    )
    exports += _exports(view, answer, focus, trend.by)
    advice = how_to_halve(view, answer, focus, trend.points)
    return context | {"trend": trend, "breakdowns": breakdowns, "advice": advice}


async def _focus(view: View, answer: AnyAnswer) -> tuple[AnyAnswer, Reading | None]:
    """Choose the figure whose trend is shown, and return it after the answer that holds it."""
    name = view.options.get("item")
    if isinstance(answer, Vector):
        return answer, None
    if name is None:
        return answer, leading(answer)
    if isinstance(answer, Ranking) and answer.open_ended and name not in by_name(answer):
        answer = await view.query(answer.metric, {}, name)
    return answer, reading_of(answer, name)


def _guesses(view: View) -> list[str]:
    """Return the strings that the reader asked to check, one from each line.

    A space at either end is hard to see and seldom meant, so a line is tried with and without it.
    """
    lines = view.options.get("check", "").splitlines()
    guesses = (each for line in lines if line.strip() for each in (line.strip(), line))
    return list(dict.fromkeys(guesses))[:_MOST_GUESSES]


def _exports(view: View, answer: Answer, focus: Reading, by: str) -> Iterator[tuple[str, str]]:
    figure = focus.figure
    named = bool(figure and (figure.item or figure.conditional)) and focus.label != answer.metric
    titles = {api_grouping(answer, by): by, "plan": "release"}
    for split in (api_grouping(answer, by), *splits(view)):
        title = titles.get(split, split.removeprefix(SEGMENT))
        changes = {"by": split, "item": focus.name if named else ""}
        title = f"{focus.label} by {title}" if named else f"By {title}"
        yield title, view.link(view.path, changes, api=True)


def _tables(view: View, answer: Answer) -> dict[str, Any]:
    options = view.options
    every = readings(answer, "item" if isinstance(answer, Itemized) else "vector")
    if isinstance(answer, Table):
        grid = grid_of(answer, every)
        return {
            "grid": grid,
            "seen": page_of(grid.rows, options, "page"),
            "outcomes": page_of(outcomes_of(answer), options, "rest"),
            "every": every,
        }
    found = search(every, options, attrgetter("label"))
    if isinstance(answer, Distribution | Vector):
        return {"every": every, "seen": page_of(found, options, "page"), "unseen": None}
    left_out = answer.left_out if isinstance(answer, Itemized) else []
    return {
        "every": every,
        "left_out": search(left_out, options, attrgetter("name")),
        "seen": page_of([each for each in found if each.is_seen], options, "page"),
        "unseen": page_of([each for each in found if not each.is_seen], options, "rest"),
    }
