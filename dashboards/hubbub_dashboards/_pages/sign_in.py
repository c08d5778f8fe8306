"""Trading the token for a session cookie, and giving the cookie up."""

import re

from aiohttp import web

from hubbub_dashboards._gate import GATE, TooManyGuesses
from hubbub_dashboards._pages.render import redirect, render
from hubbub_dashboards._site import SITE

routes = web.RouteTableDef()
# Only what the dashboard itself links to. A browser reads "//host" and "/\host" as another site.
_OWN_PAGE = re.compile(r"(/[\w-][\w.-]*)*/?(\?[!-~]*)?", re.ASCII)
_DOWNLOAD = re.compile(r"[?&]format=csv(&|$)")


@routes.get("/sign-in")
async def form(request: web.Request) -> web.Response:
    return _form(request) if request.app[SITE].has_token else redirect(_destination(request))


@routes.post("/sign-in")
async def sign_in(request: web.Request) -> web.Response:
    destination = _destination(request)
    if not request.app[SITE].has_token:
        return redirect(destination)
    try:
        token = (await request.post()).get("token")
    except (ValueError, LookupError):  # not a form, or not in the encoding that it names
        raise web.HTTPBadRequest from None
    gate = request.app[GATE]
    try:
        grant = await gate.check_token(request, token) if isinstance(token, str) else None
    except TooManyGuesses as error:
        response = _form(request, 429, str(error))
        response.headers.update(error.headers)
        return response
    if grant is None:
        return _form(request, 403, "That is not the token. Check it and try again.")
    if grant.scope != "read":
        return _form(request, 403, "That token is for publishing. Ask for one that may read.")
    if _DOWNLOAD.search(destination):  # a redirect to a file would leave the form in view
        response = render(request, "download.html", destination=destination)
        response.headers["Refresh"] = f"0; url={destination}"
    else:
        response = redirect(destination)
    gate.sign_in(request, response, grant)
    return response


@routes.post("/sign-out")
async def sign_out(request: web.Request) -> web.Response:
    site = request.app[SITE]
    response = redirect(site.url("/sign-in"))
    if site.has_token:
        await request.app[GATE].sign_out(request, response)
    return response


def _form(request: web.Request, status: int = 200, refusal: str = "") -> web.Response:
    destination = _destination(request)
    return render(request, "sign_in.html", status, destination=destination, refusal=refusal)


def _destination(request: web.Request) -> str:
    site, wanted = request.app[SITE], request.query.get("next", "")
    inside = wanted.startswith(site.base_path + "/")
    if inside and _OWN_PAGE.fullmatch(wanted.removeprefix(site.base_path)):
        return wanted
    return site.url("/")
