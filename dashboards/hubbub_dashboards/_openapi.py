"""The OpenAPI description of the query API."""

import re
from functools import cache
from typing import Annotated, Any

import msgspec
from aiohttp import web

from hubbub_analysis.changes import Comparison
from hubbub_analysis.devices import Devices
from hubbub_analysis.figures import note
from hubbub_analysis.query import BASELINE, MAX_ASKED_ITEMS
from hubbub_analysis.shapes import AnyAnswer
from hubbub_dashboards._api import Alive
from hubbub_dashboards._catalog import App, Apps
from hubbub_dashboards._health import Health
from hubbub_dashboards._prometheus import LIMITS
from hubbub_dashboards._publishing import PUBLISH_ROUTE, LocksToPublish, Published
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
Json = dict[str, Any]
_REFERENCE = "#/components/schemas/{name}"


class Error(msgspec.Struct):
    error: Annotated[str, note("What is wrong and what to do.")]
    parameter: str | msgspec.UnsetType = msgspec.UNSET
    known: Annotated[list[str], note("The apps or metrics that exist.")] | msgspec.UnsetType = (
        msgspec.UNSET
    )


def typed(kind: str, description: str = "", **keys: object) -> Json:
    return {"type": kind, **({"description": description} if description else {}), **keys}


_FILTERS = {
    "from": typed("string", "The first day, in UTC.", format="date"),
    "to": typed("string", "The last day, inclusive.", format="date"),
    "plan": typed("string", "A release's label, or a plan's digest."),
    "segments": typed(
        "object",
        "Any number of `segment.NAME=VALUE`, as in `segment.os=linux`.",
        additionalProperties=typed("string"),
    ),
}
_DEVICES = {
    "devices": typed(
        "string", "Only first uploads ever, or only others.", enum=["new", "returning"]
    )
}
_BASELINE_FILTERS = {
    BASELINE + name: {**schema, "description": f"The baseline's {name}; empty lifts the filter."}
    for name, schema in (_FILTERS | _DEVICES).items()
}
_BASELINE_FILTERS["baseline.segments"]["description"] = "Any `baseline.segment.NAME=VALUE`."
_BASELINE_FILTERS["baseline.from"]["description"] += (
    " With neither date, another release's weekly or monthly metric takes the periods in which that"
    " release had new devices."
)
_FORMAT = {"format": typed("string", enum=["json", "csv"], default="json")}
_ESTIMATING = {
    **_FILTERS,
    **_DEVICES,
    **_FORMAT,
    "confidence": typed("number", minimum=0.5, maximum=0.9999, default=0.95),
    "item": typed(
        "array",
        "Only these items, without ranks, or these conditional shares of a joint.",
        items=typed("string"),
        maxItems=MAX_ASKED_ITEMS,
    ),
}
_BY = {
    "by": typed("string", "Adds `groups`.", pattern=r"^(period|day|week|month|plan|segment\..+)$")
}
_CALENDAR = {
    "by": typed("string", "Made of the app's periods.", enum=["day", "week", "month"]),
    "split": typed("string", "Divides each group.", pattern=r"^(plan|segment\..+)$"),
}
_SCRAPING = {
    "app": typed("array", "Only these apps.", items=typed("string")),
    **{
        name: typed("integer", minimum=1, maximum=most, default=default)
        for name, (default, most) in LIMITS.items()
    },
}
_FAILURES = {
    "400": "A parameter is wrong; `parameter` names it.",
    "401": "The token is missing or wrong.",
    "403": "The token does not allow this; or there is none, and Host does not name loopback.",
    "404": "There is no such app or metric; `known` lists those that exist.",
    "503": "The store is down, or too many queries are waiting.",
}
_METRIC = "/v1/apps/{app}/metrics/{metric}"
# For each path: its operation's id and summary, the schema of its reply, and its parameters.
_OPERATIONS: dict[str, tuple[str, str, str | None, Json]] = {
    "/v1/apps": ("listApps", "List the apps", "Apps", _FORMAT),
    "/v1/apps/{app}": ("getApp", "An app's plans and activity", "App", _FILTERS | _FORMAT),
    "/v1/apps/{app}/devices": (
        "countDevices",
        "Exact counts of active and new devices",
        "Devices",
        _FILTERS | _CALENDAR | _FORMAT,
    ),
    _METRIC: ("query", "Estimate a metric", "Answer", _ESTIMATING | _BY),
    f"{_METRIC}/compare": (
        "compare",
        "Compare a metric under two selections",
        "Comparison",
        _ESTIMATING | _BASELINE_FILTERS,
    ),
    "/v1/health": ("getHealth", "Rejections, backlog and lag", "Health", _FORMAT),
    "/metrics": ("scrape", "The latest estimates, for Prometheus", None, _SCRAPING),
    "/healthz": ("ping", "Whether the store answers", "Alive", {}),
}


@routes.get("/v1/openapi.json")
async def description(request: web.Request) -> web.Response:
    site = request.app[SITE]
    paths = {path: {"get": _operation(path, *rest)} for path, rest in _OPERATIONS.items()}
    paths["/healthz"]["get"]["security"] = []
    paths[PUBLISH_ROUTE] = {"post": _publishing()}
    return web.json_response(
        {
            "openapi": "3.1.0",
            "info": {"title": "Hubbub query API", "version": "1"},
            "servers": [{"url": site.base_path or "/"}],
            "security": [{"token": []}] if site.has_token else [],
            "paths": paths,
            "components": {
                "schemas": _schemas(),
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }
    )


@cache
def _schemas() -> Json:
    replies = (
        AnyAnswer,
        Comparison,
        Devices,
        Apps,
        App,
        Health,
        Alive,
        LocksToPublish,
        Published,
        Error,
    )
    (answer, *_), schemas = msgspec.json.schema_components(replies, ref_template=_REFERENCE)
    return schemas | {"Answer": answer}


def _reference(name: str) -> Json:
    return {"$ref": _REFERENCE.format(name=name)}


def _publishing() -> Json:
    operation = _operation(PUBLISH_ROUTE, "publish", "Publish locks", "Published", {})
    responses = operation["responses"]
    refusal = responses.pop("404")
    for code, why in {
        "400": "The body, or a lock in it, is malformed.",
        "409": "A lock conflicts with a published plan, so none was published.",
        "413": "The body is over 16 MiB.",
    }.items():
        responses[code] = refusal | {"description": why}
    body = {
        "required": True,
        "content": {"application/json": {"schema": _reference("LocksToPublish")}},
    }
    return operation | {"requestBody": body, "security": [{"token": []}]}


def _operation(path: str, name: str, summary: str, reply: str | None, parameters: Json) -> Json:
    text = {"schema": typed("string")}
    content = {"application/json": {"schema": _reference(reply)}} if reply else {"text/plain": text}
    if "format" in parameters:
        content["text/csv"] = text
    failure = {"application/json": {"schema": _reference("Error")}}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [
            *(
                {"name": each, "in": "path", "required": True, **text}
                for each in re.findall(r"{(\w+)}", path)
            ),
            *({"name": key, "in": "query", "schema": each} for key, each in parameters.items()),
        ],
        "responses": {
            "200": {"description": summary, "content": content},
            **{code: {"description": why, "content": failure} for code, why in _FAILURES.items()},
        },
    }
