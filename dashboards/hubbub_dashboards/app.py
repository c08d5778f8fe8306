"""The dashboard as an aiohttp application."""

import re
import time
from collections.abc import Callable, Sequence

from aiohttp import web

from hubbub.core.fields import MAX_TEXT
from hubbub_analysis.query import MAX_ASKED_ITEMS
from hubbub_collector import Network
from hubbub_dashboards import _api, _assets, _openapi, _prometheus, _publishing
from hubbub_dashboards._access import check_access, is_loopback
from hubbub_dashboards._gate import GATE, Gate
from hubbub_dashboards._middleware import add_headers, compress, explain_failures
from hubbub_dashboards._pages import changes, comparison, health, metric, overview, setup, sign_in
from hubbub_dashboards._publishing import Published
from hubbub_dashboards._site import SITE, UNDER_BASE, Site
from hubbub_dashboards._turns import RUNNING_QUERIES, taking_turns
from hubbub_store import Store, tokens

__all__ = ["LONGEST_REQUEST_LINE", "RUNNING_QUERIES", "Published", "is_loopback", "make_dashboard"]

# The most items of the most characters, each of four bytes that are percent-encoded, and filters.
LONGEST_REQUEST_LINE = MAX_ASKED_ITEMS * (len("&item=") + 12 * MAX_TEXT) + 65_536
_BASE_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_ROUTED = (
    _api,
    _openapi,
    _prometheus,
    _publishing,
    _assets,
    setup,
    overview,
    changes,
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
    trusted_proxies: Sequence[Network] = (),
    clock: Callable[[], float] = time.time,
) -> web.Application:
    """Build the application that serves the pages and the query API from `store`.

    `host` is the address that it will be bound to, and any but loopback needs a `token`.
    `base_path` is the prefix under which a proxy serves it, and `collector_url` is shown on the
    setup page. Raises `ValueError` for a wrong setting.
    """
    token = (token or "").strip()
    if not token and not is_loopback(host):
        raise ValueError(
            f"The dashboard would be open to anyone who can reach {host or 'this machine'}. Give "
            "it a token with --token or HUBBUB_TOKEN, or bind it to 127.0.0.1."
        )
    if tokens.is_named_token(token):
        raise ValueError(
            "--token or HUBBUB_TOKEN holds a named token, which would then read every app and "
            "outlast its revocation. Give the dashboard its own, from `openssl rand -hex 24`."
        )
    prefix = f"/{base_path.strip('/')}".rstrip("/")
    if not _BASE_PATH.fullmatch(prefix):
        raise ValueError(
            f"{base_path!r:.80} can't be the dashboard's base path. Give a path like /hubbub, of "
            "ASCII letters, digits, '-', '_' and '.'."
        )
    app = web.Application(middlewares=[compress, explain_failures, check_access, taking_turns()])
    app.on_response_prepare.append(add_headers)
    app[SITE] = Site(store, prefix, collector_url, clock, has_token=bool(token))
    app[GATE] = Gate(token, app[SITE], trusted_proxies)
    routes = [
        each for module in _ROUTED for each in module.routes if isinstance(each, web.RouteDef)
    ]
    routes += [web.get(it.path + "/", it.handler) for it in routes if _may_end_in_slash(it)]
    # Some proxies pass the base path on and some strip it, so each route answers both ways.
    if prefix:
        app.add_routes(
            web.route(route.method, prefix + route.path, route.handler, name=f"{UNDER_BASE}{at}")
            for at, route in enumerate([*routes, web.get("", setup.home)])
        )
    app.add_routes(routes)
    return app


def _may_end_in_slash(route: web.RouteDef) -> bool:
    """Return whether people type this route by hand, and so may add a final slash."""
    is_typed = route.path.startswith(("/apps/", "/v1/")) or route.path in ("/health", "/metrics")
    return is_typed and route.method == "GET"
