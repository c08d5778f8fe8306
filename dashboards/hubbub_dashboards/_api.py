"""The query API: each route answers in JSON, or with `format=csv` in CSV."""

import asyncio
import json
from collections.abc import Callable

import msgspec
from aiohttp import web

from hubbub_aggregator.answering import compare, query
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BadQuery
from hubbub_dashboards._catalog import describe_app, list_apps
from hubbub_dashboards._health import health
from hubbub_dashboards._site import SITE
from hubbub_dashboards.csv_export import answer_csv, table_csv

routes = web.RouteTableDef()


@routes.get("/healthz")
async def healthz(request: web.Request) -> web.Response:
    await request.app[SITE].store.ping()
    return web.json_response({"status": "ok"})


@routes.get("/v1/apps")
async def apps(request: web.Request) -> web.Response:
    def as_csv(body: Json) -> str:
        rows = ({**app, "metric": metric} for app in body["apps"] for metric in app["metrics"])
        return table_csv(("app", "period", "metric"), rows)

    _parameters(request, allowed=())
    return await _reply(request, {"apps": await list_apps(request.app[SITE].store)}, "apps", as_csv)


@routes.get("/v1/apps/{app}")
async def one_app(request: web.Request) -> web.Response:
    def as_csv(body: Json) -> str:
        rows = ({"app": app, **period} for period in body["activity"])
        return table_csv(("app", "period", "uploads", "provisional"), rows)

    site, app = request.app[SITE], request.match_info["app"]
    parameters = _parameters(request, allowed=("from", "to", "plan", "segment"))
    body = await describe_app(site.store, app, parameters, site.clock())
    return await _reply(request, body, f"{app}-activity", as_csv)


@routes.get("/v1/apps/{app}/metrics/{metric}")
async def estimate(request: web.Request) -> web.Response:
    site, app, metric = request.app[SITE], request.match_info["app"], request.match_info["metric"]
    body = await query(site.store, app, metric, _parameters(request), site.clock())
    return await _reply(request, body, f"{app}-{metric}", answer_csv)


@routes.get("/v1/apps/{app}/metrics/{metric}/compare")
async def comparison(request: web.Request) -> web.Response:
    site, app, metric = request.app[SITE], request.match_info["app"], request.match_info["metric"]
    body = await compare(site.store, app, metric, _parameters(request), site.clock())
    return await _reply(request, body, f"{app}-{metric}-comparison", answer_csv)


@routes.get("/v1/health")
async def intake_health(request: web.Request) -> web.Response:
    def as_csv(body: Json) -> str:
        return table_csv(("day", "app", "reason", "uploads"), body["rejections"])

    site = request.app[SITE]
    _parameters(request, allowed=())
    return await _reply(
        request, msgspec.to_builtins(await health(site.store, site.clock())), "rejections", as_csv
    )


def _parameters(
    request: web.Request, allowed: tuple[str, ...] | None = None
) -> list[tuple[str, str]]:
    """All but `format`, which is checked here, before any work is done."""
    if request.query.getall("format", []) not in ([], [""], ["json"], ["csv"]):
        raise BadQuery("format", "must be json or csv, given once.")
    parameters = [(name, value) for name, value in request.query.items() if name != "format"]
    for name, _ in parameters:
        if allowed is not None and name.partition(".")[0] not in allowed:
            known = ", ".join((*allowed, "format")).replace("segment", "segment.NAME")
            raise BadQuery(f"{name:.80}", f"is not a parameter here. Known: {known}.")
    return parameters


async def _reply(
    request: web.Request, body: Json, filename: str, as_csv: Callable[[Json], str]
) -> web.Response:
    if request.query.get("format") != "csv":
        return web.json_response(text=await asyncio.to_thread(json.dumps, body))
    text = await asyncio.to_thread(as_csv, body)
    return web.Response(
        body=text.encode("utf-8-sig"),  # without the mark, Excel misreads all but ASCII
        content_type="text/csv",
        charset="utf-8",
        headers={"Content-Disposition": f'attachment; filename="{filename}.csv"'},
    )
