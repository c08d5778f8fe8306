"""The query API: each route answers in JSON, or with `format=csv` in CSV."""

from collections.abc import Iterable
from typing import Literal

from aiohttp import web
from msgspec import Struct, structs

import hubbub_aggregator as aggregator
from hubbub_analysis.query import BadQuery
from hubbub_dashboards._catalog import Apps, describe_app, list_apps
from hubbub_dashboards._health import health
from hubbub_dashboards._replies import named, send_csv, send_json
from hubbub_dashboards._site import SITE
from hubbub_dashboards.csv_export import csv_lines, filters_text, table_lines

routes = web.RouteTableDef()


class Alive(Struct):
    status: Literal["ok"]


@routes.get("/healthz")
async def healthz(request: web.Request) -> web.Response:
    await request.app[SITE].store.ping()
    return web.json_response(structs.asdict(Alive("ok")))


@routes.get("/v1/apps")
async def apps(request: web.Request) -> web.StreamResponse:
    _parameters(request, allowed=())
    body = Apps(await list_apps(request.app[SITE].store))
    rows = (structs.asdict(app) | {"metric": metric} for app in body.apps for metric in app.metrics)
    return await _reply(request, body, "apps", table_lines(("app", "period", "metric"), rows))


@routes.get("/v1/apps/{app}")
async def one_app(request: web.Request) -> web.StreamResponse:
    site, app = request.app[SITE], request.match_info["app"]
    parameters = _parameters(request, allowed=("from", "to", "plan", "segment"))
    body = await describe_app(site.store, app, parameters, site.clock())
    head = {"app": app, "filters": filters_text(body.filters)}
    rows = (head | structs.asdict(period) for period in body.activity)
    lines = table_lines(("app", "period", "uploads", "provisional", "filters"), rows)
    return await _reply(request, body, f"{app} activity {named(body.filters)}", lines)


@routes.get("/v1/apps/{app}/devices")
async def devices(request: web.Request) -> web.StreamResponse:
    site, app = request.app[SITE], request.match_info["app"]
    body = await aggregator.count_devices(site.store, app, _parameters(request), site.clock())
    name = f"{app} devices by {body.by} {body.split or ''} {named(body.filters)}"
    return await _reply(request, body, name, csv_lines(body))


@routes.get("/v1/apps/{app}/metrics/{metric}")
async def estimate(request: web.Request) -> web.StreamResponse:
    site, app, metric = request.app[SITE], request.match_info["app"], request.match_info["metric"]
    body = await aggregator.answer(site.store, app, metric, _parameters(request), site.clock())
    grouping = f"by {body.by}" if body.by else ""
    name = f"{app} {metric} {grouping} {named(body.filters)}"
    return await _reply(request, body, name, csv_lines(body))


@routes.get("/v1/apps/{app}/metrics/{metric}/compare")
async def comparison(request: web.Request) -> web.StreamResponse:
    site, app, metric = request.app[SITE], request.match_info["app"], request.match_info["metric"]
    body = await aggregator.compare(site.store, app, metric, _parameters(request), site.clock())
    ours, theirs = (named(side.filters) or "all" for side in (body.current, body.baseline))
    return await _reply(request, body, f"{app} {metric} {ours} against {theirs}", csv_lines(body))


@routes.get("/v1/health")
async def intake_health(request: web.Request) -> web.StreamResponse:
    site = request.app[SITE]
    _parameters(request, allowed=())
    body = await health(site.store, site.clock())
    lines = table_lines(("day", "app", "reason", "uploads"), map(structs.asdict, body.rejections))
    return await _reply(request, body, "rejections", lines)


def _parameters(
    request: web.Request, allowed: tuple[str, ...] | None = None
) -> list[tuple[str, str]]:
    """All but `format`, which is checked here, before any work is done."""
    if request.query.getall("format", []) not in ([], [""], ["json"], ["csv"]):
        raise BadQuery("format", "unknown_parameter", "must be json or csv, given once.")
    parameters = [(name, value) for name, value in request.query.items() if name != "format"]
    for name, _ in parameters:
        if allowed is not None and name.partition(".")[0] not in allowed:
            known = ", ".join((*allowed, "format")).replace("segment", "segment.NAME")
            message = f"is not a parameter here. Known: {known}."
            raise BadQuery(f"{name:.80}", "unknown_parameter", message)
    return parameters


async def _reply(
    request: web.Request, body: Struct, name: str, lines: Iterable[str]
) -> web.StreamResponse:
    if request.query.get("format") == "csv":
        return await send_csv(request, lines, name)
    return await send_json(request, body, name)
