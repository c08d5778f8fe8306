"""The dashboard as an aiohttp application."""

import re
import time
from collections.abc import Callable

from aiohttp import web

from hubbub_dashboards import _api, _assets, _openapi, _prometheus
from hubbub_dashboards._access import GATE, Gate, is_loopback
from hubbub_dashboards._middleware import add_headers, check_access, explain_failures
from hubbub_dashboards._pages import comparison, health, metric, overview, setup, sign_in
from hubbub_dashboards._site import SITE, Site
from hubbub_store import Store

_BASE_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_ROUTED = (
    _api,
    _openapi,
    _prometheus,
    _assets,
    setup,
    overview,
    metric,
    comparison,
    health,
    sign_in,
)


def make_dashboard(
    store: Store,
    *,
    host: str,
    token: str | None = None,
    base_path: str = "",
    collector_url: str | None = None,
    clock: Callable[[], float] = time.time,
) -> web.Application:
    """`host` is the address that it will be bound to. Raises ValueError for a wrong setting."""
    token = (token or "").strip()
    if not token and not is_loopback(host):
        raise ValueError(
            f"The dashboard would be open to anyone who can reach {host or 'this machine'}. Give "
            "it a token with --token or HUBBUB_TOKEN, or bind it to 127.0.0.1."
        )
    prefix = f"/{base_path.strip('/')}".rstrip("/")
    if not _BASE_PATH.fullmatch(prefix):
        raise ValueError(
            f"{base_path!r:.80} can't be the dashboard's base path. Give a path like /hubbub, of "
            "ASCII letters, digits, '-', '_' and '.'."
        )
    app = web.Application(middlewares=[add_headers, check_access, explain_failures])
    app[SITE] = Site(store, prefix, collector_url, clock, has_token=bool(token))
    if token:
        app[GATE] = Gate(token)
    # Some proxies pass the base path on and some strip it, so each route answers both ways.
    app.add_routes(
        web.route(route.method, start + route.path, route.handler)
        for start in dict.fromkeys((prefix, ""))
        for module in _ROUTED
        for route in module.routes
        if isinstance(route, web.RouteDef)
    )
    if prefix:
        app.router.add_get(prefix, setup.home)
    return app
