"""CORS: which web pages may send uploads and read the receipt."""

from collections.abc import Collection

from aiohttp import hdrs, web

ANY_ORIGIN = "*"
_PREFLIGHT = {
    hdrs.ACCESS_CONTROL_ALLOW_METHODS: hdrs.METH_POST,
    hdrs.ACCESS_CONTROL_ALLOW_HEADERS: hdrs.CONTENT_TYPE,
    hdrs.ACCESS_CONTROL_MAX_AGE: "86400",
}


def allow_origins(app: web.Application, path: str, origins: Collection[str]) -> None:
    """Let web pages from `origins` post to `path` and read the reply.

    Credentials are never allowed, since a cookie would tie uploads to a person.
    """

    def is_allowed(request: web.Request) -> bool:
        return ANY_ORIGIN in origins or request.headers.get(hdrs.ORIGIN) in origins

    async def preflight(request: web.Request) -> web.Response:
        if is_allowed(request):
            return web.Response(status=204, headers=_PREFLIGHT)
        return web.Response(status=403, text="This origin is not in --allow-origin.\n")

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        if hdrs.ORIGIN in request.headers and request.path == path and is_allowed(request):
            origin = ANY_ORIGIN if ANY_ORIGIN in origins else request.headers[hdrs.ORIGIN]
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = origin
            response.headers[hdrs.ACCESS_CONTROL_EXPOSE_HEADERS] = hdrs.RETRY_AFTER
            response.headers[hdrs.VARY] = hdrs.ORIGIN

    app.router.add_options(path, preflight)
    app.on_response_prepare.append(add_headers)
