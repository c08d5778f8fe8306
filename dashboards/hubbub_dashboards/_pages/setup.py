"""The way in: the list of apps, and what to do while there is no app or no upload."""

from aiohttp import web

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub.core.metrics.number import NumberMetric
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_dashboards._catalog import health, list_apps
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._pages.view import View, open_view
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
_DEFAULT_COLLECTOR = "http://127.0.0.1:8470"
_EXAMPLES = 6


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    site = request.app[SITE]
    listed = await list_apps(site.store)
    if len(listed) == 1:
        return redirect(site.url(f"/apps/{listed[0]['app']}"))
    return render(request, "home.html", listed=listed, apps=[each["app"] for each in listed])


@routes.get("/apps/{app}/setup")
async def setup(request: web.Request) -> web.Response:
    return await setup_page(request, await open_view(request, "/setup"))


@routes.get("/apps/{app}/arrivals")
async def arrivals(request: web.Request) -> web.Response:
    view = await open_view(request)
    return render(request, "arrivals.html", view=view, **await _arrivals(view))


async def setup_page(request: web.Request, view: View) -> web.Response:
    url = view.site.collector_url or _DEFAULT_COLLECTOR
    metrics = list(view.plans[-1].metrics.values())[:_EXAMPLES]
    lines = [
        "import hubbub",
        "",
        "telemetry = hubbub.Client(",
        '    "hubbub.lock",',
        f"    url={_literal(url)},",
        '    consent="opt-out",',
        ")",
        *(f"telemetry.record({', '.join(map(_literal, _example(each)))})" for each in metrics),
        "",
        "# Only for this trial: send now, without waiting for the period to end.",
        "telemetry.flush(timeout=10)",
    ]
    return render(request, "setup.html", view=view, code="\n".join(lines), **await _arrivals(view))


async def _arrivals(view: View) -> Json:
    state = await health(view.site.store)
    return {
        "uploads": sum(period["uploads"] for period in await view.activity()),
        "backlog": state["backlog"],
        "rejected": sum(state["rejected"].values()),
    }


def _example(metric: Metric) -> tuple[str | float, ...]:
    """The arguments of a call of `record` that the metric accepts."""
    if isinstance(metric, NumberMetric):
        return metric.name, (metric.min + metric.max) / 2
    if isinstance(metric, HistogramMetric):
        return metric.name, metric.buckets[0]
    if metric.type == "flag":
        return (metric.name,)
    return metric.name, next(iter(KINDS[metric.type].names(metric)), "example")


def _literal(value: str | float) -> str:
    text = repr(value)
    if not isinstance(value, str):
        return text.removesuffix(".0")
    return text if '"' in text else f'"{text[1:-1]}"'
