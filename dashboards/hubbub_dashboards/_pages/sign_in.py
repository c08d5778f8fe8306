"""Trading the token for a session cookie, and giving the cookie up."""

import re

from aiohttp import web

from hubbub_dashboards._access import COOKIE, GATE, SESSION_SECONDS
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
# Only what the dashboard itself links to. A browser reads "//host" and "/\host" as another site.
_OWN_PAGE = re.compile(r"(/[\w-][\w.-]*)+(\?[!-~]*)?", re.ASCII)


@routes.get("/sign-in")
async def form(request: web.Request) -> web.Response:
    destination = _destination(request)
    if not request.app[SITE].has_token:
        return redirect(destination)
    return render(request, "sign_in.html", destination=destination, refused=False)


@routes.post("/sign-in")
async def sign_in(request: web.Request) -> web.Response:
    site, destination = request.app[SITE], _destination(request)
    response = redirect(destination)
    if not site.has_token:
        return response
    try:
        token = (await request.post()).get("token")
    except (ValueError, LookupError):  # not a form, or not in the encoding that it names
        raise web.HTTPBadRequest from None
    if not isinstance(token, str) or not request.app[GATE].accepts(token):
        return render(request, "sign_in.html", 403, destination=destination, refused=True)
    response.set_cookie(
        COOKIE,
        request.app[GATE].session(site.clock()),
        max_age=SESSION_SECONDS,
        path=site.base_path or "/",
        httponly=True,
        samesite="Lax",
        # Behind a proxy that ends TLS, only the browser's Origin shows that it was used.
        secure=request.secure or request.headers.get("Origin", "").startswith("https:"),
    )
    return response


@routes.post("/sign-out")
async def sign_out(request: web.Request) -> web.Response:
    site = request.app[SITE]
    response = redirect(site.url("/sign-in"))
    response.del_cookie(COOKIE, path=site.base_path or "/")
    return response


def _destination(request: web.Request) -> str:
    site, wanted = request.app[SITE], request.query.get("next", "")
    inside = wanted.startswith(site.base_path + "/")
    if inside and _OWN_PAGE.fullmatch(wanted.removeprefix(site.base_path)):
        return wanted
    return site.url("/")
