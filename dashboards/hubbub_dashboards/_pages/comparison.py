"""One metric under two selections, with the changes that are real set apart."""

from dataclasses import replace

from aiohttp import web

from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BASELINE, SEGMENT, BadQuery
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._pages.rows import page_of, search
from hubbub_dashboards._pages.suggestions import between_segments, over_time
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards._pages.wording import dates

routes = web.RouteTableDef()


@routes.get("/apps/{app}/metrics/{metric}/compare")
async def comparison_page(request: web.Request) -> web.Response:
    view = await open_view(request, "/compare", options=(BASELINE, "q", "page"))
    assert view.metric is not None
    changes = {name: value for name, value in view.options.items() if name.startswith(BASELINE)}
    baseline = view.filters | {name.removeprefix(BASELINE): each for name, each in changes.items()}
    # A suggestion starts from what the two sides share, not from this comparison.
    shared = {name: value for name, value in view.filters.items() if baseline[name] == value}
    suggestions = await _suggestions(replace(view, filters=shared))
    if not changes and suggestions:
        return redirect(suggestions[0][1])
    try:
        comparison = await view.compare(view.metric.name, changes)
    except BadQuery as error:
        if error.parameter != "baseline":
            raise
        comparison = None  # the two sides are the same, and the page asks for a difference
    found = comparison["changes"] if comparison else []
    return render(
        request,
        "comparison.html",
        view=view,
        metric=view.metric,
        comparison=comparison,
        changes=changes,
        baseline=baseline,
        titles=(_title(view.filters, baseline), _title(baseline, view.filters)),
        suggestions=suggestions,
        one_sided=_one_sided(comparison) if comparison else [],
        page=page_of(search(found, view.options.get("q", "")), view.options, "page"),
    )


async def _suggestions(view: View) -> list[tuple[str, str]]:
    suggestions = [*over_time(view, await view.activity()), *between_segments(view)]
    return [(each.title, view.link(view.path, each.changes)) for each in suggestions]


def _one_sided(comparison: Json) -> list[list[Json]]:
    """For each side, the items that the other's releases don't list."""
    compared = {change["name"] for change in comparison["changes"]}
    return [
        [item for item in comparison[side].get("items", ()) if item["name"] not in compared]
        for side in ("current", "baseline")
    ]


def _title(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """A side, named by what sets it apart from the other."""
    differing = [name for name in ours | theirs if ours.get(name, "") != theirs.get(name, "")]
    parts = []
    if "plan" in differing:
        parts.append(f"Release {ours['plan']}" if ours.get("plan") else "All releases")
    parts += [
        ours.get(name) or f"any {name.removeprefix(SEGMENT)}"
        for name in differing
        if name.startswith(SEGMENT)
    ]
    if "from" in differing or "to" in differing:
        parts.append(dates(ours.get("from"), ours.get("to")))
    return ", ".join(parts)
