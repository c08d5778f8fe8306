"""Who may read the dashboard, and who may publish to it.

With a token, whoever shows it or a session made from it. Without one the dashboard is on loopback,
and the only stranger who can reach it is a web page whose own name has been pointed there, so the
Host header must name loopback too. That page has neither token nor cookie, which is why a
dashboard with a token can answer to any name, as it must behind a proxy.

A named token has its own scope, and may be for one app only. Publishing always needs one.
"""

import ipaddress

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from hubbub_dashboards._gate import GATE, Grant, TooManyGuesses, without_detail
from hubbub_dashboards._pages.render import redirect
from hubbub_dashboards._publishing import PUBLISH_ROUTE
from hubbub_dashboards._site import SITE, is_for_scripts, route_of
from hubbub_store import StoreError

_OPEN_ROUTES = ("/healthz", "/sign-in", "/sign-out", "/static/{name}")
_FOREIGN_HOST = (
    "Without a token, this dashboard answers only to localhost. To reach it by another name, as "
    "through a proxy, start it with a token."
)
_NO_TOKEN = "Send the dashboard's token in the header `Authorization: Bearer TOKEN`."
_WRONG_TOKEN = (
    "The token is wrong, or has been revoked. `hubbub token list` on the server shows the named "
    "tokens. A store that was restored from a backup has none."
)


def is_loopback(host: str) -> bool:
    """Return whether `host`, a name or an IP address, can only mean this machine."""
    if host.lower().removesuffix(".").rpartition(".")[2] == "localhost":
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@web.middleware
async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Pass on a request from an allowed reader. Refuse any other, or send it to sign in."""
    site, route = request.app[SITE], route_of(request)
    if not (site.has_token or route == "/healthz" or _names_loopback(request)):
        if is_for_scripts(request):
            return web.json_response({"error": _FOREIGN_HOST}, status=403)
        return web.Response(text=_FOREIGN_HOST, status=403)
    if route in _OPEN_ROUTES:
        return await handler(request)
    try:
        grant = await request.app[GATE].check_request(request)
    except TooManyGuesses as error:
        return web.json_response({"error": str(error)}, status=429, headers=error.headers)
    if grant:
        return await _within(grant, request, handler)
    # A browser that follows a link asks for HTML, also when the link is to a CSV file.
    wants_page = not is_for_scripts(request) or "text/html" in request.headers.get(hdrs.ACCEPT, "")
    if not (wants_page and site.has_token):
        why = _WRONG_TOKEN if hdrs.AUTHORIZATION in request.headers else _NO_TOKEN
        return web.json_response(
            {"error": why}, status=401, headers={hdrs.WWW_AUTHENTICATE: "Bearer"}
        )
    path, mark, query = request.raw_path.partition("?")
    if _has_base_path(request):
        path = path.removeprefix(site.base_path)
    return redirect(site.url("/sign-in", [("next", site.url(path or "/") + mark + query)]))


async def _within(grant: Grant, request: web.Request, handler: Handler) -> web.StreamResponse:
    """Handle a request if the scope of `grant` allows it, hiding the apps that it is not for."""
    route = route_of(request)
    needed = "publish" if route == PUBLISH_ROUTE else "read"
    if route and grant.scope != needed:  # with no route, the reply is a 404 or a 405
        why = f"This needs a token from `hubbub token create NAME --scope {needed}`."
        return web.json_response({"error": why}, status=403)
    if grant.app is None:
        return await handler(request)
    try:
        with request.app[SITE].limited_to(grant.app):
            return await handler(request)
    except StoreError as error:
        raise without_detail(error) from None  # it may be about another app's plan


def _has_base_path(request: web.Request) -> bool:
    """Return whether the request's path starts with the base path, which some proxies strip."""
    if resource := request.match_info.route.resource:
        return resource.canonical != route_of(request)
    return f"{request.path}/".startswith(request.app[SITE].base_path + "/")


def _names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False
