"""What happens around every request: failures, and the headers of a reply."""

import logging
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from hubbub_analysis.query import BadQuery, NotFound
from hubbub_dashboards._pages.render import render
from hubbub_dashboards._site import is_for_scripts
from hubbub_store import StoreError

_log = logging.getLogger("hubbub.dashboard")
# Plotly adds an empty <style> and fills it through the CSSOM. This is the hash of no text.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_WORTH_COMPRESSING = 2048


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Add the security and caching headers that the response has not set itself.

    This runs on `on_response_prepare` and not as a middleware, because a streamed reply sends its
    headers before its handler returns.
    """
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


@web.middleware
async def compress(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Compress a large reply, unless its handler has chosen the encoding itself."""
    response = await handler(request)
    large = (response.content_length or 0) > _WORTH_COMPRESSING
    if large and not response.prepared and "Vary" not in response.headers:
        response.enable_compression()
    return response


@web.middleware
async def explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turn a bad query, an unknown name or a store failure into an error page, or JSON."""
    headers = {}
    body: dict[str, object]
    try:
        return await handler(request)
    except BadQuery as error:
        status, body = 400, {"error": str(error), "parameter": error.parameter}
    except NotFound as error:
        status, body = 404, {"error": str(error), "known": error.known}
    except web.HTTPClientError as error:
        status, body = error.status, {"error": f"{error.reason}. Check the address and the method."}
        headers = {name: error.headers[name] for name in ("Allow",) if name in error.headers}
    except StoreError as error:
        _log.warning("The store failed: %s", error)
        # /healthz is open to all, and the store's message names its address.
        message = "The store is not answering." if request.path.endswith("/healthz") else str(error)
        status, body, headers = 503, {"error": message}, {"Retry-After": "5"}
    if is_for_scripts(request):
        return web.json_response(body, status=status, headers=headers)
    faulty = body.get("parameter")
    others = [(name, value) for name, value in request.query.items() if name[:80] != faulty]
    page = render(
        request,
        "failure.html",
        status,
        status=status,
        body=body,
        others=urlencode(others),
        app=request.match_info.get("app"),
    )
    page.headers.update(headers)
    return page
