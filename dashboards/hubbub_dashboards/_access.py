"""Who may read the dashboard.

With a token, whoever shows it or a session made from it. Without one the dashboard is on loopback,
and the only stranger who can reach it is a web page whose own name has been pointed there, so the
Host header must name loopback too. That page has neither token nor cookie, which is why a
dashboard with a token can answer to any name, as it must behind a proxy.
"""

import ipaddress

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from hubbub_dashboards._gate import GATE, TooManyGuesses
from hubbub_dashboards._pages.render import redirect
from hubbub_dashboards._site import SITE, is_for_scripts, route_of

_OPEN_ROUTES = ("/healthz", "/sign-in", "/sign-out", "/static/{name}")
_FOREIGN_HOST = (
    "Without a token, this dashboard answers only to localhost. To reach it by another name, as "
    "through a proxy, start it with a token."
)
_NO_TOKEN = "Send the dashboard's token in the header `Authorization: Bearer TOKEN`."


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
    if not site.has_token:
        if route == "/healthz" or _names_loopback(request):
            return await handler(request)
        if is_for_scripts(request):
            return web.json_response({"error": _FOREIGN_HOST}, status=403)
        return web.Response(text=_FOREIGN_HOST, status=403)
    try:
        admitted = route in _OPEN_ROUTES or await request.app[GATE].admits(request)
    except TooManyGuesses as error:
        return web.json_response({"error": str(error)}, status=429, headers=error.headers)
    if admitted:
        return await handler(request)
    # A browser that follows a link asks for HTML, also when the link is to a CSV file.
    if is_for_scripts(request) and "text/html" not in request.headers.get(hdrs.ACCEPT, ""):
        return web.json_response(
            {"error": _NO_TOKEN}, status=401, headers={hdrs.WWW_AUTHENTICATE: "Bearer"}
        )
    path, mark, query = request.raw_path.partition("?")
    if _has_base_path(request):
        path = path.removeprefix(site.base_path)
    return redirect(site.url("/sign-in", [("next", site.url(path or "/") + mark + query)]))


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
